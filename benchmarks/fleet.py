"""A fleet's wake-up, and what a turn costs its PostgreSQL."""

import subprocess
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
import psycopg

from benchmarks.load import Connection, call
from benchmarks.table import medians
from benchmarks.waking import _message
from tests.support import postgres
from tests.support.daemon import member, until

PATIENCE = 600


@dataclass
class Work:
    """But for the rate, each is per turn, with the message that caused it."""

    turns_per_second: float
    database_cpu_seconds: float
    log_bytes: float
    commits: float
    """Rules that arrive together share one."""


def _database(bench):
    cluster = postgres.Cluster("fsync=on", "shared_buffers=128MB")
    bench.callback(cluster.close)
    return cluster.start(), cluster.new_database()


def _host(bench, url, name, agents):
    return bench.daemon({"store": url, "fleet": {"host": name}, "agents": agents})


def wake_up(bench, rounds=11):
    """Seconds from a message to the real claude's request: in a fleet, and on a single daemon.

    In the fleet, the message goes in at one daemon and the agent runs on another.
    """
    _, url = _database(bench)
    agents = [member("dev", "idle_cached", label="far")]
    near, _ = (_host(bench, url, name, agents).start() for name in ("near", "far"))
    single = bench.daemon({"agents": agents}).start()
    samplers = [
        partial(_message, bench.model, "idle_cached", daemon.urls["rpc"])
        for daemon in (near, single)
    ]
    medians(1, *samplers)
    return tuple(medians(rounds, *samplers))


def work_per_turn(bench, daemons, agents=1000, rounds=2):
    """Each round sends every agent one message. One more, before them, places the agents."""
    cluster, url = _database(bench)
    team = [member(f"agent-{number}", "idle_cached") for number in range(agents)]
    doors = [_start_instant(_host(bench, url, f"host-{n}", team)) for n in range(daemons)]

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
    return Work(turns / seconds, *(amount / turns for amount in used))


def _start_instant(daemon):
    script = Path(__file__).with_name("stand_in_runtime.py")
    with open(daemon.root / "daemon.log", "ab") as log:
        command = [sys.executable, "-P", script, daemon.config_path]
        daemon.spawn = lambda: setattr(
            daemon, "process", subprocess.Popen(command, env=daemon.env, stdout=log, stderr=log)
        )
        return daemon.start().urls["rpc"]


def _cpu_seconds(cluster):
    """A process that has ended counts among its parent's children."""
    server = psutil.Process(cluster.pid)
    return sum(sum(each.cpu_times()[:4]) for each in (server, *server.children()))
