"""The process runner and git, as the daemon makes them."""

from pathlib import Path

from twisted.internet import reactor
from twisted.internet.defer import ensureDeferred

from bantou_tx.git.repository import Repository
from bantou_tx.processes.runner import Runner
from tests.support.git import ISOLATED


def new_runner(case, clock=reactor):
    runner = Runner(reactor, clock)
    case.addCleanup(lambda: ensureDeferred(runner.close()))
    return runner


def new_git(case, path="", env=ISOLATED, clock=reactor):
    return Repository(new_runner(case, clock), env.copy, Path(path))


async def unannounced(what):
    """In place of the loop that shows an agent as preparing."""
