"""Who may do what to a capsule in the merge queue."""

from typing import Annotated, Literal

from msgspec import Meta, structs

from bantou_tx.agents import directory
from bantou_tx.agents.directory import in_team
from bantou_tx.board import capsules, queue
from bantou_tx.board.capsules import CAPSULES, Capsule, Stage
from bantou_tx.board.queue import Policy
from bantou_tx.board.records import differences
from bantou_tx.errors import Conflict, Forbidden, Invalid
from bantou_tx.mail.mailbox import HUMAN
from bantou_tx.operations.board_params import ById, Signature, Word
from bantou_tx.operations.declare import ANYONE, Caller, operation
from bantou_tx.store import Transaction

REVIEWED = {
    *("goal", "acceptance", "owner_agent", "reviewer", "branch"),
    *("allowed_paths", "blocked_by", "task_id"),
}
"""What a review is about, and what therefore stays as it was submitted."""


class Review(ById):
    verdict: Annotated[Literal["approve", "reject"], Meta(description="Land it, or send it back.")]
    comment: Annotated[
        str, Meta(max_length=65536, description="What the owner must mend, for a rejection.")
    ] = ""
    commit: Annotated[Word, Meta(description="Refuse unless this is the commit in review.")] = ""
    agent: Signature = None


@operation("capsule.review", callers=ANYONE)
def review_capsule(tx: Transaction, caller: Caller, params: Review) -> Capsule:
    """Approve a capsule that you review, so that it lands, or send it back to its owner."""
    capsule, by = CAPSULES.require(tx, params.id), caller.signed(params.agent or HUMAN)
    _require_reviewer(tx, capsule, by)
    if not (capsule.head_commit or "").startswith(params.commit):
        raise Conflict(f"{_named(capsule)} is now at {capsule.head_commit}: review that commit")
    if params.verdict == "approve":
        return queue.move(tx, capsule, "approved", by, approved_by=by)
    if not params.comment.strip():
        raise Invalid('"comment" is missing: it must tell the owner what to mend')
    return queue.send_back(tx, capsule, "review", f"{by} says: {params.comment}", by, in_team)


def first_stage(tx: Transaction, policy: Policy, branch: str) -> Stage:
    """An agent's branch is in gitRoot as soon as it runs. Of any other, only git can tell."""
    return "draft" if _worker_on(tx, policy, branch) else "new"


def update(tx: Transaction, policy: Policy, old: Capsule, new: Capsule, by: str) -> Capsule:
    """An update, while a daemon lands capsules."""
    if new == old:
        return old
    is_agent = in_team(tx, by)
    touches_review = bool(REVIEWED.intersection(differences(old, new)))
    if old.stage in ("landing", "landed") and (touches_review or new.status != old.status):
        raise Conflict(f"{_named(old)} is {old.stage}: a further change needs a new capsule")
    if old.stage and old.status == "in_review" and is_agent and new.status != "abandoned":
        return _update_in_review(tx, old, new, by, touches_review)
    stage = old.stage
    if new.branch != old.branch or (old.status != new.status and old.status == "abandoned"):
        stage = first_stage(tx, policy, new.branch)
    if new.status == "merged" and stage and is_agent:
        raise Forbidden(
            f"{_named(old)} is merged by the queue, once it is submitted and approved:"
            f" `bantou capsule submit {old.short_id}`"
        )
    if new.status == "in_review" and (old.status != "in_review" or touches_review):
        if stage not in (None, "new"):
            require_fit_to_submit(tx, policy, new, by)
        # Its branch may have been made since it was looked for.
        stage = "submitted"
    elif new.status != old.status:
        stage = "draft" if stage and new.status == "open" else None
    if stage != old.stage or touches_review:
        new = structs.replace(new, stage=stage, head_commit=None, approved_by=None)
    return capsules.update(tx, old, new, by)


def _update_in_review(
    tx: Transaction, old: Capsule, new: Capsule, by: str, touches_review: bool
) -> Capsule:
    if touches_review:
        raise Conflict(
            f"{_named(old)} stays as it was submitted. Change it once it is sent back,"
            " or abandon it and make another"
        )
    if new.status == old.status:
        return capsules.update(tx, old, new, by)
    # This is how a reviewer of wanman's gives a verdict.
    _require_reviewer(tx, old, by)
    if new.status == "merged":
        return queue.move(tx, old, "approved", by, approved_by=by)
    return queue.send_back(tx, old, "review", f"{by} has reopened it.", by, in_team)


def require_fit_to_submit(tx: Transaction, policy: Policy, capsule: Capsule, by: str) -> None:
    if by != capsule.owner_agent and in_team(tx, by):
        raise Forbidden(f'{_named(capsule)} is submitted by its owner, "{capsule.owner_agent}"')
    if capsule.reviewer != HUMAN and not in_team(tx, capsule.reviewer):
        raise Invalid(f'"reviewer": {directory.unknown(tx, capsule.reviewer)}')
    authors = {capsule.owner_agent, _worker_on(tx, policy, capsule.branch) or capsule.owner_agent}
    if _template(tx, capsule.reviewer) in {_template(tx, author) for author in authors}:
        raise Invalid(
            f'"reviewer": "{capsule.reviewer}" cannot review its own work, or its clone\'s;'
            f" name another agent, or {HUMAN}"
        )


def _require_reviewer(tx: Transaction, capsule: Capsule, by: str) -> None:
    if by != capsule.reviewer and in_team(tx, by):
        raise Forbidden(f'{_named(capsule)} is reviewed by "{capsule.reviewer}", not by "{by}"')
    if capsule.stage != "review":
        stage = capsule.stage or "only a record, since no gitRoot has its branch"
        raise Conflict(f"{_named(capsule)} does not wait for a review: it is {stage}")


def _worker_on(tx: Transaction, policy: Policy, branch: str) -> str | None:
    name = branch.removeprefix(policy.prefix)
    return name if name != branch and in_team(tx, name) else None


def _template(tx: Transaction, name: str) -> str:
    entry = directory.get(tx, name)
    return (entry and entry.template) or name


def _named(capsule: Capsule) -> str:
    return f"Capsule {capsule.short_id}"
