"""What a large repository adds to a turn and to a task, with the real CLI in the sandbox."""

import itertools
import os
import time
from contextlib import closing, suppress
from functools import partial

import psutil

from benchmarks.load import Connection
from benchmarks.table import medians, within
from tests.support.daemon import member
from tests.support.git import git, write
from tests.support.waiting import until

FILES = 30_000
OWN_REPOSITORY = "BANTOU_BENCHMARK_REPOSITORY"
"""Names a repository to clone, in place of the made-up one."""
TURN_TARGET = 1.5
TASK_TARGET = 3
PAUSE_SECONDS = 3
# Longer than the daemon waits before it prepares a spare worktree.
QUIET_SECONDS = 1.5

_serial = itertools.count()


def _large_repository(bench):
    repo = bench.scratch()
    if source := os.environ.get(OWN_REPOSITORY):
        git(repo, "clone", source, ".")
    else:
        git(repo, "init", "--initial-branch=main")
        write(repo, {f"src/{n % 30}/{n % 1500}/{n}.txt": f"{n}\n" * 200 for n in range(FILES)})
        git(repo, "-c", "gc.auto=0", "add", ".")
        git(repo, "-c", "gc.auto=0", "commit", "--quiet", "-m", "Begin")
        git(repo, "gc", "--quiet")
    return repo, f"{len(git(repo, 'ls-files').splitlines()):,} files"


def _start(bench, repo=""):
    agents = [member("dev"), member("kept", "idle_cached")]
    config = {"agents": agents, "session": {"allowedTools": ["Bash"]}, "sandbox": {"mode": "on"}}
    return bench.daemon(config | {"gitRoot": str(repo)}).start()


def _work_done(daemon):
    """The CPU seconds of the daemon and of all that it has started."""
    top, total = psutil.Process(daemon.process.pid), 0
    for each in (top, *top.children(recursive=True)):
        with suppress(psutil.Error):
            total += sum(each.cpu_times()[:4])
    return total


def _rest(daemon, seconds=QUIET_SECONDS):
    """Waits until it has done next to nothing for so long."""
    while True:
        before = _work_done(daemon)
        time.sleep(seconds)
        if abs(_work_done(daemon) - before) < 0.05 * seconds:
            return


def _to_settled(daemon, agent):
    """By the daemon's own clock, since asking it again and again would slow it."""
    tag = f"<{next(_serial)}>"
    with closing(Connection(daemon.urls["rpc"])) as connection:
        sent = time.time()
        connection.rpc("agent.send", to=agent, payload=f"{tag} [[bash:true]]")
    daemon.model.wait_for(lambda request: tag in request.prompt and request.results)
    time.sleep(0.05)
    return until(lambda: _last_turn(daemon, agent).get("finishedAt")) / 1000 - sent


def _last_turn(daemon, agent):
    return daemon.rpc("turn.list", agent=agent, limit=1)["turns"][0]


def _to_request(daemon, agent, method, text_key, **params):
    tag = f"<{next(_serial)}>"
    with closing(Connection(daemon.urls["rpc"])) as connection:
        sent = time.monotonic()
        connection.rpc(method, **params, **{text_key: tag})
        delay = daemon.model.wait_for(tag).at - sent
    until(lambda: "outcome" in _last_turn(daemon, agent))
    return delay


def _message(daemon, agent="dev"):
    return _to_request(daemon, agent, "agent.send", "payload", to=agent)


def _task(daemon):
    delay = _to_request(daemon, "dev", "task.create", "title", assignee="dev")
    daemon.rpc("task.update", id=_last_turn(daemon, "dev")["task"], status="done")
    return delay


def _after(seconds, sample, daemon, *arguments):
    _rest(daemon, seconds)
    return sample(daemon, *arguments)


def rows(bench):
    repo, size = _large_repository(bench)
    large, none = daemons = _start(bench, repo), _start(bench)
    for each in daemons:
        each.model = bench.model
        _rest(each, PAUSE_SECONDS)
    first = _message(large, "kept"), _after(QUIET_SECONDS, _message, none)
    yield within(
        f"An agent's first message to model request, {size}",
        first[0],
        "`on-demand`, no repository",
        first[1],
        TASK_TARGET,
    )

    turns = {
        "in a row": (21, [partial(_to_settled, each, "kept") for each in daemons]),
        "after a pause": (
            5,
            [partial(_after, PAUSE_SECONDS, _to_settled, each, "kept") for each in daemons],
        ),
        "`on-demand`": (
            5,
            [partial(_after, QUIET_SECONDS, _to_settled, each, "dev") for each in daemons],
        ),
    }
    for how, (rounds, samplers) in turns.items():
        medians(1, *samplers)
        ours, base = medians(rounds, *samplers)
        yield within(
            f"A turn of one command, {size}, {how}", ours, "no repository", base, TURN_TARGET
        )

    _task(large)
    message = partial(_after, QUIET_SECONDS, _message, none)
    for how, seconds in (
        ("once its spare is ready", QUIET_SECONDS),
        ("after a pause", 2 * PAUSE_SECONDS),
    ):
        ours, base = medians(5, partial(_after, seconds, _task, large), message)
        yield within(
            f"A new task to model request, {size}, {how}",
            ours,
            "an `on-demand` message",
            base,
            TASK_TARGET,
        )
    [ours] = medians(5, partial(_task, large))
    row = within(
        f"A new task to model request, {size}, in a row",
        ours,
        "an `on-demand` message",
        base,
        TASK_TARGET,
    )
    # No spare can be ready by then.
    row.target, row.is_met = "", None
    yield row
