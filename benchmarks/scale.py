"""Every operation, and start-up, on the large store against the small one."""

import itertools
import random
import statistics
import time
from contextlib import closing
from functools import partial

from bantou_tx.daemon.catalog import OPERATIONS
from benchmarks import calls, stores
from benchmarks.load import Connection
from benchmarks.table import Row, medians, timed, within
from tests.support.daemon import RpcError, member
from tests.support.websocket import WebSocket

TARGET = 1.3
SMALL = "small store"


def operations(bench):
    large, small = stores.daemons(bench)
    yield _start_up(large, bench.daemon({"agents": [member("dev")]}, env=small.env))
    doors = _doors(bench, large.start(), small.start())
    wholes = [_compare(doors, *call, rounds=7) for call in calls.WHOLES.items()]
    rows = [_compare(doors, *call) for call in (calls.PAGED_READS | calls.WRITES).items()]
    yield _summary(rows)
    yield from (row for row in rows if bench.options.all or not row.is_met)
    for row in wholes:
        yield Row(f"{row.work}, which has no pages", row.ours, row.against, row.ratio)
    if bench.options.all:
        labels = calls.PAGED_READS | calls.WRITES | calls.WHOLES | calls.SEARCHES
        left_out = OPERATIONS.keys() - {label.split()[0] for label in labels}
        yield Row(f"Not timed: {', '.join(sorted(left_out))}", "")


def usage(bench):
    doors = _doors(bench, *(daemon.start() for daemon in stores.daemons(bench, stores.LONG)))
    where = f"after {stores.LONG.turns:,} turns"
    yield from (_compare(doors, *call, where=where) for call in calls.SUMS.items())


def search(bench):
    daemons = [daemon.start() for daemon in stores.daemons(bench)]
    with closing(Connection(daemons[0].urls["rpc"])) as connection:
        backlog = timed(partial(connection.rpc, "search", query="first"))
    doors = _doors(bench, *daemons)
    yield Row("Indexing the whole large store for `search`", f"{backlog:.0f} s")
    yield from (_compare(doors, *call) for call in calls.SEARCHES.items())


def _start_up(large, empty):
    def start(daemon):
        seconds = timed(daemon.start)
        daemon.stop()
        return seconds

    ours, base = medians(5, partial(start, large), partial(start, empty))
    return within("Start-up on the large store", ours, "empty store", base, 2)


def _doors(bench, *daemons):
    """The WebSocket adds least to a call, so it hides least."""
    return [bench.enter_context(closing(WebSocket(each.urls["rpc"]))) for each in daemons]


def _compare(doors, label, params, rounds=stores.ROUNDS, where="on the large store"):
    method, _, variant = label.partition(" ")

    def sample(door, numbers):
        given = params(door.call, next(numbers)) if callable(params) else params
        began = time.perf_counter()
        try:
            door.call(method, **given)
        except RpcError:
            if label not in calls.REFUSED:
                raise
        return time.perf_counter() - began

    samplers = [partial(sample, door, itertools.count()) for door in doors]
    taken = {sampler: [] for sampler in samplers}
    for _ in range(rounds):
        # In a fixed order, one of them would always meet what the other has left the machine to do.
        for sampler in random.sample(samplers, 2):
            taken[sampler].append(sampler())
    large, small = map(statistics.median, taken.values())
    return within(f"`{method}` {variant}".strip() + f" {where}", large, SMALL, small, TARGET)


def _summary(rows):
    ratios = sorted(float(row.ratio[:-1]) for row in rows)
    met = sum(row.is_met for row in rows)
    return Row(
        "Paged reads and single writes on the large store",
        f"{met} of {len(rows)} within the target",
        SMALL,
        f"median {ratios[len(ratios) // 2]:.2f}x, worst {ratios[-1]:.2f}x",
        f"≤ {TARGET}x",
        met == len(rows),
    )
