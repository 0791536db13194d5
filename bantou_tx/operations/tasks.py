"""task.*"""

from typing import Annotated

from msgspec import Meta, field, structs

from bantou_tx.agents import directory, prompts, subjects, turns
from bantou_tx.agents.directory import in_team
from bantou_tx.board import assignments, checks, queue, tasks
from bantou_tx.board.capsules import CAPSULES
from bantou_tx.board.initiatives import INITIATIVES
from bantou_tx.board.records import ScopeType, edited
from bantou_tx.board.scopes import Scope
from bantou_tx.board.tasks import TASKS, Status, Task
from bantou_tx.config.kinds import Argument
from bantou_tx.errors import Conflict, Forbidden
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.operations.board_params import (
    INITIATIVE,
    PRIORITY,
    SCOPE_TYPE,
    STATUS_FILTER,
    SUBSYSTEM,
    ById,
    Id,
    Names,
    NewTitle,
    Number,
    Priority,
    Signature,
    Title,
    Unchanged,
    Word,
    require_words,
    signed,
)
from bantou_tx.operations.declare import ANYONE, Caller, Params, operation
from bantou_tx.operations.paging import Page, Paged
from bantou_tx.operations.work import see_what_has_landed
from bantou_tx.store import Store, Transaction
from bantou_tx.work.workplaces import Workplaces


class GivenScope(Params):
    paths: Annotated[Names | None, Meta(description="Files.")] = None
    patterns: Annotated[Names | None, Meta(description="Whole directories, as src/api/**.")] = None

    def as_scope(self) -> Scope:
        return Scope(self.paths or [], self.patterns or [])


class TaskFields(Params, kw_only=True):
    description: Annotated[str | None, Meta(description="What to do, in full.")] = None
    assignee: Annotated[Word | None, Meta(description="The agent to do it, who is told.")] = None
    priority: Annotated[Priority | None, PRIORITY] = None
    depends_on: Annotated[Names | None, Meta(description="Tasks that must be done first.")] = None
    scope: Annotated[
        GivenScope | None,
        Meta(description="Its files, which no task that runs beside it may share."),
    ] = None
    initiative_id: Annotated[Word | None, INITIATIVE] = None
    capsule_id: Annotated[Word | None, Meta(description="The capsule that carries it.")] = None
    subsystem: Annotated[Word | None, SUBSYSTEM] = None
    scope_type: Annotated[ScopeType | Unchanged, SCOPE_TYPE] = None
    execution_profile: Annotated[Word | None, Meta(description="A label for how to work.")] = None
    check: Annotated[
        Argument | None,
        Meta(description='A command that must pass before it is done; "" for none. Operator only.'),
    ] = None
    agent: Signature = None
    sender: Annotated[
        Word | None, Meta(description="Who signs the assignee's message. Agents need not give it.")
    ] = field(name="from", default=None)

    def applied_to(self, tx: Transaction, task: Task, by: str) -> Task:
        if self.check is not None and self.check != (task.check_command or ""):
            if in_team(tx, by):
                raise Forbidden("only the operator sets a check: send a message to human")
            task = structs.replace(task, check_command=self.check or None)
        return edited(
            task,
            description=self.description,
            assignee=self.assignee and _assignee(tx, self.assignee),
            priority=self.priority,
            depends_on=self.depends_on and TASKS.refer_all(tx, self.depends_on, "dependsOn"),
            scope=self.scope and self.scope.as_scope(),
            initiative_id=INITIATIVES.refer(tx, self.initiative_id, "initiativeId"),
            capsule_id=CAPSULES.refer(tx, self.capsule_id, "capsuleId"),
            subsystem=self.subsystem,
            scope_type=self.scope_type,
            execution_profile=self.execution_profile,
        )


def _assignee(tx: Transaction, name: str) -> str:
    """wanman's clients may assign to a name that is no agent, so that one is kept as it is."""
    return directory.as_spelled_in_team(tx, name) or name


class CreateTask(TaskFields):
    title: Annotated[NewTitle, Meta(description="What to do, in a line.")]
    parent_id: Annotated[Word | None, Meta(description="The task that it is a part of.")] = None


class UpdateTask(TaskFields):
    id: Id
    status: Annotated[Status | Unchanged, Meta(description="The new status.")] = None
    result: Annotated[str | None, Meta(description="What came of it.")] = None
    title: Annotated[Title | None, Meta(description="What to do, in a line.")] = None
    expected_version: Annotated[
        Number | None, Meta(description="Refuse unless the task has this version.")
    ] = None
    expected_status: Annotated[
        Status | None, Meta(description="Refuse unless the task has this status.")
    ] = None


class ListTasks(Page):
    status: Annotated[Status | None, STATUS_FILTER] = None
    assignee: Annotated[Word | None, Meta(description="Only this agent's.")] = None
    initiative_id: Annotated[Word | None, Meta(description="Only this initiative's.")] = None
    capsule_id: Annotated[Word | None, Meta(description="Only this capsule's.")] = None


class ClaimTask(Params):
    id: Annotated[
        Word | None, Meta(description="Default: the most urgent free task that can start.")
    ] = None
    agent: Signature = None


class ReleaseTask(ById):
    agent: Signature = None


class StartedTask(Task, frozen=True, kw_only=True):
    note: str | None = None
    """What the caller must know: where its work goes on, or that its assignee is unknown."""


class Tasks(Paged):
    tasks: list[Task]


@operation("task.create", callers=ANYONE)
def create_task(tx: Transaction, caller: Caller, params: CreateTask) -> StartedTask:
    """Add a task to the board, and tell its assignee."""
    require_words("title", params.title)
    blank = Task(
        **TASKS.first_version(tx),
        status="assigned" if params.assignee else "pending",
        title=params.title,
        description="",
        scope=Scope([]),
        priority=5,
        depends_on=[],
        created_by=caller.signed(params.agent or HUMAN),
        parent_id=TASKS.refer(tx, params.parent_id, "parentId") or _being_split(tx),
    )
    task = params.applied_to(tx, blank, blank.created_by)
    if task.capsule_id and not task.initiative_id:
        task = edited(task, initiative_id=CAPSULES.get(tx, task.capsule_id).initiative_id)
    task = assignments.create(tx, task, caller.signed(params.sender or SYSTEM), in_team)
    # An agent's turn gets that as news.
    return _noted(task, None if tx.turn else _warning_of_a_stranger(tx, task))


def _warning_of_a_stranger(tx: Transaction, task: Task) -> str | None:
    if task.assignee is None or task.assignee == HUMAN or in_team(tx, task.assignee):
        return None
    return f"Nobody has been told. {directory.unknown(tx, task.assignee)}"


def _noted(task: Task, note: str | None) -> StartedTask:
    return StartedTask(*structs.astuple(task), note=note)


def _being_split(tx: Transaction) -> str | None:
    subject = subjects.of_turn(tx, tx.turn)
    return subject if subjects.is_task(subject) else None


@operation("task.get", callers=ANYONE, reads=True, first=see_what_has_landed)
def get_task(tx: Transaction, caller: Caller, params: ById) -> Task:
    """Read one task."""
    return TASKS.require(tx, params.id)


@operation("task.list", callers=ANYONE, reads=True, first=see_what_has_landed)
def list_tasks(tx: Transaction, caller: Caller, params: ListTasks) -> Tasks:
    """List tasks: the largest priority first, and then the oldest."""
    filters = {
        "status": params.status,
        "assignee": params.assignee,
        "initiative_id": INITIATIVES.completed(tx, params.initiative_id),
        "capsule_id": CAPSULES.completed(tx, params.capsule_id),
    }
    found, cursor = params.cut(TASKS.page(tx, filters, params.after, params.count))
    return Tasks(tasks=found, next_cursor=cursor)


async def _require_nothing_left(
    store: Store, workplaces: Workplaces, caller: Caller, params: UpdateTask
) -> None:
    by = caller.signed(params.agent or HUMAN)
    if params.status != "done" or by == HUMAN or not await workplaces.base.current():
        return
    if found := await store.read(_to_inspect, by, params.id):
        task, subject = found
        if left := await workplaces.leftovers(task.assignee or by, subject):
            raise Conflict(
                f"Task {task.short_id} is not done: its worktree has {left}. Commit what belongs to"
                " it and run `bantou submit`, and it is done when that lands. Or undo them first"
            )


def _to_inspect(tx: Transaction, by: str, prefix: str) -> tuple[Task, str] | None:
    task = TASKS.require(tx, prefix)
    if task.status == "done" or not in_team(tx, by):
        return None
    checks.require_landed(tx, task)
    return task, subjects.holding(tx, by, task)


@operation("task.update", callers=ANYONE, first=_require_nothing_left)
def update_task(tx: Transaction, caller: Caller, params: UpdateTask) -> StartedTask:
    """Change a task: start it, finish it, or hand it to another agent. The rest stays as it is."""
    old = TASKS.require(tx, params.id)
    _compare(old, params)
    if params.title:
        require_words("title", params.title)
    new = edited(old, status=params.status, result=params.result, title=params.title)
    by = caller.signed(params.agent or HUMAN)
    new = params.applied_to(tx, new, by)
    if caller.agent or in_team(tx, by):
        new = assignments.as_agent(old, new, by, params.status)
        if new.status == "done" != old.status:
            checks.require_landed(tx, old)
    new = save_change(tx, old, new, by, caller.signed(params.sender or SYSTEM))
    if params.assignee and (warning := _warning_of_a_stranger(tx, new)):
        return _noted(new, warning)
    return _led_on(tx, new, by, is_started=params.status == "in_progress")


def save_change(tx: Transaction, old: Task, new: Task, by: str, sender: str) -> Task:
    """With all that follows: its check, the mail, and the end of a turn that is no longer due."""
    new = assignments.update(tx, old, checks.gated(old, new), by, sender, in_team)
    _call_off(tx, old, new, by)
    return new


@operation("task.claim", callers=ANYONE)
def claim_task(tx: Transaction, caller: Caller, params: ClaimTask) -> StartedTask | None:
    """Take and start a task that nobody else holds. The result is null if none is free."""
    agent = _assignee(tx, signed(caller, params.agent))
    task = TASKS.require(tx, params.id) if params.id else tasks.next_free(tx)
    return _led_on(tx, assignments.claim(tx, task, agent), agent, is_started=True) if task else None


@operation("task.release", callers=ANYONE)
def release_task(tx: Transaction, caller: Caller, params: ReleaseTask) -> Task:
    """Take a task from its assignee, so that any agent can claim it."""
    old, by = TASKS.require(tx, params.id), caller.signed(params.agent or HUMAN)
    new = tasks.unassign(tx, old, by)
    _call_off(tx, old, new, by)
    return new


def _led_on(tx: Transaction, task: Task, by: str, is_started: bool) -> StartedTask:
    """An agent that starts a task in a turn about something else gets a turn about that task."""
    is_own = is_started and tx.turn and task.assignee == by and task.status == "in_progress"
    note = None
    if is_own and subjects.of_task(tx, task) != subjects.of_turn(tx, tx.turn):
        if queue.policy(tx) or subjects.of_turn(tx, tx.turn) or subjects.workers_on(tx, task.id):
            note = prompts.LED_ON.format(task.short_id)
            if all(tasks.named_in(each) != task.id for each in mailbox.peek(tx, by, 100)):
                assignments.tell(tx, task, tasks.READY, SYSTEM, in_team)
        else:
            # With no worktree to go to, it may as well carry on.
            tasks.begin_in_place(tx, task.id, by)
    return _noted(task, note)


def _call_off(tx: Transaction, old: Task, new: Task, by: str) -> None:
    """Someone else has ended the task, or given it to another, while its turn runs."""
    is_over = new.assignee != old.assignee or new.status not in tasks.ACTIVE
    if is_over and (worker := subjects.runner_of(tx, old.id)) not in (None, by):
        turns.request_stop(tx, str(worker), "steered")


def _compare(task: Task, params: UpdateTask) -> None:
    is_same_version = params.expected_version in (None, task.version)
    if not is_same_version or params.expected_status not in (None, task.status):
        raise Conflict(
            f'Task {task.short_id} is not as expected: it is "{task.status}",'
            f" at version {task.version}. Read it again"
        )
