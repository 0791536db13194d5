"""What the sandbox adds, with the real CLIs and a repository."""

import os
import statistics
import time
from functools import partial
from pathlib import Path

from bantou_tx.concurrency.blocking import block_on
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Config
from bantou_tx.git.repository import Repository
from bantou_tx.processes.runner import blocking_runner
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.surroundings import Provider
from benchmarks.table import Row, medians, ms
from benchmarks.waking import message_to_request
from tests.support.daemon import member
from tests.support.git import commit, git
from tests.support.waiting import until

MOST_AT_A_START = 0.030
MOST_IN_A_WARM_TURN = 0.001


def _both(bench, agent, **config):
    """A daemon with the sandbox, and one without."""
    for mode in ("on", "off"):
        repo = bench.scratch()
        git(repo, "init", "--initial-branch=main")
        commit(repo, {f"src/{number}.txt": "text\n" for number in range(1000)})
        own = {"agents": [agent], "gitRoot": str(repo), "sandbox": {"mode": mode}}
        yield bench.daemon(own | config).start()


def _added(work, inside, outside, most=None):
    row = Row(
        work, ms(inside), f"no sandbox: {ms(outside)}", f"{(inside - outside) * 1000:+.1f} ms"
    )
    if most:
        row.target, row.is_met = f"≤ {most * 1000:g} ms", inside - outside <= most
    return row


def _start(bench):
    """Through the daemon's own runner, with the tools of whoever runs this."""
    config = LiveConfig(Config(workspace=str(bench.scratch())), dict(os.environ))

    async def sample(runner):
        provider = Provider(
            config, Layout(config.current), Repository(runner, os.environ.copy, Path())
        )
        where, delays = await provider.for_checks(), ([], [])
        for _ in range(51):
            for taken, sandbox in zip(delays, (where.sandbox, None), strict=True):
                asked = time.time()
                done = await runner.run(
                    ["date", "+%s.%N"], Path("/"), where.env, 10_000, sandbox=sandbox
                )
                taken.append(float(done.stdout) - asked)
        return [statistics.median(each) for each in delays]

    with blocking_runner() as runner:
        inside, outside = block_on(sample(runner))
    yield _added("A process's start", inside, outside, MOST_AT_A_START)


def _request(work, most, warm, bench):
    daemons = _both(bench, member("dev", "idle_cached"), session={"warm": {"max": warm}})
    samplers = [partial(message_to_request, bench.model, "", each.urls["rpc"]) for each in daemons]
    medians(2, *samplers)
    yield _added(f"Message to model request, {work}", *medians(31, *samplers), most)


def _land(daemon):
    name, started = time.monotonic_ns(), time.monotonic()
    work = f"[[bash:touch {name} && git add {name} && git commit -qm Add && bantou submit]]"
    task = daemon.rpc("task.create", title="Add", description=work, assignee="dev")["id"]
    [capsule] = until(
        lambda: [c for c in daemon.rpc("capsule.list")["capsules"] if c["stage"] == "review"]
    )
    daemon.rpc("capsule.review", id=capsule["id"], verdict="approve")
    until(lambda: daemon.rpc("task.get", id=task)["status"] == "done")
    return time.monotonic() - started


def _landing(bench):
    daemons = _both(bench, member("dev", allowedTools=["Bash"]), landing={"check": "true"})
    samplers = [partial(_land, each) for each in daemons]
    medians(1, *samplers)
    yield _added("A task, to its landing", *medians(7, *samplers))


WORKLOADS = {
    "sandbox-start": _start,
    "sandbox-cold": partial(_request, "a new process", MOST_AT_A_START, 0),
    "sandbox-warm": partial(_request, "a warm process", MOST_IN_A_WARM_TURN, 8),
    "sandbox-landing": _landing,
}
