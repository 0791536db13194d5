"""Runs a mission for a program that has no reactor running: the CLI, and `bantou_tx.run`."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs
from twisted.logger import LogEvent, globalLogPublisher

from bantou_tx.concurrency.blocking import block_on, global_reactor
from bantou_tx.concurrency.clocks import make_steady
from bantou_tx.config import places
from bantou_tx.errors import StartupError
from bantou_tx.missions import plan, report
from bantou_tx.missions.hooks import Hook, Hooks
from bantou_tx.missions.mission import Mission
from bantou_tx.missions.options import Options
from bantou_tx.missions.report import Outcome
from bantou_tx.text.logs import Printer, open_log, write_line


def run(
    goal: str,
    *,
    after_healthy: Hook | None = None,
    after_poll: Hook | None = None,
    should_stop: Hook | None = None,
    progress: Callable[[str], object] = lambda line: None,
    **options: Any,
) -> Outcome:
    """`bantou run`, with its flags as keywords. Raises StartupError if it cannot begin."""
    hooks = Hooks(after_healthy=after_healthy, after_poll=after_poll, should_stop=should_stop)
    if global_reactor().running:
        raise StartupError("run() blocks the main thread; under Twisted, await Mission.run()")
    planned = plan.for_run(goal, Options.of(**options), os.environ)
    return carry_out(Mission(global_reactor(), planned, hooks, progress))


def carry_out(mission: Mission) -> Outcome:
    """The first Ctrl-C stops it cleanly. The second is a crash, which loses nothing either."""
    config = mission.plan.config
    path = Path(config.workspace, places.LOG_FILE)

    def append(event: LogEvent) -> None:
        # The daemon makes the workspace, and only once the preflight has passed.
        if path.parent.is_dir():
            with open_log(path) as file:
                Printer(partial(write_line, file), config.log.format, config.log.level)(event)

    make_steady(global_reactor())
    mission.daemon.lost.addCallback(mission.stop)
    observer: Any = append
    globalLogPublisher.addObserver(observer)
    try:
        outcome = block_on(mission.run(), mission.stop)
    finally:
        globalLogPublisher.removeObserver(observer)
    kept = Path(config.workspace, places.REPORTS)
    if kept.is_dir() and kept != mission.plan.output:
        # The report's own directory may lie in a checkout, where `git clean` removes it.
        report.write(structs.replace(outcome, output=str(kept)), mission.daemon.core.layout.agents)
    return outcome
