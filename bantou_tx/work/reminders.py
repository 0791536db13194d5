"""No task or review is left: its agent is woken twice, and then someone else is told."""

from collections.abc import Iterator
from typing import NamedTuple

from bantou_tx import times
from bantou_tx.agents import subjects, turns
from bantou_tx.agents.directory import in_team
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.agents.host import Host
from bantou_tx.board import assignments, checks, queue, returns, stalls, tasks
from bantou_tx.board.capsules import Capsule
from bantou_tx.board.tasks import REMINDER, TASKS, Task
from bantou_tx.concurrency.routine import NotYet
from bantou_tx.config.live import LiveConfig
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, QUESTIONS, SYSTEM
from bantou_tx.store import Change, Store, Transaction

MOST = 2
AFTER = 20 * times.SECOND
"""How long an agent is left alone first, since mail that moves its work may be on its way."""
MOST_PER_AGENT = 100
_IDLE = (
    "SELECT address FROM agents LEFT JOIN mailboxes USING (address)"
    " WHERE kind <> 'cap' AND turn IS NULL AND coalesce(waiting, 0) = 0 AND (EXISTS ("
    "SELECT 1 FROM tasks WHERE assignee = address"
    " AND status IN ('pending', 'assigned', 'in_progress', 'review')"
    ") OR EXISTS (SELECT 1 FROM capsules WHERE reviewer = address AND status = 'in_review'))"
)


class StalledWork(NamedTuple):
    agent: str
    work: Task | Capsule
    last: turns.Turn | None
    """Its last turn on that work, or else its last of all."""
    due: int


class Reminders(WatchedRoutine):
    """Looks a short while after each change that could leave work standing."""

    def __init__(self, clock: times.Clock, store: Store, config: LiveConfig, host: Host) -> None:
        super().__init__(clock, store, "sending reminders", self._look)
        self._store = store
        self._config = config
        self._host = host
        self._due: int | None = None

    async def start(self) -> None:
        self._store.watch(
            self._follow,
            "turn.finished",
            "task.",
            "capsule.",
            "message.settled",
            "message.dead",
            "agent.added",
            "agent.removed",
            "host.",
        )
        self._follow([])

    def _follow(self, changes: list[Change]) -> None:
        if self._due is None:
            self._due = times.now(self._clock) + AFTER
            self.wake()

    async def _look(self) -> int | None:
        if self._due and times.is_ahead(self._due, times.now(self._clock), AFTER):
            raise NotYet(self._due)
        self._due = None
        if not self._host.leads or (self._config.current.headless and self._host.is_alone):
            return None
        dues = await self._store.read(lambda tx: [left.due for left in _all_stalled(tx)])
        if dues and min(dues) <= times.now(self._clock):
            await self._store.write(remind)
        return min(dues, default=None)


def _all_stalled(tx: Transaction) -> Iterator[StalledWork]:
    return filter(None, (_first_stalled(tx, agent) for agent in tx.column(_IDLE)))


def left_by(tx: Transaction, agent: str) -> StalledWork | None:
    return _first_stalled(tx, agent) if tx.row(f"{_IDLE} AND address = ?", agent) else None


def _first_stalled(tx: Transaction, agent: str) -> StalledWork | None:
    """The first of an idle agent's reviews and tasks that nothing else will move."""
    newest = turns.last(tx, agent)
    for work, subject in _unmoved_work(tx, agent):
        last = turns.last_on(tx, agent, subject) or newest
        if not (last and _awaits_an_answer(tx, last)):
            since = max(work.updated_at, (newest and newest.finished_at) or 0)
            # A change in the future was made before the clock was set back.
            return StalledWork(agent, work, last, since + AFTER if since <= tx.now else tx.now)
    return None


def remind(tx: Transaction, at_once: bool = False) -> bool:
    """Says whether there was anything to do."""
    due = [left for left in _all_stalled(tx) if at_once or left.due <= tx.now]
    for left in due:
        if isinstance(left.work, Task):
            _remind_of_task(tx, left, left.work)
        else:
            _remind_of_review(tx, left, left.work)
    return bool(due)


def _unmoved_work(tx: Transaction, agent: str) -> Iterator[tuple[Task | Capsule, str]]:
    for capsule in queue.at_stage(tx, "review"):
        review = str(queue.review_of(capsule))
        if capsule.reviewer == agent and stalls.reminders(tx, review) <= MOST:
            yield capsule, review
    for status in ("in_progress", "assigned", "pending", "review"):
        ready = "" if status == "in_progress" else "AND unmet_dependencies = 0"
        where = f"assignee = ? AND status = ? {ready} ORDER BY place LIMIT ?"
        for task in TASKS.select(tx, where, agent, status, MOST_PER_AGENT):
            if not _is_moved_by_others(tx, task):
                yield task, subjects.of_task(tx, task)


def _is_moved_by_others(tx: Transaction, task: Task) -> bool:
    if checks.is_queued(tx, task) or task.checking or tasks.has_open_parts(tx, task):
        return True
    # The operator has an alert about that.
    return any(last.reason == queue.RED_BASE for last in returns.of(tx, task.id)[-1:]) and bool(
        checks.unlanded(tx, task)
    )


def _awaits_an_answer(tx: Transaction, turn: turns.Turn) -> bool:
    """A teammate has yet to handle what it wrote, or the operator to answer its question."""
    return any(
        each.state in ("waiting", "leased")
        and each.sender == turn.agent
        and (in_team(tx, each.mailbox) or (each.mailbox == HUMAN and each.kind in QUESTIONS))
        for each in mailbox.caused_by(tx, turn.id)
    )


def _remind_of_task(tx: Transaction, left: StalledWork, task: Task) -> None:
    if stalls.count_reminder(tx, task.id) > MOST:
        assignments.hand_up(
            tx, task, f"{MOST} reminders did not move it. {_last_words(left)}", in_team
        )
        return
    hand_in = "submit or finish" if queue.policy(tx) else "finish"
    text = (
        f"Task {task.short_id} is still open, and nothing else will move it: {task.title[:200]}\n"
        f"Go on with it, and {hand_in} it. If you cannot, or need an answer first, set it to"
        " blocked and say why."
    )
    mailbox.post(tx, left.agent, SYSTEM, REMINDER, text, about=task.id)


def _remind_of_review(tx: Transaction, left: StalledWork, capsule: Capsule) -> None:
    review, name = str(queue.review_of(capsule)), capsule.short_id
    how = f'`bantou capsule approve {name}` or `bantou capsule reject {name} "what to mend"`'
    if stalls.count_reminder(tx, review) > MOST:
        text = f"{left.agent} gives no verdict on capsule {name}. {_last_words(left)}\nRun {how}."
        mailbox.post(tx, HUMAN, SYSTEM, "review_blocked", text)
    else:
        text = f"Capsule {name} still waits for your verdict: {capsule.goal[:200]}"
        diff = f"git diff {capsule.base_commit[:12]} {capsule.head_commit}"
        text += f"\nRead it with `{diff}`. Then run {how}."
        mailbox.post(tx, left.agent, SYSTEM, "review_reminder", text, about=review)


def _last_words(left: StalledWork) -> str:
    if left.last is None:
        return f"{left.agent} has had no turn."
    if left.last.result.strip():
        return f"The last words of {left.agent}: {left.last.result[-2000:]}"
    return f"The last turn of {left.agent} {left.last.story}."
