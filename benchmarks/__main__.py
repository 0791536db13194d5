import argparse
import os
import sys

from benchmarks import broker, caps, rpc, table, waking
from benchmarks.bench import Bench

WORKLOADS = {
    "kick": caps.warm_kick,
    "idle": caps.idle,
    "broker": broker.mail,
    **waking.WORKLOADS,
    "tasks": rpc.tasks,
    "sends": rpc.sends,
    "cli": rpc.command_line,
}
ISOLATED = "BANTOU_BENCHMARK_ISOLATED"


def main():
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("names", nargs="*", help=f"starts of these names: {', '.join(WORKLOADS)}")
    parser.add_argument("--peer", metavar="COMMAND", help="starts a wanman-compatible server")
    parser.add_argument("--peer-cli", metavar="COMMAND", help="that server's command line")
    options = parser.parse_args()
    if options.peer and not os.environ.get(ISOLATED):
        isolate()
    table.show(rows(options))


def isolate():
    """wanman listens on every interface and asks for no token, so it gets a network of its own."""
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", *sys.orig_argv]
    os.execvpe("unshare", [*unshare, *inside], {**os.environ, ISOLATED: "1"})


def rows(options):
    for name, workload in WORKLOADS.items():
        if name.startswith(tuple(options.names or [""])):
            with Bench(options) as bench:
                yield from workload(bench)


main()
