"""Handing work in, and what else must be asked of git before the board is read or changed."""

from typing import Annotated, NamedTuple

from msgspec import Meta, structs

from bantou_tx.agents import directory, subjects, turns
from bantou_tx.agents.directory import in_team
from bantou_tx.board import capsules, checks, paths, queue, tasks
from bantou_tx.board.capsules import ACTIVE, CAPSULES, Capsule
from bantou_tx.board.records import edited
from bantou_tx.board.tasks import TASKS, Task
from bantou_tx.errors import Conflict, Forbidden, Invalid
from bantou_tx.git.repository import Repository
from bantou_tx.mail.mailbox import HUMAN
from bantou_tx.operations import reviews
from bantou_tx.operations.board_params import Signature, Word
from bantou_tx.operations.declare import ANYONE, Caller, Params, operation
from bantou_tx.store import Store, Transaction
from bantou_tx.work import copies, own_change, submissions
from bantou_tx.work.base import Base
from bantou_tx.work.workplaces import Workplaces
from bantou_tx.workspace.progress import uncommitted


async def see_what_has_landed(base: Base, caller: Caller, params: Params) -> None:
    """So that nothing is called landed that the user has dropped a moment ago."""
    await base.refresh()


class Submit(Params):
    task: Annotated[Word | None, Meta(description="Default: the task that your turn is about.")] = (
        None
    )
    goal: Annotated[
        str | None,
        Meta(description="What it achieves. Default: the task's title, or the commit's."),
    ] = None
    reviewer: Annotated[Word | None, Meta(description="Default: the team's reviewer.")] = None
    agent: Signature = None


class _Work(NamedTuple):
    owner: str
    subject: str
    task: Task | None


@operation("capsule.submit", callers=ANYONE)
async def submit(store: Store, workplaces: Workplaces, caller: Caller, params: Submit) -> Capsule:
    """Hand in what you have committed, to be reviewed, checked and merged. Then end your turn."""
    by, base = caller.signed(params.agent or HUMAN), workplaces.base
    work = await store.read(_work_of, by, params.task)
    here = workplaces.existing(work.owner, work.subject)
    if not (here and (tip := await base.current()) and (head := await here.head())):
        raise Conflict(f"there is nothing to submit: {work.owner} has no worktree for it here")
    if dirty := await uncommitted(here):
        raise Conflict(
            f"Not submitted, since these are not committed: {paths.listed(list(dirty))}. Commit"
            " what belongs to the change, and remove the rest or add it to .gitignore."
            " Then submit again"
        )
    if not (branch := await here.current_branch()):
        own = workplaces.branch_of(work.owner, work.subject)
        way_back = await _way_back(here, own, head, tip)
        raise Conflict(f"Not submitted, since you are not on your branch: run `{way_back}`")
    change = await own_change.of(store, base.git, head, tip)
    if not change.paths:
        finish = (
            f'. If it needs none, run `bantou task done {work.task.short_id} "why"`'
            if work.task
            else ""
        )
        raise Conflict(f"{branch} has no committed change that {base.branch} lacks{finish}")
    if change.conflicts:
        raise Conflict(
            f"Not submitted. {await submissions.conflict(base.git, change, base.branch)}"
        )
    if why := await copies.objection(store, base.git, head, change):
        raise Conflict(f"Not submitted. {why}")
    title = await here.ask("log", "-1", "--format=%s")
    open_one = await store.read(_open_capsule, work, branch)
    key = work.task.id if work.task else open_one.id if open_one else ""
    last, still_stands = await submissions.judged_before(store, base.git, key, head, change.onto)
    if last and still_stands and not (open_one and open_one.status == "in_review"):
        raise Conflict(f"Not submitted. {submissions.unchanged(last)}")
    return await store.write(_hand_in, by, work, branch, head, change.paths, title, params)


async def _way_back(git: Repository, branch: str, head: str, base: str) -> str:
    """A command that leaves no commit behind, of the branch's or of those made since."""
    tip = await git.tip_of(branch)
    if not tip or await git.contains(head, tip):
        return f"git switch -C {branch}"
    has_nothing = await git.contains(tip, head) or await git.contains(base, head)
    return f"git switch {branch}" + ("" if has_nothing else f" && git merge {head[:12]}")


def _work_of(tx: Transaction, by: str, named: str | None) -> _Work:
    if queue.policy(tx) is None:
        raise Conflict("nothing can be submitted, since the daemon has no gitRoot")
    subject = subjects.of_turn(tx, directory.running_turn(tx, by))
    if subjects.is_review(subject):
        raise Conflict("a review submits nothing: approve the capsule, or reject it")
    if not (named or in_team(tx, by)):
        raise Invalid('"task" is missing: only an agent in a turn can leave it out')
    meant = named or subject or _begun_in_place(tx, by)
    task = TASKS.require(tx, meant) if meant else None
    if task is None:
        return _Work(by, subjects.OWN, None)
    if in_team(tx, by) and task.assignee != by:
        raise Forbidden(f'Task {task.short_id} is submitted by its assignee, "{task.assignee}"')
    if task.status not in tasks.ACTIVE:
        raise Conflict(
            f"Task {task.short_id} is {task.status}, so no more work on it is wanted: end your"
            f" turn. If you think that is wrong, tell {task.created_by}"
        )
    owner = task.assignee or by
    holder = subjects.holding(tx, owner, task)
    if not (named or holder == subject):
        # Its task has a worktree of its own, so what is in this one belongs to no task.
        return _Work(by, subjects.OWN, None)
    return _Work(owner, holder, task)


def _begun_in_place(tx: Transaction, agent: str) -> str | None:
    """The task that a turn in the agent's own worktree is most likely about."""
    mail = turns.delivered(tx, directory.running_turn(tx, agent) or 0)
    named = set(filter(None, map(tasks.named_in, mail)))
    return named.pop() if len(named) == 1 else tasks.current(tx, agent)


def _open_capsule(tx: Transaction, work: _Work, branch: str) -> Capsule | None:
    where = "owner_agent = ? AND status IN (?, ?) AND branch = ? AND task_id IS NULL"
    found = (
        checks.capsules_of(tx, work.task)
        if work.task
        else CAPSULES.select(tx, where, work.owner, *ACTIVE, branch)
    )
    return next((each for each in reversed(found) if each.status in ACTIVE), None)


def _hand_in(
    tx: Transaction,
    by: str,
    work: _Work,
    branch: str,
    head: str,
    changed: list[str],
    title: str,
    params: Submit,
) -> Capsule:
    tx.turn, policy, task = directory.running_turn(tx, by), queue.policy(tx), work.task
    assert policy
    if (old := _open_capsule(tx, work, branch)) is None:
        blank = reviews.draft(
            tx, policy, work.owner, branch, task, params.goal or (task.title if task else title)
        )
        old = capsules.create(tx, blank, by)
    if old.stage == "landing":
        raise Conflict(f"Capsule {old.short_id} is landing right now: submit again in a moment")
    new = edited(
        old, goal=params.goal, reviewer=params.reviewer, owner_agent=work.owner, branch=branch
    )
    if (new, head) == (old, old.head_commit):
        return old
    if not (params.reviewer or reviews.can_review(tx, policy, new, new.reviewer)):
        new = structs.replace(new, reviewer=reviews.default_reviewer(tx, policy, new))
    reviews.require_fit_to_submit(tx, policy, new, by)
    allowed = changed[:1000] if new.paths_from else new.allowed_paths
    new = structs.replace(new, allowed_paths=allowed, head_commit=None, approved_by=None)
    if task and not work.subject:
        tasks.begin_in_place(tx, task.id, work.owner)
    # The time makes it a new version, so that a look at its earlier commit is void.
    new = structs.replace(new, status="in_review", stage="submitted", updated_at=0)
    return capsules.update(tx, old, new, by)
