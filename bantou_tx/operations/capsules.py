"""capsule.*"""

import heapq
from typing import Annotated, Any

from msgspec import Meta, structs

from bantou_tx.agents import directory, subjects
from bantou_tx.agents.directory import in_team
from bantou_tx.board import capsules, queue, tasks
from bantou_tx.board.capsules import ACTIVE, CAPSULES, Capsule, Status
from bantou_tx.board.initiatives import INITIATIVES
from bantou_tx.board.queue import Policy
from bantou_tx.board.records import ScopeType, edited
from bantou_tx.board.tasks import TASKS
from bantou_tx.errors import Invalid
from bantou_tx.mail.mailbox import HUMAN
from bantou_tx.operations import reviews
from bantou_tx.operations.board_params import (
    INITIATIVE,
    MOST_PER_LIST,
    SCOPE_TYPE,
    STATUS_FILTER,
    SUBSYSTEM,
    ById,
    Id,
    Name,
    Names,
    Signature,
    Unchanged,
    Word,
    signed,
)
from bantou_tx.operations.declare import ANYONE, OPERATOR, Caller, Params, Result, Text, operation
from bantou_tx.operations.paging import Limit, Page, Paged
from bantou_tx.operations.work import see_what_has_landed
from bantou_tx.store import Transaction

# wanman's clients rely on this default.
REVIEWER = "cto"
REQUIRED = {
    "goal": "goal",
    "owner_agent": "ownerAgent",
    "branch": "branch",
    "base_commit": "baseCommit",
    "allowed_paths": "allowedPaths",
    "acceptance": "acceptance",
}
"""What must be given without `gitRoot`, with its name on the wire."""

Paths = Annotated[list[Name], Meta(min_length=1, max_length=MOST_PER_LIST)]

GOAL = Meta(description="What the change achieves.")
OWNER = Meta(description="The agent that makes it.")
BRANCH = Meta(description="The branch that holds it.")
BASE = Meta(description="The commit that the branch starts from.")
PATHS = Meta(description="The files that it may touch, which no active capsule may share.")
ACCEPTANCE = Meta(description="How to tell that it is finished.")


class CapsuleFields(Params, kw_only=True):
    reviewer: Annotated[
        Word | None,
        Meta(description="Who reviews it. Default: the team's reviewer."),
    ] = None
    task_id: Annotated[Word | None, Meta(description="The task that it carries out.")] = None
    initiative_id: Annotated[Word | None, INITIATIVE] = None
    subsystem: Annotated[Word | None, SUBSYSTEM] = None
    scope_type: Annotated[ScopeType | Unchanged, SCOPE_TYPE] = None
    blocked_by: Annotated[Names | None, Meta(description="Capsules to merge first.")] = None
    supersedes: Annotated[Word | None, Meta(description="The capsule that it replaces.")] = None
    agent: Signature = None

    def applied_to(self, tx: Transaction, capsule: Capsule) -> Capsule:
        return edited(
            capsule,
            reviewer=self.reviewer,
            task_id=TASKS.refer(tx, self.task_id, "taskId"),
            initiative_id=INITIATIVES.refer(tx, self.initiative_id, "initiativeId"),
            subsystem=self.subsystem,
            scope_type=self.scope_type,
            blocked_by=self.blocked_by and CAPSULES.refer_all(tx, self.blocked_by, "blockedBy"),
            supersedes=CAPSULES.refer(tx, self.supersedes, "supersedes"),
        )


class CreateCapsule(CapsuleFields):
    goal: Annotated[Text | None, GOAL] = None
    owner_agent: Annotated[Name | None, OWNER] = None
    branch: Annotated[Name | None, BRANCH] = None
    base_commit: Annotated[Name | None, BASE] = None
    allowed_paths: Annotated[Paths | None, PATHS] = None
    acceptance: Annotated[Text | None, ACCEPTANCE] = None


class UpdateCapsule(CapsuleFields):
    id: Id
    status: Annotated[Status | Unchanged, Meta(description="The new status.")] = None
    goal: Annotated[str | None, GOAL] = None
    owner_agent: Annotated[Word | None, OWNER] = None
    branch: Annotated[Word | None, BRANCH] = None
    base_commit: Annotated[Word | None, BASE] = None
    allowed_paths: Annotated[Paths | None, PATHS] = None
    acceptance: Annotated[str | None, ACCEPTANCE] = None


class ListCapsules(Page):
    status: Annotated[Status | None, STATUS_FILTER] = None
    owner_agent: Annotated[Word | None, Meta(description="Only this owner's.")] = None
    reviewer: Annotated[Word | None, Meta(description="Only this reviewer's.")] = None
    initiative_id: Annotated[Word | None, Meta(description="Only this initiative's.")] = None


class MyCapsules(Page):
    status: Annotated[Status | None, Meta(description="Default: open or in_review.")] = None
    agent: Signature = None


class Neighbour(Result):
    capsule_id: str
    level: str
    reason: str


class Created(Capsule, frozen=True, kw_only=True):
    conflicts: list[Neighbour]


class Capsules(Paged):
    capsules: list[Capsule]


@operation("capsule.create", callers=ANYONE)
def create_capsule(tx: Transaction, caller: Caller, params: CreateCapsule) -> Created:
    """Propose a change, and reserve its files. With `gitRoot`, what is left out is filled in."""
    by, policy = caller.signed(params.agent or HUMAN), queue.policy(tx)
    blank = _filled_in(tx, policy, by, params) if policy else _as_given(tx, params)
    capsule = capsules.create(tx, params.applied_to(tx, blank), by)
    conflicts = [
        Neighbour(other, "weak_conflict", "it is in the same subsystem or directory")
        for other in capsules.neighbours(tx, capsule)
    ]
    return Created(**structs.asdict(capsule), conflicts=conflicts)


def _as_given(tx: Transaction, params: CreateCapsule) -> Capsule:
    given = {name: _required(name, getattr(params, name)) for name in REQUIRED}
    return Capsule(
        **CAPSULES.first_version(tx), **given, status="open", reviewer=REVIEWER, blocked_by=[]
    )


def _filled_in(tx: Transaction, policy: Policy, by: str, params: CreateCapsule) -> Capsule:
    subject = subjects.of_turn(tx, directory.running_turn(tx, by))
    is_own_task = subjects.is_task(subject) and params.owner_agent in (None, by)
    named = TASKS.refer(tx, params.task_id, "taskId") or (subject if is_own_task else None)
    task = TASKS.get(tx, named) if named else None
    owner = params.owner_agent or (task and task.assignee) or (by if in_team(tx, by) else None)
    own_branch, branch = policy.prefix + _required("owner_agent", owner), params.branch
    # In a task's turn, "my branch" can only mean the task's.
    if branch is None or (branch == own_branch and is_own_task and subject == named):
        holder = subjects.holding(tx, str(owner), task)
        branch = queue.task_branch(policy.prefix, holder) if holder else own_branch
    if (
        task
        and owner == task.assignee
        and (branch == own_branch or not subjects.holding(tx, str(owner), task))
    ):
        tasks.begin_in_place(tx, task.id, str(owner))
    goal = _required("goal", params.goal or (task and task.title))
    capsule = reviews.draft(tx, policy, str(owner), branch, task, goal)
    return _with_paths(
        edited(capsule, base_commit=params.base_commit, acceptance=params.acceptance),
        params.allowed_paths,
    )


def _required(field: str, value: Any) -> Any:
    if not value:
        raise Invalid(f'"{REQUIRED[field]}" is missing')
    return value


def _with_paths(capsule: Capsule, given: list[str] | None) -> Capsule:
    return structs.replace(capsule, allowed_paths=given, paths_from=None) if given else capsule


@operation("capsule.get", callers=ANYONE, reads=True, first=see_what_has_landed)
def get_capsule(tx: Transaction, caller: Caller, params: ById) -> Capsule:
    """Read one capsule."""
    return CAPSULES.require(tx, params.id)


@operation("capsule.list", callers=ANYONE, reads=True, first=see_what_has_landed)
def list_capsules(tx: Transaction, caller: Caller, params: ListCapsules) -> Capsules:
    """List capsules, the oldest first."""
    filters = {
        "status": params.status,
        "owner_agent": params.owner_agent,
        "reviewer": params.reviewer,
        "initiative_id": INITIATIVES.completed(tx, params.initiative_id),
    }
    found, cursor = params.cut(CAPSULES.page(tx, filters, params.after, params.count))
    return Capsules(capsules=found, next_cursor=cursor)


class ListLatest(Params):
    status: Annotated[Status | None, STATUS_FILTER] = None
    limit: Limit = 100


class Latest(Result):
    capsules: list[Capsule]
    has_more: bool


@operation("capsule.latest", callers=OPERATOR, reads=True, first=see_what_has_landed)
def latest_capsules(tx: Transaction, caller: Caller, params: ListLatest) -> Latest:
    """The capsules that wait for your review, and then the others, the newest first."""
    yours = queue.for_the_operator(tx)[::-1] if params.status in (None, "in_review") else []
    where, args = ("status = ?", [params.status]) if params.status else ("TRUE", [])
    newest = CAPSULES.select(tx, f"{where} ORDER BY seq DESC LIMIT ?", *args, params.limit + 1)
    found = list({capsule.id: capsule for capsule in (*yours, *newest)}.values())
    return Latest(capsules=found[: params.limit], has_more=len(found) > params.limit)


@operation("capsule.mine", callers=ANYONE, reads=True, first=see_what_has_landed)
def my_capsules(tx: Transaction, caller: Caller, params: MyCapsules) -> Capsules:
    """List the capsules that you own, the oldest first."""
    owner = signed(caller, params.agent)
    pages = (
        CAPSULES.page(tx, {"owner_agent": owner, "status": status}, params.after, params.count)
        for status in ([params.status] if params.status else ACTIVE)
    )
    found, cursor = params.cut(heapq.merge(*pages, key=lambda pair: pair[0]))
    return Capsules(capsules=found, next_cursor=cursor)


@operation("capsule.update", callers=ANYONE)
def update_capsule(tx: Transaction, caller: Caller, params: UpdateCapsule) -> Capsule:
    """Change a capsule. The status `in_review` submits it. What is not given stays as it is."""
    old = CAPSULES.require(tx, params.id)
    new = edited(
        _with_paths(params.applied_to(tx, old), params.allowed_paths),
        status=params.status,
        goal=params.goal,
        owner_agent=params.owner_agent,
        branch=params.branch,
        base_commit=params.base_commit,
        acceptance=params.acceptance,
    )
    by = caller.signed(params.agent or HUMAN)
    if policy := queue.policy(tx):
        return reviews.update(tx, policy, old, new, by)
    return capsules.update(tx, old, new, by)
