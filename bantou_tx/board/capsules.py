"""Proposed changes of about one pull request. No new one shares a path with an active one."""

import posixpath
from typing import Literal

from msgspec import structs

from bantou_tx.board import dependencies, reservations, steps, tasks
from bantou_tx.board.records import Record, ScopeType, Table, edited, short, transition
from bantou_tx.board.reservations import Key
from bantou_tx.errors import Invalid
from bantou_tx.mail import mailbox
from bantou_tx.store import Transaction

Status = Literal["open", "in_review", "merged", "abandoned"]
Stage = Literal[
    "new", "draft", "submitted", "review", "approved", "landing", "proposed", "landed", "dropped"
]

ACTIVE = ("open", "in_review")


class Capsule(Record, frozen=True):
    goal: str
    owner_agent: str
    branch: str
    base_commit: str
    allowed_paths: list[str]
    acceptance: str
    reviewer: str
    blocked_by: list[str]
    initiative_id: str | None = None
    task_id: str | None = None
    subsystem: str | None = None
    scope_type: ScopeType | None = None
    supersedes: str | None = None
    stage: Stage | None = None
    """Where it stands in the merge queue. One with no stage is only a record."""
    head_commit: str | None = None
    """The commit that was submitted. That one is reviewed and lands, wherever the branch goes."""
    approved_by: str | None = None
    landed_commit: str | None = None
    feedback: str | None = None
    """Why it was last sent back."""
    paths_from: Literal["diff"] | None = None
    """Set if nobody gave `allowedPaths`. They then list what it changes, and reserve nothing."""
    landed_change: str | None = None
    """A commit whose diff is what landed, if that is not `landedCommit`."""
    pull_request: str | None = None

    @property
    def pinned_base(self) -> str | None:
        """Submitting pins it. Before that, or in an earlier release, it may be any text."""
        base, head = self.base_commit, self.head_commit or ""
        return base if len(base) == len(head) and base.isalnum() and base != head else None


CAPSULES = Table("capsules", "capsule", Capsule, key="seq")


def create(tx: Transaction, capsule: Capsule, by: str) -> Capsule:
    _require_free(tx, capsule)
    add(tx, capsule, by)
    _mark_task(tx, capsule, by)
    return capsule


def add(tx: Transaction, capsule: Capsule, by: str) -> None:
    dependencies.relink(tx, capsule.id, [], capsule.blocked_by)
    reservations.move(tx, capsule.id, set(), _reserved(capsule))
    CAPSULES.insert(tx, capsule)
    tx.record(
        "capsule.created", capsule.owner_agent, capsule=capsule.id, status=capsule.status, by=by
    )


def update(tx: Transaction, old: Capsule, new: Capsule, by: str) -> Capsule:
    if new == old:
        return old
    if _reserved(new) - _reserved(old):
        _require_free(tx, new)
    dependencies.relink(tx, old.id, old.blocked_by, new.blocked_by)
    reservations.move(tx, old.id, _reserved(old), _reserved(new))
    tx.record("capsule.updated", new.owner_agent, capsule=old.id, by=by, **transition(old, new))
    _add_step(tx, old, new, by)
    _mark_task(tx, new, by)
    if old.stage == "review" != new.stage and old.reviewer == mailbox.HUMAN:
        _withdraw_request(tx, old)
    return CAPSULES.update(tx, old, new)


def _add_step(tx: Transaction, old: Capsule, new: Capsule, by: str) -> None:
    """`queue.send_back` adds the step of a return, since it knows the reason."""
    kind: steps.Kind
    # A capsule that goes back to an earlier stage for another try has not moved on.
    if new.stage == "submitted" and old.stage not in ("submitted", "review"):
        kind = "submitted"
    elif new.stage == "approved" and old.stage not in ("approved", "landing", "proposed"):
        kind, by = "approved", new.approved_by or by
    elif new.stage != old.stage and new.stage in ("proposed", "landed", "dropped"):
        kind = new.stage
    elif new.status == "abandoned" != old.status:
        kind = "abandoned"
    else:
        return
    commit = new.landed_commit if kind == "landed" else new.head_commit
    steps.add(tx, new.task_id, kind, by=by, capsule=new.id, commit=commit)


def withdraw_those_of(tx: Transaction, task: str, by: str) -> None:
    """The work of a task that is given up does not land. It stays on its branch."""
    for each in CAPSULES.select(tx, "task_id = ?", task):
        if each.stage not in (None, "landing") and each.status in ACTIVE:
            unpinned = {"stage": None, "head_commit": None, "approved_by": None}
            update(tx, each, structs.replace(each, status="abandoned", **unpinned), by)


def neighbours(tx: Transaction, capsule: Capsule) -> list[str]:
    """Other active capsules in the same subsystem or directory, which may come to clash with it."""
    keys = [key for key in _reserved(capsule) if key[0] != "capsule path"]
    return reservations.holders(tx, {capsule.id}, keys)


def _withdraw_request(tx: Transaction, capsule: Capsule) -> None:
    """Clears the review request from the operator's inbox, where no turn would settle it."""
    inbox, name = mailbox.peek(tx, mailbox.HUMAN, 1000), f"capsule {capsule.short_id} of"
    asked = [each for each in inbox if each.kind == "review_requested" and name in each.body]
    mailbox.move(tx, asked, "settled")


def _require_free(tx: Transaction, capsule: Capsule) -> None:
    keys = [key for key in _reserved(capsule) if key[0] == "capsule path"]
    if others := reservations.holders(tx, {capsule.id}, keys):
        raise Invalid(
            f"Capsule conflicts with active capsule(s): {short(others)}."
            " Leave out the paths that they have, or wait until they are merged"
        )


def _reserved(capsule: Capsule) -> set[Key]:
    if capsule.status not in ACTIVE:
        return set()
    keys: set[Key] = {("capsule subsystem", capsule.subsystem or "")}
    for path in map(posixpath.normpath, () if capsule.paths_from else capsule.allowed_paths):
        keys |= {("capsule path", path), ("capsule directory", posixpath.dirname(path).strip("/"))}
    return {(kind, name) for kind, name in keys if name}


def _mark_task(tx: Transaction, capsule: Capsule, by: str) -> None:
    if capsule.task_id and (task := tasks.TASKS.find(tx, capsule.task_id)):
        marked = edited(
            task,
            capsule_id=capsule.id,
            initiative_id=capsule.initiative_id,
            subsystem=capsule.subsystem,
            scope_type=capsule.scope_type,
            pull_request=capsule.pull_request,
        )
        tasks.save(tx, task, marked, by)
