"""A mission in the store: an initiative, and where the work stood when it began."""

import msgspec
from msgspec import Struct, structs

from bantou_tx.agents import directory, turns
from bantou_tx.agents.guards import budgets, holds, ledger
from bantou_tx.board import initiatives
from bantou_tx.board.capsules import ACTIVE as ACTIVE_CAPSULE
from bantou_tx.board.capsules import CAPSULES, Capsule
from bantou_tx.board.initiatives import INITIATIVES, Initiative
from bantou_tx.board.records import short
from bantou_tx.board.tasks import ACTIVE, TASKS, Task
from bantou_tx.config.schema import limits_of
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.missions.plan import Plan
from bantou_tx.store import Transaction, facts
from bantou_tx.store.transaction import placeholders

HOW_TO_END = (
    "Once the goal is reached and nothing is open, run `bantou initiative update {id} --status"
    ' completed --summary "what was done"`. If it cannot be reached, use `--status abandoned`,'
    " and say why in the summary."
)


class MissionRecord(Struct, frozen=True):
    goal: str
    initiative: str
    began_at: int
    first_turn: int
    base: str | None
    """The integration branch's tip at that time."""


def begin(tx: Transaction, plan: Plan, tip: str | None, trial: str) -> MissionRecord:
    """Hand a new goal to the lead, with the check's first result, or take the same goal up."""
    _clear_setbacks(tx)
    earlier: MissionRecord | None = msgspec.convert(facts.get(tx, "mission"), MissionRecord | None)
    if earlier and earlier.goal == plan.terms.goal and plan.carries_on:
        record = earlier
        _change_status(tx, record, "abandoned", "active")
    else:
        if earlier:
            _change_status(tx, earlier, "active", "abandoned")
        record = _open(tx, plan, tip, trial)
    # The limit that was printed is the one in force, whatever `bantou budget` said last time.
    budgets.change(tx, limits_of(plan.config.budget))
    return record


def _open(tx: Transaction, plan: Plan, tip: str | None, trial: str) -> MissionRecord:
    goal = plan.terms.goal
    made = Initiative(
        **INITIATIVES.first_version(tx),
        status="active",
        title=" ".join(goal.split())[:100],
        goal=goal,
        summary="",
        priority=10,
        sources=[],
        created_by=HUMAN,
    )
    initiatives.add(tx, made)
    last_turn = max((turn.id for turn in turns.newest(tx, None, 1)), default=0)
    record = MissionRecord(goal, made.id, tx.now, last_turn + 1, tip)
    facts.put(tx, "mission", record)
    ledger.restart_total(tx)
    about = plan.survey.facts() if plan.survey else {}
    lines = [
        f"A new mission: {goal}",
        *(f"{name}: {text}" for name, text in about.items()),
        *filter(None, [trial]),
        "You lead it. Split it into a few tasks and assign them.",
        HOW_TO_END.format(id=made.short_id),
    ]
    mailbox.post(tx, plan.lead, HUMAN, "mission", "\n".join(lines))
    return record


def withdraw_earlier(tx: Transaction, lead: str) -> None:
    """The lead must not be sent after a goal that a new one replaces."""
    mail = mailbox.peek(tx, lead, 1000)
    ours = ((HUMAN, "mission"), (SYSTEM, "reminder"))
    mailbox.move(tx, [each for each in mail if (each.sender, each.kind) in ours], "settled")


def _clear_setbacks(tx: Transaction) -> None:
    """The operator has had the chance to mend what made the last run stop."""
    holds.release(tx, "backoff", "logged_out")
    for entry in directory.team(tx):
        entry.setbacks = 0
        directory.save(tx, entry)


def initiative(tx: Transaction, record: MissionRecord) -> Initiative:
    return INITIATIVES.get(tx, record.initiative)


def complete(tx: Transaction, record: MissionRecord) -> None:
    _change_status(tx, record, "active", "completed")


def _change_status(tx: Transaction, record: MissionRecord, old: str, new: str) -> None:
    if (found := initiative(tx, record)).status == old:
        initiatives.update(tx, found, structs.replace(found, status=new), SYSTEM)


def remind(tx: Transaction, record: MissionRecord, lead: str, open_items: list[str]) -> None:
    if open_items:
        lines = ["The team has gone quiet, and this is still open. Get it moving, or drop it:"]
        lines += [f"- {item}" for item in open_items[:50]]
    else:
        lines = ["The team has gone quiet. Hold the results against the goal, and add what lacks."]
    lines.append(HOW_TO_END.format(id=short([record.initiative])))
    mailbox.post(tx, lead, SYSTEM, "reminder", "\n".join(lines))


def tasks(tx: Transaction, record: MissionRecord) -> list[Task]:
    """Those that it has touched, and those that an earlier mission left open."""
    where = f"updated_at >= ? OR status IN ({placeholders(ACTIVE)}) ORDER BY seq"
    return TASKS.select(tx, where, record.began_at, *ACTIVE)


def capsules(tx: Transaction, record: MissionRecord) -> list[Capsule]:
    where = f"updated_at >= ? OR status IN ({placeholders(ACTIVE_CAPSULE)}) ORDER BY seq"
    return CAPSULES.select(tx, where, record.began_at, *ACTIVE_CAPSULE)
