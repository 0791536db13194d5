"""A fleet's wake-up, and what a turn costs its PostgreSQL."""

import time
from contextlib import closing
from functools import partial

import psutil
import psycopg

from benchmarks.endurance import start_as
from benchmarks.load import Connection, call
from benchmarks.table import Row, medians, ms, within
from benchmarks.waking import message_to_request
from tests.support import postgres
from tests.support.daemon import member
from tests.support.waiting import until

PATIENCE = 600


def _database(bench):
    cluster = postgres.Cluster("fsync=on", "shared_buffers=128MB")
    bench.callback(cluster.close)
    return cluster.start(), cluster.new_database()


def _host(bench, url, name, agents):
    return bench.daemon({"store": url, "fleet": {"host": name}, "agents": agents})


def wake_up(bench, rounds=11):
    """In the fleet, the message goes in at one daemon and the real claude runs on another."""
    _, url = _database(bench)
    agents = [member("dev", "idle_cached", label="far")]
    near, _ = (_host(bench, url, name, agents).start() for name in ("near", "far"))
    single = bench.daemon({"agents": agents}).start()
    samplers = [
        partial(message_to_request, bench.model, "idle_cached", daemon.urls["rpc"])
        for daemon in (near, single)
    ]
    medians(1, *samplers)
    fleet, alone = medians(rounds, *samplers)
    yield within("Message to model request, across a fleet", fleet, "single daemon", alone, 3)


def work_per_turn(daemons, bench, agents=1000, rounds=2):
    """Each round sends every agent one message. One more, before them, places the agents."""
    cluster, url = _database(bench)
    team = [member(f"agent-{number}", "idle_cached") for number in range(agents)]
    hosts = (_host(bench, url, f"host-{n}", team) for n in range(daemons))
    doors = [start_as("stand_in_runtime.py", host).urls["rpc"] for host in hosts]

    def one_round(number):
        calls = [call("agent.send", to=agent["name"], payload="Go.") for agent in team]
        for start in range(0, agents, 50):
            with closing(Connection(doors[start // 50 % daemons])) as connection:
                connection.post("/rpc", calls[start : start + 50])
        until(lambda: time.sleep(0.1) or finished() >= number * agents, "the turns", PATIENCE)

    with psycopg.connect(url, autocommit=True) as connection:

        def finished():
            sql = "SELECT sum(finished_turns) FROM bantou_store.agents"
            return connection.execute(sql).fetchone()[0]

        def counters():
            sql = "SELECT pg_current_wal_lsn() - '0/0', sum(number) FROM bantou_store.receipts"
            row = connection.execute(sql).fetchone()
            return time.monotonic(), _cpu_seconds(cluster), *map(float, row)

        one_round(1)
        before = counters()
        for number in range(2, rounds + 2):
            one_round(number)
        seconds, *used = (now - then for now, then in zip(counters(), before, strict=True))
    turns = rounds * agents
    cpu, log_bytes, commits = (amount / turns for amount in used)
    each = f"{ms(cpu)} of its CPU, {log_bytes / 1000:.1f} kB of log, {commits:.1f} commits"
    yield Row(f"PostgreSQL per turn, {daemons} daemon(s), at {turns / seconds:.0f} turns/s", each)


def _cpu_seconds(cluster):
    """A process that has ended counts among its parent's children."""
    server = psutil.Process(cluster.pid)
    return sum(sum(each.cpu_times()[:4]) for each in (server, *server.children()))


WORKLOADS = {
    "fleet-wake": wake_up,
    **{f"fleet-work-{daemons}": partial(work_per_turn, daemons) for daemons in (1, 2, 4)},
}
