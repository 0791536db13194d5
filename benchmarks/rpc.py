"""The RPC port and the command line, with no agent running."""

import itertools
import os
import shlex
import subprocess
import sys
from functools import partial

from benchmarks import load
from benchmarks.bench import free_port
from benchmarks.load import Connection, call
from benchmarks.table import faster, medians, more, timed, within
from tests.support.daemon import BIN, member

OPEN_TASKS = 10_000
SEND = call("agent.send", to="dev", payload="A message of a usual length, with some words in it.")

_serial = itertools.count()


def _create(connection):
    number = next(_serial)
    scope = {"paths": [f"src/module{number}/main.py"]}
    return connection.rpc("task.create", title=f"Task {number}", scope=scope)["id"]


def _with_open_tasks(url):
    """Each task is parked until all exist, since a peer may scan the open ones at each create."""
    connection, ids = Connection(url), []
    for _ in range(OPEN_TASKS):
        ids.append(_create(connection))
        connection.rpc("task.update", id=ids[-1], status="failed")
    for task in ids:
        connection.rpc("task.update", id=task, status="pending")
    connection.close()


def _mean_of(times, sampler):
    return sum(sampler() for _ in range(times)) / times


def tasks(bench):
    urls = [*bench.team([member("dev")], headless=True)]
    for url in filter(None, urls):
        _with_open_tasks(url)
    urls.append(bench.daemon().start().urls["rpc"])
    samplers = [url and partial(timed, partial(_create, Connection(url))) for url in urls]
    in_a_row = [sampler and partial(_mean_of, 20, sampler) for sampler in samplers[:2]]
    ours, theirs = medians(15, *in_a_row)
    yield faster("`task.create` with 10,000 open tasks, 20 in a row", ours, "peer", theirs, 30)
    # Each server then sleeps while the other works, and must wake its threads for every call.
    ours, theirs = medians(100, *samplers[:2])
    yield faster("`task.create` with 10,000 open tasks, each after a pause", ours, "peer", theirs)
    ours, empty = medians(100, samplers[0], samplers[2])
    yield within("`task.create` with 10,000 open tasks", ours, "ours with none", empty, 1.3)


def best_rate(url):
    """Of single sends, on one connection or on 32."""
    return url and max(load.rate(url, SEND, connections) for connections in (1, 32))


def sends(bench):
    ours, peer = bench.team([member("dev")], headless=True)
    port = free_port()
    klein = bench.serve([sys.executable, "-m", "benchmarks.empty_route", str(port)], port)
    batched, single, theirs, empty = medians(
        3,
        lambda: 100 * load.rate(ours, [SEND] * 100, 4),
        lambda: load.rate(ours, SEND, 32),
        lambda: best_rate(peer),
        lambda: load.rate(klein, SEND, 32),
    )
    yield more("Sends in batches of 100, with fsync", batched, "peer's best, without", theirs, 4)
    yield more("Single sends on 32 connections, with fsync", single, "peer's best, without", theirs)
    yield more(
        "Single sends on 32 connections, with fsync", single, "empty Klein route", empty, 0.7
    )


def command_line(bench):
    ours, peer = bench.team([member("dev")], headless=True)

    def process(command, url):
        run = partial(subprocess.run, command, capture_output=True, check=True)
        return partial(timed, partial(run, env={**os.environ, "WANMAN_URL": url}))

    send, peer_cli = ["send", "dev", "Hello."], bench.options.peer_cli
    bantou, wanman, python = medians(
        40,
        process([BIN / "bantou", *send], ours),
        peer and peer_cli and process([*shlex.split(peer_cli), *send], peer),
        process([sys.executable, "-c", "import argparse, http.client, json"], ours),
    )
    yield faster("`bantou send` as a process", bantou, "peer's CLI", wanman, 3)
    yield within("`bantou send` as a process", bantou, "Python with three imports", python, 1.25)
