"""What has happened since some time, and what waits for the operator now."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, islice
from typing import Literal, get_args

from msgspec import Struct, json

from bantou_tx.agents import directory, turns
from bantou_tx.agents.guards import approvals, holds, ledger
from bantou_tx.agents.outcomes import CONSEQUENCES
from bantou_tx.agents.views import activity, agent_status, inbox
from bantou_tx.board import outline, queue
from bantou_tx.board.capsules import CAPSULES, Capsule
from bantou_tx.board.tasks import TASKS, Task
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, SYSTEM, Message
from bantou_tx.runtimes.events import QUESTION
from bantou_tx.store import Transaction
from bantou_tx.store.transaction import placeholders
from bantou_tx.text.amounts import counted, dollars
from bantou_tx.text.escaping import one_line, shortened
from bantou_tx.times import SECOND

LONGEST_ITEM = 200
MOST_READ = 1000
"""Of each kind of record that is grouped or compared before it is counted."""
HARMLESS = (
    "completed",
    "steered",
    "paused",
    "stopped",
    "reset",
    "shutdown",
    "session_lost",
    "attached",
)
FAILURES = [outcome for outcome in CONSEQUENCES if outcome not in HARMLESS]
Part = Literal["landed", "done", "waiting", "failed", "denied", "cost"]
TITLES: dict[Part, str] = {
    "landed": "Landed",
    "done": "Done, with nothing to land",
    "waiting": "Waits for you",
    "failed": "Failed",
    "denied": "Denied",
    "cost": "Cost",
}


class ReportItem(Struct, omit_defaults=True):
    text: str
    task: str | None = None
    capsule: str | None = None
    turn: int | None = None
    message: int | None = None


class ReportSection(Struct):
    part: Part
    title: str
    count: int
    items: list[ReportItem]


class Report(Struct):
    since: int
    sections: list[ReportSection]
    """Those that have anything in them."""
    spent: ledger.Spent
    summary: str

    def text(self, most: int | None = None) -> str:
        """Each section lists at most `most`."""
        start = datetime.fromtimestamp(self.since / SECOND).strftime("%a %Y-%m-%d %H:%M")
        lines = [f"Since {start}: {self.summary}"]
        for section in self.sections:
            items = section.items[:most]
            lines += ["", f"{section.title}:", *(f"  {item.text}" for item in items)]
            if more := section.count - len(items):
                lines.append(f"  and {more:,} more")
        return "\n".join(lines)


def of(tx: Transaction, since: int, limit: int) -> Report:
    """Each section lists at most `limit`."""
    spent = ledger.since_time(tx, since)
    total = ledger.Spent(sum(s.tokens for _, s in spent), sum(s.usd for _, s in spent))
    found: dict[Part, tuple[int, Iterable[ReportItem]]] = {
        "landed": _landed(tx, since, limit),
        "done": _ended(tx, f"status = 'done' AND job IS NULL AND {_NOT_LANDED}", since, limit),
        "waiting": _waiting(tx),
        "failed": _failed(tx, since, limit),
        "denied": _denied(tx, since),
        "cost": (len(spent), (_item(f"{who}: {_cost(each)}") for who, each in spent)),
    }
    sections = [
        ReportSection(part, TITLES[part], count, list(islice(items, limit)))
        for part, (count, items) in found.items()
        if count
    ]
    landed, waiting, failed, denied = (
        found[p][0] for p in ("landed", "waiting", "failed", "denied")
    )
    summary = (
        f"{counted(landed, 'change')} landed, {waiting:,} waiting for you, {failed:,} failed,"
        f" {denied:,} denied. It cost {_cost(total)}."
    )
    return Report(since, sections, total, summary)


_NOT_LANDED = "NOT EXISTS (SELECT 1 FROM capsules WHERE task_id = tasks.id AND stage = 'landed')"
_ABOUT = "SELECT about FROM messages WHERE seq = ?"
_NEWEST = "ORDER BY updated_at DESC LIMIT ?"


def _item(
    text: str,
    task: str | None = None,
    capsule: str | None = None,
    turn: int | None = None,
    message: int | None = None,
) -> ReportItem:
    text = one_line(shortened(text[: 4 * LONGEST_ITEM], LONGEST_ITEM))
    return ReportItem(text, task, capsule, turn, message)


def _cost(spent: ledger.Spent) -> str:
    tokens = counted(spent.tokens, "token")
    return (
        f"{dollars(spent.usd)} ({tokens})" if spent.usd else tokens if spent.tokens else "nothing"
    )


def _landed(tx: Transaction, since: int, limit: int) -> tuple[int, Iterable[ReportItem]]:
    where = "stage = 'landed' AND updated_at >= ?"
    return tx.value(f"SELECT count(*) FROM capsules WHERE {where}", since), (
        _of_capsule(each, each.pull_request or f"as {(each.landed_commit or '')[:8]}")
        for each in CAPSULES.select(tx, f"{where} {_NEWEST}", since, limit)
    )


def _of_capsule(capsule: Capsule, state: str) -> ReportItem:
    text = f"{shortened(capsule.goal, 80)} ({capsule.owner_agent}) {state}"
    return _item(text, capsule.task_id, capsule.id)


def _ended(tx: Transaction, where: str, since: int, limit: int) -> tuple[int, list[ReportItem]]:
    # The index of these serves only a query that repeats its condition.
    where += f" AND status IN {outline.ENDED} AND updated_at >= ?"
    found = TASKS.select(tx, f"{where} {_NEWEST}", since, limit)
    return tx.value(f"SELECT count(*) FROM tasks WHERE {where}", since), list(map(_of_task, found))


def _of_task(task: Task) -> ReportItem:
    state = " is blocked" if task.status == "blocked" else ""
    text = f"Task {task.short_id}, {shortened(task.title, 80)}{',' * bool(state)}{state}"
    return _item(f"{text}: {task.result}" if task.result else text, task.id)


def _waiting(tx: Transaction) -> tuple[int, Iterable[ReportItem]]:
    """A hold, a task or a capsule stands for the notices about it."""
    held = [directory.require(tx, place.address) for place in activity.held(tx)]
    on_everyone = [each for each in holds.in_force(tx) if each.scope == holds.EVERYONE]
    capsules = [*queue.for_the_operator(tx), *queue.at_stage(tx, "proposed")]
    urgent = [
        *(
            _item(f"`bantou approve {it.id}`: {it.agent} asks for {_call(it.tool, it.input)}")
            for it in approvals.with_status(tx, "pending", MOST_READ)
        ),
        *(_item(f"Everyone waits: {each.detail}") for each in on_everyone),
        *(_item(f"{each.address} {agent_status.of(tx, each).why}") for each in held),
    ]
    work = [
        *(_of_capsule(each, _wanted_for(each)) for each in capsules),
        *map(_of_task, TASKS.select(tx, "status = 'blocked' ORDER BY place LIMIT ?", MOST_READ)),
    ]
    agents = {*(each.address for each in held), *[None] * bool(on_everyone)}
    tasks = {item.task for item in work} - {None}
    mail = [
        seq
        for group in get_args(inbox.Group)
        if group not in ("questions", "news")
        for seq in inbox.numbers(tx, group, agents)
        if group != "notices" or tx.value(_ABOUT, seq) not in tasks
    ]
    questions = inbox.numbers(tx, "questions", agents)
    count = len(urgent) + len(questions) + len(work) + len(mail)
    return count, chain(urgent, _letters(tx, questions), work, _letters(tx, mail))


def _letters(tx: Transaction, numbers: list[int]) -> Iterator[ReportItem]:
    return (_of_message(each) for seq in numbers if (each := mailbox.get(tx, seq)))


def _wanted_for(capsule: Capsule) -> str:
    if capsule.stage == "proposed":
        return f"is a pull request: {capsule.pull_request or 'yet to be opened'}"
    return f"waits for your review: `bantou capsule get {capsule.short_id}`"


def _of_message(message: Message) -> ReportItem:
    payload = message.payload
    text = payload.get("text", message.body) if isinstance(payload, dict) else payload
    sender = "" if message.sender == SYSTEM else f" from {message.sender}"
    state = "" if message.mailbox == HUMAN else f" to {message.mailbox} is {message.state}"
    return _item(f"Message {message.seq}{sender}{state}: {text}", message=message.seq)


def _failed(tx: Transaction, since: int, limit: int) -> tuple[int, Iterable[ReportItem]]:
    count, tasks = _ended(tx, "status = 'failed'", since, limit)
    groups = tx.rows(
        "SELECT max(id), count(*) FROM turns WHERE finished_at >= ?"
        f" AND outcome IN ({placeholders(FAILURES)}) "
        " GROUP BY agent, CASE error WHEN '' THEN outcome ELSE error END ORDER BY 1 DESC",
        *(since, *FAILURES),
    )

    def of_turns() -> Iterator[ReportItem]:
        for id, times in groups:
            turn = turns.get(tx, id)
            assert turn
            more = f" ({times:,} such turns)" if times > 1 else ""
            yield _item(f"Turn {id} of {turn.agent}{more} {turn.story}", turn.task, turn=id)

    return count + len(groups), chain(tasks, of_turns())


def _denied(tx: Transaction, since: int) -> tuple[int, Iterable[ReportItem]]:
    times: Counter[str] = Counter()
    latest: dict[str, int] = {}
    for id, agent, denied in tx.stream(
        "SELECT id, agent, denied FROM turns WHERE finished_at >= ? AND denied <> '[]'"
        " ORDER BY finished_at DESC LIMIT ?",
        *(since, MOST_READ),
    ):
        # A question that goes to the inbox is denied only as far as its CLI knows.
        for call in (each for each in json.decode(denied) if each["tool"] != QUESTION):
            what = f"{agent}: {_call(call['tool'], call['input'])}"
            times[what] += 1
            latest.setdefault(what, id)
    return len(times), (
        _item(f"{f'{count:,} times, ' * (count > 1)}{what}", turn=latest[what])
        for what, count in times.items()
    )


def _call(tool: str, arguments: dict[str, object]) -> str:
    # In a command, a line end is no mere space.
    return f"{tool} {one_line(approvals.subject_of(arguments)[: 4 * LONGEST_ITEM])}"
