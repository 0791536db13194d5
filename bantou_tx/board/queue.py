"""The merge queue's records. `landing/` does the work in git, and docs/missions.md draws it.

    new ─► draft ─► submitted ─► review ─► approved ─► landing ─► landed
             ▲──────────┴──────────┴──────────┘ sent back

A capsule with no stage is only a record.
"""

import msgspec
from msgspec import Struct, structs

from bantou_tx.board import assignments, capsules, checks, dependencies
from bantou_tx.board.assignments import InTeam
from bantou_tx.board.capsules import CAPSULES, Capsule, Stage
from bantou_tx.board.tasks import ACTIVE, TASKS, Task
from bantou_tx.mail.mailbox import SYSTEM
from bantou_tx.store import Transaction, facts


class Policy(Struct, frozen=True):
    """The landing settings. They are kept in the store, since rules cannot read the config."""

    host: str = msgspec.field(name="lander")
    branch: str
    prefix: str
    """What the names of agents' branches start with."""
    reviewer: str | None


def policy(tx: Transaction) -> Policy | None:
    found: Policy | None = msgspec.convert(facts.get(tx, "landing"), Policy | None)
    return found


def set_policy(tx: Transaction, new: Policy | None) -> None:
    facts.put(tx, "landing", new)


def tip(tx: Transaction) -> str | None:
    """The commit that agents are to pick up."""
    found: str | None = facts.get(tx, "landing.tip")
    return found


def set_tip(tx: Transaction, commit: str) -> None:
    facts.put(tx, "landing.tip", commit)


def at_stage(tx: Transaction, stage: Stage) -> list[Capsule]:
    """Those that have waited longest come first."""
    return CAPSULES.select(tx, "stage = ? ORDER BY updated_at, seq", stage)


def blockers(tx: Transaction, capsule: Capsule) -> list[Capsule]:
    found = (CAPSULES.find(tx, needed) for needed in capsule.blocked_by)
    return [blocker for blocker in found if blocker and blocker.status != "merged"]


def next_to_land(tx: Transaction) -> Capsule | None:
    """One that a crash left in mid-landing, or else the first that waits for no open capsule."""
    for capsule in (*at_stage(tx, "landing"), *at_stage(tx, "approved")):
        if all(blocker.status == "abandoned" for blocker in blockers(tx, capsule)):
            return capsule
    return None


def has_work(tx: Transaction) -> bool:
    return bool(at_stage(tx, "new") or at_stage(tx, "submitted") or next_to_land(tx))


def ahead_of(tx: Transaction, capsule: Capsule) -> list[Capsule]:
    """Its owner's other capsules in the queue, whose commits it may be built on."""
    others = CAPSULES.select(
        tx,
        "owner_agent = ? AND status = 'in_review' AND head_commit IS NOT NULL",
        capsule.owner_agent,
    )
    behind = dependencies.closing_a_cycle(tx, capsule.id, {other.id for other in others})
    return [other for other in others if other.id not in behind]


def as_it_stands(tx: Transaction, seen: Capsule) -> Capsule | None:
    """The capsule as it is now, or None if it has changed in a way that matters since `seen`."""
    now = CAPSULES.get(tx, seen.id)
    same = ("stage", "branch", "head_commit", "allowed_paths", "reviewer", "blocked_by")
    return now if all(getattr(now, name) == getattr(seen, name) for name in same) else None


def move(
    tx: Transaction, capsule: Capsule, stage: Stage | None, by: str, **more: object
) -> Capsule:
    return capsules.update(tx, capsule, structs.replace(capsule, stage=stage, **more), by)


def ask_for_review(
    tx: Transaction, capsule: Capsule, commit: str, after: list[str], text: str, in_team: InTeam
) -> None:
    blocked_by = list(dict.fromkeys([*capsule.blocked_by, *after]))
    move(tx, capsule, "review", SYSTEM, head_commit=commit, blocked_by=blocked_by, feedback=None)
    _set_task(tx, capsule, "review", in_team)
    assignments.notify(tx, capsule.reviewer, "review_requested", text, in_team)


def send_back(
    tx: Transaction, capsule: Capsule, reason: str, why: str, by: str, in_team: InTeam
) -> Capsule:
    forgotten = {"head_commit": None, "approved_by": None}
    capsule = move(tx, capsule, "draft", by, status="open", feedback=why, **forgotten)
    tx.record("capsule.returned", capsule.owner_agent, capsule=capsule.id, reason=reason, by=by)
    _set_task(tx, capsule, "in_progress", in_team)
    name = capsule.short_id
    text = (
        f"Capsule {name} is sent back. Mend it, commit, and run `bantou capsule submit {name}`."
        f"\n{why}"
    )
    assignments.notify(tx, capsule.owner_agent, "capsule_returned", text, in_team)
    return capsule


def land(tx: Transaction, capsule: Capsule, commit: str, in_team: InTeam) -> None:
    capsule = move(tx, capsule, "landed", SYSTEM, status="merged", landed_commit=commit)
    set_tip(tx, commit)
    tx.record("capsule.landed", capsule.owner_agent, capsule=capsule.id, commit=commit)
    task = _task_of(tx, capsule)
    if task and not checks.unlanded(tx, task):
        result = task.result or f"Landed as {commit[:12]}"
        done = checks.gated(task, structs.replace(task, status="done", result=result))
        assignments.update(tx, task, done, SYSTEM, SYSTEM, in_team)
    text = f"Capsule {capsule.short_id} has landed as {commit[:12]}: {capsule.goal}"
    waiting = task.created_by if task else capsule.owner_agent
    assignments.notify(tx, waiting, "capsule_landed", text, in_team)


def _task_of(tx: Transaction, capsule: Capsule) -> Task | None:
    task = TASKS.find(tx, capsule.task_id) if capsule.task_id else None
    return task if task and task.status in ACTIVE else None


def _set_task(tx: Transaction, capsule: Capsule, status: str, in_team: InTeam) -> None:
    if task := _task_of(tx, capsule):
        changed = checks.gated(task, structs.replace(task, status=status))
        assignments.update(tx, task, changed, SYSTEM, SYSTEM, in_team)
