"""Puts what workers spend into their cap's ledger, and stops them at a budget."""

import time
from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
from klein import Klein
from msgspec import json, structs
from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread
from twisted.web.server import Request

from bantou_tx import times
from bantou_tx.agents.directory import CAP_PREFIX
from bantou_tx.agents.guards import budgets, ledger
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.agents.guards.holds import Hold
from bantou_tx.agents.turns import Turn
from bantou_tx.caps import jobs, state_file, wire, worker_hooks
from bantou_tx.caps.worker_hooks import Run
from bantou_tx.config import places
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import OverLimit, StoreUnavailable
from bantou_tx.runtimes.claude import billing, transcript
from bantou_tx.runtimes.claude.settings import LASTING_TOKEN
from bantou_tx.runtimes.claude.transcript import Tally
from bantou_tx.runtimes.wire import decode
from bantou_tx.store import Change, Store, Transaction, idempotency
from bantou_tx.web.bodies import read_body, reply_json
from bantou_tx.workspace.layout import Layout

EVERY = times.SECOND
"""While a worker is alive. Only its parent could wait for its end."""
MOST_UNASKED = 3
"""A worker that is found spending this often past a budget cannot reach us, and is terminated."""
TO_THE_CAP = (
    "[bantou] A budget stopped this worker, and now allows work again. Its session and its files"
    " are kept. Unless it had finished, start it again in {cwd} with `--resume {session}`, and"
    " give it its task again."
)
TO_THE_OPERATOR = (
    "The workers of {cap} were stopped: {detail}. Their sessions and files are kept, and {cap} is"
    " told to resume them once the budget allows."
)


class WorkerBudget(WatchedRoutine):
    """Reads the transcripts when a worker asks to go on, and each second while one is alive."""

    def __init__(
        self, clock: times.Clock, store: Store, config: LiveConfig, layout: Layout
    ) -> None:
        super().__init__(clock, store, "counting what workers spend", self._step)
        self._store = store
        self._config = config
        self._layout = layout
        self._counting = DeferredLock()
        self._unasked: Counter[str] = Counter()

    async def start(self) -> None:
        """What was spent while no daemon ran is counted before any turn starts."""
        self._store.watch(self._follow, "turn.finished", own=True)
        self.wake()
        await self._counting.run(lambda: None)

    def add_routes(self, app: Klein) -> None:
        app.route(worker_hooks.ROUTE, methods=["POST"])(self._may_go_on)

    def _follow(self, changes: list[Change]) -> None:
        if any((change.agent or "").startswith(CAP_PREFIX) for change in changes):
            self.wake()

    async def _step(self) -> int | None:
        is_any_alive, _ = await self._counting.run(self._count, None)
        return times.now(self._clock) + EVERY if is_any_alive else None

    async def _may_go_on(self, request: Request) -> bytes:
        """Stopped here, a worker has no request under way and no tool half run."""
        session = decode(read_body(request))["session_id"].text
        try:
            _, hold = await self._counting.run(self._count, session)
        except StoreUnavailable as error:
            # What cannot be counted may not be spent.
            return reply_json(request, {"continue": False, "stopReason": f"bantou: {error}"})
        self.wake()
        if hold is None:
            return reply_json(request, {})
        return reply_json(request, {"continue": False, "stopReason": f"bantou: {hold.detail}"})

    async def _count(self, asking: str | None) -> tuple[bool, Hold | None]:
        """Counts the session that asks, or else all. Says whether any lives, and what holds it."""
        # Files and transcripts have the machine's time, whatever our clock says.
        known_until = time.time() * times.SECOND
        sessions = defaultdict(list)
        for run in await deferToThread(worker_hooks.runs, self._layout):
            sessions[run.session].append(run)
        hold = None
        for session, runs in sessions.items():
            if asking in (None, session):
                hold = await self._count_session(runs, known_until, is_asking=bool(asking)) or hold
        return any(run.process for runs in sessions.values() for run in runs), hold

    async def _count_session(
        self, runs: list[Run], known_until: float, is_asking: bool
    ) -> Hold | None:
        run, store = runs[-1], self._store
        stored = await store.read(_tally_of, run.session)
        before, tally = (json.decode(stored, type=Tally) for _ in range(2))
        spans = [each.span for each in runs]
        await deferToThread(transcript.read, tally, run.projects, run.session, spans, known_until)
        alive = [each.process for each in runs if each.process]
        hold = None
        if is_asking or tally != before:
            is_billed = await deferToThread(self._is_billed, run.cwd)
            has_spent = bool(alive) and tally.days != before.days
            is_last_chance = has_spent and self._unasked[run.session] + 1 >= MOST_UNASKED
            stops = is_asking or is_last_chance
            hold = await store.write(self._charge, run, tally, is_billed, stops)
            if is_asking or not hold:
                del self._unasked[run.session]
            elif is_last_chance:
                for process in alive:
                    with suppress(psutil.Error):
                        process.terminate()
            elif has_spent:
                self._unasked[run.session] += 1
        if not alive:
            del self._unasked[run.session]
        if finished := [each for each in runs if not each.process]:
            await deferToThread(worker_hooks.forget, finished)
        return hold

    def _is_billed(self, cwd: Path) -> bool:
        env = dict(self._config.session_env)
        # Claude keeps this from its commands.
        env.pop(LASTING_TOKEN, None)
        return billing.key(env, places.home(env), cwd) is not None

    def _charge(
        self, tx: Transaction, run: Run, tally: Tally, is_billed: bool, stops: bool
    ) -> Hold | None:
        """`stops` says that the worker will be stopped if a budget holds it."""
        address = run.mark.partition(":")[2].partition("/")[0]
        number = _save(tx, run.session, tally)
        spender = Turn(-number, address, state_file.RUNTIME, None, "", tx.now, is_billed=is_billed)
        for day in tally.days:
            ledger.charge_day(tx, spender, day, tally.spends(day, partial(_price, tx)))
        over = budgets.stop_the_spent(tx, spender)
        if over and stops:
            self._tell(tx, address, run, over[-1], has_begun=bool(tally.days))
        return over[-1] if over else None

    def _tell(self, tx: Transaction, address: str, run: Run, hold: Hold, has_begun: bool) -> None:
        """The cap's mail waits behind the same hold, so it reads this when it can act on it."""
        cap = wire.cap_id(address)
        period = ledger.day_of(tx.now).isoformat() if hold.until else ledger.TOTAL
        text = TO_THE_OPERATOR.format(cap=cap, detail=hold.detail)
        budgets.alert(tx, "budget", address, text, period, f"workers of {cap}")
        # A script may start one claude after another, each in vain.
        once = (period, budgets.revision(tx), run.session if has_begun else run.cwd)
        if wire.is_id(cap) and idempotency.is_first(tx, "worker stopped", str(once)):
            is_named = run.cwd.parent == self._layout.workers.resolve() and wire.is_id(run.cwd.name)
            text = TO_THE_CAP.format(cwd=run.cwd, session=run.session)
            job = wire.WorkerReport(run.cwd.name if is_named else run.session, "progress", text)
            with suppress(OverLimit):
                jobs.report(tx, cap, self._layout.cap_dir(cap), job)


def _tally_of(tx: Transaction, session: str) -> str:
    sql = "SELECT tally FROM worker_sessions WHERE session = ?"
    return tx.value(sql, session) or "{}"


def _save(tx: Transaction, session: str, tally: Tally) -> int:
    text = json.encode(tally).decode()
    number: int | None = tx.value("SELECT id FROM worker_sessions WHERE session = ?", session)
    if number is None:
        return tx.insert(
            "INSERT INTO worker_sessions (session, tally) VALUES (?, ?)", session, text
        )
    tx.execute("UPDATE worker_sessions SET tally = ? WHERE id = ?", text, number)
    return number


def _price(tx: Transaction, model: str) -> float:
    """Of an input token, for a worker that has yet to price its own: what a turn last paid."""
    paid = ledger.last_priced(tx, model)
    if paid and paid.usd and (weight := transcript.weight(structs.astuple(paid)[1:5])):
        return paid.usd / weight
    return 1 / budgets.TOKENS_PER_DOLLAR
