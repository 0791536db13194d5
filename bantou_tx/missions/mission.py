"""Runs a plan on an ordinary daemon, from the preflight to the report."""

import os
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

from msgspec import json
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.threads import deferToThread

from bantou_tx import times
from bantou_tx.agents import directory
from bantou_tx.agents.guards import ledger
from bantou_tx.agents.views import agent_status
from bantou_tx.board.tasks import TASKS
from bantou_tx.client import Client
from bantou_tx.concurrency import timers
from bantou_tx.config import projects
from bantou_tx.daemon.service import Daemon
from bantou_tx.errors import StartupError
from bantou_tx.missions import hooks, preflight, progress, record, report
from bantou_tx.missions.delivery import Delivery
from bantou_tx.missions.hooks import Context, Hook, Hooks
from bantou_tx.missions.plan import TERMS_FILE, Plan
from bantou_tx.missions.record import MissionRecord
from bantou_tx.missions.referee import Referee
from bantou_tx.missions.report import Outcome
from bantou_tx.missions.verdict import Verdict
from bantou_tx.processes.runner import Runner
from bantou_tx.store import Change, Transaction, facts
from bantou_tx.times import Clock
from bantou_tx.workspace.files import write_atomically

NO_HOOKS = Hooks()


class Mission:
    """One run of a plan: it owns the daemon, reports progress and calls the hooks."""

    def __init__(
        self,
        reactor: Any,
        plan: Plan,
        hooks: Hooks = NO_HOOKS,
        tell: Callable[[str], object] = lambda line: None,
        ask: Callable[[int], object] | None = None,
        clock: Clock | None = None,
    ) -> None:
        """`tell` gets each line of progress, and `ask` the id of each request to approve."""
        self.plan = plan
        self.daemon = Daemon(reactor, plan.loaded, plan.environ, clock)
        self._reactor, self._clock = reactor, clock or reactor
        self._hooks = hooks
        self._tell = tell
        self._ask = ask
        self._unread: list[Change] = []
        self._news: Deferred[None] = Deferred()
        self._stop: Verdict | None = None
        self._trial = ""
        self._trying: Deferred[str] | None = None

    def stop(self, why: str = "it was interrupted") -> None:
        """`run` then writes the report and returns."""
        self._stop = self._stop or Verdict("stopped", why)
        if self._trying:
            self._trying.cancel()
        self._wake()

    def client(self) -> Client:
        """It blocks, so it is for another thread."""
        return Client(self.daemon.urls["rpc"], token=self.daemon.core.token)

    async def run(self) -> Outcome:
        """Raises StartupError if it cannot begin."""
        plan, daemon = self.plan, self.daemon
        runner = Runner(self._reactor, self._reactor)
        try:
            await preflight.check(runner, plan)
        finally:
            await runner.close()
        await daemon.start(before_work=self._try_out)
        async with AsyncExitStack() as parts:
            parts.push_async_callback(daemon.stop)
            core = daemon.core
            parts.callback(core.store.watch(self._follow))
            if self._ask:
                parts.callback(core.live.attend())
            self._tell(f"the dashboard is at {daemon.urls['rpc']}/")
            mission = await self._begin()
            referee = Referee(core.store, self._delivery, plan, mission)
            parts.callback(core.store.watch(referee.follow))
            verdict = await self._run_until_verdict(referee)
            outcome = await self._outcome(mission, referee, verdict)
        await deferToThread(report.write, outcome, core.layout.agents)
        return outcome

    async def _try_out(self) -> None:
        core, plan = self.daemon.core, self.plan
        self._delivery = Delivery(core.store, plan, core.workplaces, core.landing.checker)
        if not plan.carries_on:
            await core.store.write(record.withdraw_earlier, plan.lead)
        if not plan.survey:
            return
        if plan.config.landing.check:
            self._tell("trying the setup and the check, before anything is spent")
        self._trying = Deferred.fromCoroutine(self._delivery.try_out(core.role_of(plan.lead)))
        try:
            self._trial = await self._trying
        except CancelledError:
            raise StartupError("it was interrupted before it began") from None
        if self._trial:
            self._tell(self._trial.partition("\n")[0].rstrip(":"))

    async def _begin(self) -> MissionRecord:
        plan, core = self.plan, self.daemon.core
        terms = Path(plan.config.workspace, TERMS_FILE)
        await deferToThread(write_atomically, terms, json.encode(plan.terms))
        await deferToThread(_note_as_last, plan)
        await self._call(self._hooks.after_healthy, 0)
        return await core.store.write(record.begin, plan, await self._delivery.tip(), self._trial)

    async def _run_until_verdict(self, referee: Referee) -> Verdict:
        polled_at, timer, announced = 0, self._poll_later(), None
        try:
            while not self._stop:
                news = self._news = Deferred()
                await self._report_progress()
                if timer and (referee.loops != polled_at or not timer.active()):
                    polled_at = referee.loops
                    await self._poll(polled_at)
                    timers.cancel(timer)
                    timer = self._poll_later()
                verdict = None if self._stop else await referee.decide()
                if verdict and (verdict.ending == "over_budget" or not self.plan.options.infinite):
                    return verdict
                if verdict and verdict != announced:
                    self._tell(f"{verdict.ending}, and staying up: {verdict.why}")
                announced = verdict
                await news
            return self._stop
        finally:
            timers.cancel(timer)

    def _poll_later(self) -> times.Timer | None:
        """Only a host's hooks need a timer."""
        if not (self._hooks.after_poll or self._hooks.should_stop):
            return None
        timer: times.Timer = self._clock.callLater(self.plan.options.poll, self._wake)
        return timer

    async def _poll(self, loop: int) -> None:
        await self._call(self._hooks.after_poll, loop)
        if await self._call(self._hooks.should_stop, loop):
            self.stop("the host program asked for it")

    async def _call(self, hook: Hook | None, loop: int) -> object:
        if hook is None:
            return None
        context = await self.daemon.core.store.read(self._context, loop)
        return await deferToThread(hooks.call, hook, context)

    def _context(self, tx: Transaction, loop: int) -> Context:
        return Context(
            client=self.client(),
            url=self.daemon.urls["rpc"],
            goal=self.plan.terms.goal,
            run_id=facts.get(tx, "run"),
            workspace=Path(self.plan.config.workspace),
            loop=loop,
            agents={
                entry.address: agent_status.of(tx, entry).state for entry in directory.team(tx)
            },
            tasks=TASKS.select(tx, "1 = 1 ORDER BY seq"),
            spent=ledger.total(tx),
        )

    def _follow(self, changes: list[Change]) -> None:
        self._unread += changes
        for change in changes:
            if (
                self._ask
                and change.kind == "approval.asked"
                and change.detail["status"] == "pending"
            ):
                self._ask(change.detail["id"])
        # Later, so that every watcher has seen these changes before the referee decides.
        self._reactor.callFromThread(self._wake)

    def _wake(self) -> None:
        if not self._news.called:
            self._news.callback(None)

    async def _report_progress(self) -> None:
        changes, self._unread = self._unread, []
        for line in await self.daemon.core.store.read(progress.lines, changes):
            self._tell(line)

    async def _outcome(self, mission: MissionRecord, referee: Referee, verdict: Verdict) -> Outcome:
        core, landing = self.daemon.core, self.daemon.core.landing
        if verdict.ending != "stopped":
            await landing.finish()
        await self._report_progress()
        items, branch = await referee.open_items(), None
        base = core.workplaces.base
        if self.plan.survey and await base.git.tip_of(base.branch) not in (None, mission.base):
            branch = base.branch
        output = self.plan.output
        return await core.store.read(report.gather, mission, verdict, items, branch, output)


def _note_as_last(plan: Plan) -> None:
    """So that `bantou inbox` in the same directory finds it afterwards."""
    with suppress(OSError):
        file = projects.last_mission_file(Path.cwd(), plan.environ)
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(file, os.fsencode(plan.config.workspace))
