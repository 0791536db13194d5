"""The record of each issue that was taken, and what a change to the issue does to its task."""

from msgspec import Struct, json, structs

from bantou_tx.agents import subjects, turns
from bantou_tx.agents.directory import in_team
from bantou_tx.board import assignments, checks, pulls, tasks
from bantou_tx.board.capsules import Capsule
from bantou_tx.board.scopes import Scope
from bantou_tx.board.tasks import ACTIVE, TASKS, Task
from bantou_tx.errors import Conflict
from bantou_tx.forge.api.contract import Text
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.store import Transaction

MOST_DEPTH = 20
CLOSED = "Its issue was closed."
GONE = "Its issue was deleted or moved."


class IssueRecord(Struct, frozen=True, omit_defaults=True):
    id: str
    """The key of our comment."""
    repo: str
    number: int
    url: str
    go_ahead: int = -1
    """The event in which someone who may instruct last asked for it."""
    go_ahead_at: int = 0
    text: Text | None = None
    """None while it is not known what they read then."""
    label: str = ""
    """The one that it was taken under, whatever the config says now. Empty if taken without."""
    unwanted: str = ""
    """Why it was not wanted when it was last looked at."""
    task: str | None = None
    heard: dict[str, str] = {}
    """A digest of each comment that its task has."""
    told: int = 0
    """The latest message that has told its task's agent of a change."""
    comment: str = ""
    said: str = ""
    """A digest of our comment."""
    ended_as: str = ""
    merges: int = 0
    """How many of its changes had landed when it was last solved, less any reverted since."""


def numbered(tx: Transaction, number: int) -> list[IssueRecord]:
    """The records with this number, whatever their repository."""
    return _select(tx, "issues WHERE number = ?", number)


def get(tx: Transaction, repo: str, number: int) -> IssueRecord | None:
    return next((each for each in numbered(tx, number) if each.repo == repo), None)


def unfinished(tx: Transaction, repo: str) -> list[IssueRecord]:
    """Those whose task goes on, or whose issue has yet to hear of its end."""
    joined = "issues LEFT JOIN tasks ON tasks.id = task"
    found = _select(tx, f"{joined} WHERE ended_as <> coalesce(status, 'held') ORDER BY number")
    return [each for each in found if each.repo == repo]


def behind(tx: Transaction, task: str | None) -> IssueRecord | None:
    """The issue of this task, or of one that it is a part of."""
    for _ in range(MOST_DEPTH):
        if found := _select(tx, "issues WHERE task = ?", task):
            return found[0]
        if not (task := tx.value("SELECT parent_id FROM tasks WHERE id = ?", task)):
            break
    return None


def save(tx: Transaction, issue: IssueRecord) -> IssueRecord:
    tx.execute(
        "INSERT INTO issues (id, number, task, ended_as, record) VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (id) DO UPDATE SET task = excluded.task, ended_as = excluded.ended_as,"
        " record = excluded.record",
        *(issue.id, issue.number, issue.task, issue.ended_as, json.encode(issue).decode()),
    )
    return issue


def change(tx: Transaction, id: str, /, **fields: object) -> IssueRecord:
    [now] = _select(tx, "issues WHERE id = ?", id)
    return save(tx, structs.replace(now, **fields))


def task_of(tx: Transaction, issue: IssueRecord) -> Task | None:
    return TASKS.get(tx, issue.task) if issue.task else None


def with_parts(tx: Transaction, task: Task) -> list[Task]:
    found = [task]
    for each in found:
        found += TASKS.select(tx, "parent_id = ?", each.id)
    return found


def open_parts(tx: Transaction, task: Task) -> list[Task]:
    return [each for each in with_parts(tx, task)[1:] if each.status in ACTIVE]


def is_going_on(tx: Transaction, issue: IssueRecord) -> bool:
    """Whether its task is open, or a part that has outlasted the task."""
    if not (task := task_of(tx, issue)):
        return False
    return task.status in ACTIVE or bool(not issue.ended_as and open_parts(tx, task))


def is_closed_by(tx: Transaction, capsule: Capsule) -> bool:
    """Whether its merge would leave nothing of an issue to do."""
    task = TASKS.get(tx, capsule.task_id) if capsule.task_id else None
    return bool(task and task.issue and not open_parts(tx, task))


def capsules_of(tx: Transaction, task: Task) -> list[Capsule]:
    """The capsules of the task and of all its parts."""
    return [capsule for each in with_parts(tx, task) for capsule in checks.capsules_of(tx, each)]


def merges_of(tx: Transaction, task: Task) -> int:
    return sum(each.stage == "landed" for each in capsules_of(tx, task))


class Reading(Struct, frozen=True):
    """An issue as it is now, and what its task is to say."""

    issue: IssueRecord
    title: str = ""
    description: str = ""
    news: str = ""
    """What is new to its task, from people who may instruct."""
    quotation: str = ""
    """The comments among the news, quoted for an answer on the pull request."""


def follow(tx: Transaction, reading: Reading, assignee: str) -> Task | None:
    """Makes its task, brings that up to date, or starts it again if that is asked for."""
    new = reading.issue
    old = get(tx, new.repo, new.number)
    if old:
        kept = ("id", "task", "told", "comment", "said", "ended_as", "merges")
        new = structs.replace(new, **{name: getattr(old, name) for name in kept})
    task = task_of(tx, new)
    is_asked_anew = not old or new.go_ahead > old.go_ahead or new.go_ahead_at > old.go_ahead_at
    if new.text is None:
        tx.record("issue.held", None, issue=new.url)
    elif task is None:
        task = _create(tx, reading, assignee)
    elif is_asked_anew or (reading.news and task.status != "failed"):
        task, told = _update(tx, task, reading, assignee)
        new = structs.replace(new, told=told)
    is_over = new.text and task and task.status not in ACTIVE
    save(tx, structs.replace(new, task=task and task.id, ended_as=new.ended_as if is_over else ""))
    return task


def _create(tx: Transaction, reading: Reading, assignee: str) -> Task:
    task = Task(
        **TASKS.first_version(tx),
        status="assigned",
        title=reading.title,
        description=reading.description,
        scope=Scope([]),
        priority=5,
        depends_on=[],
        created_by=HUMAN,
        assignee=_first_in_team(tx, assignee),
        issue=reading.issue.url,
    )
    return assignments.create(tx, task, SYSTEM, in_team)


def _update(tx: Transaction, old: Task, reading: Reading, assignee: str) -> tuple[Task, int]:
    """Also returns the message that tells its agent, or 0."""
    new = structs.replace(old, title=reading.title, description=reading.description)
    if old.status not in ACTIVE or (old.status == "blocked" and not reading.news):
        return _start_again(tx, old, new, _first_in_team(tx, old.assignee, assignee)), 0
    new = unblocked(tx, assignments.update(tx, old, new, SYSTEM, SYSTEM, in_team))
    pulls.restart_count(tx, new.id)
    for capsule in checks.capsules_of(tx, new) if reading.news else ():
        pulls.question(tx, capsule)
    agent = new.assignee or ""
    # One that has left the config may return to its session, which is not given the task again.
    if not (reading.news and (in_team(tx, agent) or agent in subjects.workers_on(tx, new.id))):
        return new, 0
    text = (
        f"{reading.news}\nTake that into account for task {new.short_id}. If you have handed"
        " in a change that it affects, commit the difference and run `bantou submit`."
    )
    # The issue has only one comment of ours, so an answer goes on the pull request.
    pull = pulls.of_task(tx, new.id) if reading.quotation else None
    text += f" {pulls.ANSWER}" if pull else ""
    told = mailbox.post(tx, agent, SYSTEM, tasks.ISSUE_CHANGED, text, about=new.id)
    if pull:
        asked = pulls.Round(told, "remarks", "", reading.news, quotation=reading.quotation)
        pulls.add_round(tx, pull.capsule, asked)
    return new, told


def _first_in_team(tx: Transaction, *names: str | None) -> str:
    """A task for any other name would wait with nobody told."""
    for name in names:
        if name and in_team(tx, name):
            return name
    lack = (
        f'forge.assignee, "{names[-1]}", is not in the team' if names[-1] else "the team is empty"
    )
    raise Conflict(f"no agent can take it, since {lack}")


def _start_again(tx: Transaction, old: Task, new: Task, worker: str | None) -> Task:
    before = f"This is asked for again. Last time the task was {old.status}: {old.result or ''}"
    more = {"description": f"{new.description}\n\n{before}", "result": None}
    again = structs.replace(new, status="assigned", assignee=worker, **more)
    return assignments.update(tx, old, again, HUMAN, SYSTEM, in_team)


def resume_if_unread(tx: Transaction, issue: IssueRecord) -> bool:
    """News may have come during the very turn that called its task done."""
    task, news = task_of(tx, issue), mailbox.get(tx, issue.told)
    if issue.unwanted or not (task and task.status == "done" and news and not news.turn):
        return False
    _start_again(tx, task, task, task.assignee)
    change(tx, issue.id, told=0)
    return True


def unblocked(tx: Transaction, task: Task) -> Task:
    """Puts a blocked task back to work, since a person has answered on the forge."""
    if task.status != "blocked":
        return task
    status = "review" if checks.is_queued(tx, task) else "in_progress"
    going_on = structs.replace(task, status=status, result=None)
    return assignments.update(tx, task, going_on, SYSTEM, SYSTEM, in_team)


def call_off(tx: Transaction, issue: IssueRecord, why: str) -> None:
    """Its task ends, with all its parts. That is no failure if the last merge has closed it."""
    if not (task := task_of(tx, issue)) or not is_going_on(tx, issue):
        return
    *parts, _ = reversed(with_parts(tx, task))
    is_served = why == CLOSED and all(each.status == "done" for each in parts)
    is_served = is_served and merges_of(tx, task) > issue.merges and not checks.unlanded(tx, task)
    # The whole comes first, so that its assignee is not woken for the end of each part.
    if not (task.checking and why == CLOSED):
        end(tx, task, "done" if is_served else "failed", why)
    for each in parts:
        end(tx, TASKS.get(tx, each.id), "failed", why, by=each.created_by)


def end(tx: Transaction, task: Task, status: str, why: str, by: str = SYSTEM) -> None:
    if task.status in ACTIVE:
        ended = checks.gated(task, structs.replace(task, status=status, result=why))
        assignments.update(tx, task, ended, by, SYSTEM, in_team)
        interrupt(tx, task.id)


def interrupt(tx: Transaction, task: str) -> None:
    if worker := subjects.runner_of(tx, task):
        turns.request_stop(tx, worker, "steered")


def _select(tx: Transaction, source: str, *args: object) -> list[IssueRecord]:
    texts = tx.column(f"SELECT record FROM {source}", *args)
    return [json.decode(text, type=IssueRecord) for text in texts]
