import argparse
import os
import sys

from benchmarks import (
    bill,
    broker,
    caps,
    endurance,
    fleet,
    interfaces,
    live,
    mesh,
    queue,
    repository,
    rpc,
    sandbox,
    scale,
    table,
    views,
    waking,
)
from benchmarks.bench import Bench

WORKLOADS = {
    **bill.WORKLOADS,
    "kick": caps.warm_kick,
    "idle": caps.idle,
    "broker": broker.mail,
    **waking.WORKLOADS,
    **sandbox.WORKLOADS,
    **queue.WORKLOADS,
    "repository": repository.rows,
    "tasks": rpc.tasks,
    "sends": rpc.sends,
    "cli": rpc.command_line,
    "live-output": live.output,
    "live-sends": live.sends,
    "live-viewers": live.viewers,
    **views.WORKLOADS,
    "mesh": mesh.mail,
    **fleet.WORKLOADS,
    "operations": scale.operations,
    "usage": scale.usage,
    "search": scale.search,
    "interfaces": interfaces.interfaces,
    "streaming": endurance.streaming,
    "memory": endurance.memory,
}
ONLY_WHEN_NAMED = ("search", "memory")
"""Each takes minutes."""
ISOLATED = "BANTOU_BENCHMARK_ISOLATED"


def main():
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("names", nargs="*", help=f"starts of these names: {', '.join(WORKLOADS)}")
    parser.add_argument("--peer", metavar="COMMAND", help="starts a wanman-compatible server")
    parser.add_argument("--peer-cli", metavar="COMMAND", help="that server's command line")
    parser.add_argument("--all", action="store_true", help="also show what a row sums up")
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
        if name.startswith(tuple(options.names)) if options.names else name not in ONLY_WHEN_NAMED:
            with Bench(options) as bench:
                yield from workload(bench)


main()
