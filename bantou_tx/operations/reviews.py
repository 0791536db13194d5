"""Who may do what to a capsule in the merge queue."""

from typing import Annotated, Literal

from msgspec import Meta, structs

from bantou_tx.agents import directory, subjects
from bantou_tx.agents.directory import in_team
from bantou_tx.board import capsules, queue, returns
from bantou_tx.board.capsules import CAPSULES, Capsule, Stage
from bantou_tx.board.queue import Policy
from bantou_tx.board.records import differences
from bantou_tx.board.tasks import TASKS, Task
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
USUAL_REVIEWERS = ("cto", "reviewer")
"""wanman's, and the starter team's."""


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
    if params.verdict == "approve" and (head := _second_thought(tx, capsule, by, params.commit)):
        return queue.approve(tx, capsule, head, by, in_team)
    _require_reviewer(tx, capsule, by)
    if not (capsule.head_commit or "").startswith(params.commit):
        raise Conflict(f"{_named(capsule)} is now at {capsule.head_commit}: review that commit")
    if params.verdict == "approve":
        return queue.move(tx, capsule, "approved", by, approved_by=by)
    if not params.comment.strip():
        raise Invalid('"comment" is missing: it must tell the owner what to mend')
    return queue.send_back(tx, capsule, "review", f"{by} says: {params.comment}", by, in_team)


def _second_thought(tx: Transaction, capsule: Capsule, by: str, commit: str) -> str | None:
    """The commit to land after all, of a capsule that was dropped or sent back."""
    is_operator = not in_team(tx, by)
    if capsule.stage == "dropped":
        is_meant = (capsule.head_commit or "").startswith(commit)
        return capsule.head_commit if is_operator and is_meant else None
    last = returns.last_judged(tx, returns.work_of(capsule))
    if not (capsule.stage == "draft" and commit and last and last.capsule == capsule.id):
        return None
    may = is_operator or (by == capsule.reviewer and last.reason == "review")
    return last.head if may and str(last.head).startswith(commit) else None


def draft(
    tx: Transaction, policy: Policy, owner: str, branch: str, task: Task | None, goal: str
) -> Capsule:
    """A new capsule, with all that the daemon can fill in."""
    capsule = Capsule(
        **CAPSULES.first_version(tx),
        status="open",
        goal=goal,
        owner_agent=owner,
        branch=branch,
        base_commit=queue.tip(tx) or "HEAD",
        allowed_paths=[],
        paths_from="diff",
        acceptance=(task and task.description) or goal,
        reviewer=HUMAN,
        blocked_by=[],
        stage=first_stage(tx, policy, branch),
    )
    if task:
        of_task = {
            name: getattr(task, name) for name in ("initiative_id", "subsystem", "scope_type")
        }
        capsule = structs.replace(capsule, task_id=task.id, **of_task)
    return structs.replace(capsule, reviewer=default_reviewer(tx, policy, capsule))


def default_reviewer(tx: Transaction, policy: Policy, capsule: Capsule) -> str:
    names = filter(None, (policy.reviewer, *USUAL_REVIEWERS))
    return next((name for name in names if can_review(tx, policy, capsule, name)), HUMAN)


def can_review(tx: Transaction, policy: Policy, capsule: Capsule, name: str) -> bool:
    authors = {capsule.owner_agent, *_workers_on(tx, policy, capsule.branch)}
    is_author = _template(tx, name) in {_template(tx, author) for author in authors}
    return name == HUMAN or (in_team(tx, name) and not is_author)


def first_stage(tx: Transaction, policy: Policy, branch: str) -> Stage:
    """An agent's or a task's branch is there once it is used. Of others, only git can tell."""
    is_tasks = branch.startswith(queue.task_branch(policy.prefix, ""))
    return "draft" if is_tasks or _workers_on(tx, policy, branch) else "new"


def update(tx: Transaction, policy: Policy, old: Capsule, new: Capsule, by: str) -> Capsule:
    """An update, while a daemon lands capsules."""
    if new == old:
        return old
    is_agent = in_team(tx, by)
    touches_review = bool(REVIEWED.intersection(differences(old, new)))
    if old.stage in ("landing", "landed", "dropped") and (
        touches_review or new.status != old.status
    ):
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
    if not can_review(tx, policy, capsule, capsule.reviewer):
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
    seen = subjects.of_turn(tx, tx.turn)
    if capsule.id in seen and seen != queue.review_of(capsule):
        raise Conflict(f"{_named(capsule)} has a newer commit: end your turn, and you get that one")


def _workers_on(tx: Transaction, policy: Policy, branch: str) -> list[str]:
    of_task = branch.removeprefix(queue.task_branch(policy.prefix, ""))
    if of_task != branch and (task := TASKS.find(tx, of_task)):
        return subjects.workers_on(tx, task.id)
    name = branch.removeprefix(policy.prefix)
    return [name] if name != branch and in_team(tx, name) else []


def _template(tx: Transaction, name: str) -> str:
    entry = directory.get(tx, name)
    return (entry and entry.template) or name


def _named(capsule: Capsule) -> str:
    return f"Capsule {capsule.short_id}"
