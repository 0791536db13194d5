"""All that is known of one task, in one answer."""

from typing import Annotated

from msgspec import Meta

from bantou_tx.agents import directory, turns
from bantou_tx.agents.guards import spend_sums
from bantou_tx.board import artifacts, checks, outline, pulls, steps, tasks
from bantou_tx.board.capsules import Capsule
from bantou_tx.board.initiatives import INITIATIVES
from bantou_tx.board.outline import Card
from bantou_tx.board.steps import Step
from bantou_tx.board.tasks import TASKS, Task
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.operations.board_params import ById
from bantou_tx.operations.declare import OPERATOR, Caller, Result, operation
from bantou_tx.operations.turns import TurnsSummary, summary
from bantou_tx.operations.work import see_what_has_landed
from bantou_tx.store import Transaction
from bantou_tx.text.quoting import clipped

MOST_RELATED = 100
MOST_REMARKS = 5
EXCERPT = 2000
# The daemon's other mail repeats the request, or a step.
_FROM_PEOPLE = (tasks.ROUND, tasks.ISSUE_CHANGED)


class TellStory(ById):
    limit: Annotated[int, Meta(ge=1, le=1000, description="The most turns and steps.")] = 50


class Remark(Result):
    number: int
    by: str
    text: str


class Episode(Result):
    """Either a turn, with the first messages that it was given, or a step."""

    turn: TurnsSummary | None = None
    remarks: tuple[Remark, ...] = ()
    step: Step | None = None


class Output(Result):
    id: int
    name: str


class Story(Result):
    task: Task
    episodes: list[Episode]
    """The latest, oldest first."""
    more: bool
    """There are earlier episodes."""
    capsules: list[Capsule]
    spent: spend_sums.Line
    """By all its turns and reviews, also those that have been pruned."""
    needs: list[Card]
    """All that it depends on, the unfinished first."""
    dependants: list[Card]
    parts: list[Card]
    artifacts: list[Output]
    """These three lists end at 100."""
    is_assignee_known: bool
    parent: Card | None = None
    initiative: str | None = None
    """Its title."""
    pull_request_waits_for: str | None = None


@operation("task.story", callers=OPERATOR, reads=True, first=see_what_has_landed)
def tell_story(tx: Transaction, caller: Caller, params: TellStory) -> Story:
    """A task with its turns, reviews, checks and landings in order, and what it has cost."""
    task = TASKS.require(tx, params.id)
    episodes, more = _episodes(tx, task, params.limit)
    needs = outline.of(tx, task.depends_on)
    initiative = INITIATIVES.find(tx, task.initiative_id) if task.initiative_id else None
    pull = pulls.of_task(tx, task.id) if task.pull_request else None
    return Story(
        task=task,
        episodes=episodes,
        more=more,
        capsules=sorted(checks.capsules_of(tx, task), key=lambda each: each.created_at),
        spent=spend_sums.of_task(tx, task.id),
        needs=sorted(needs, key=lambda card: card.status == "done"),
        dependants=outline.waiting_for(tx, task.id, MOST_RELATED),
        parts=outline.parts_of(tx, task.id, MOST_RELATED),
        artifacts=[
            Output(id=each.id, name=each.path or each.kind)
            for each in artifacts.newest(tx, {"task_id": task.id}, None, MOST_RELATED)
        ],
        is_assignee_known=task.assignee in (None, HUMAN)
        or directory.in_team(tx, task.assignee or ""),
        parent=next(iter(outline.of(tx, [task.parent_id] if task.parent_id else [])), None),
        initiative=initiative.title if initiative else None,
        pull_request_waits_for=(pull.waits_for or None) if pull else None,
    )


def _episodes(tx: Transaction, task: Task, limit: int) -> tuple[list[Episode], bool]:
    """Each list keeps its own order, whatever the clock has done."""
    ran, taken = turns.of_task(tx, task.id, limit + 1), steps.newest(tx, task.id, limit + 1)
    found: list[Episode] = []
    while (ran or taken) and len(found) < limit:
        if taken and (not ran or _follows(taken[0], ran[0])):
            found.append(Episode(step=taken.pop(0)))
        else:
            turn = ran.pop(0)
            found.append(Episode(turn=summary(tx, turn, EXCERPT), remarks=_remarks(tx, turn.id)))
    return found[::-1], bool(ran or taken)


def _follows(step: Step, turn: turns.Turn) -> bool:
    return step.turn == turn.id or (step.at or 0) > turn.started_at


def _remarks(tx: Transaction, turn: int) -> tuple[Remark, ...]:
    numbers = tx.column(
        "SELECT message FROM deliveries JOIN messages ON seq = message WHERE deliveries.turn = ?"
        " AND (sender <> ? OR kind IN (?, ?)) AND kind NOT IN (?, ?) ORDER BY message LIMIT ?",
        *(turn, SYSTEM, *_FROM_PEOPLE, tasks.ASSIGNED, tasks.READY, MOST_REMARKS),
    )
    found = filter(None, (mailbox.get(tx, number) for number in numbers))
    return tuple(
        Remark(number=each.seq, by=each.sender, text=clipped(_text_of(each), EXCERPT))
        for each in found
    )


def _text_of(message: mailbox.Message) -> str:
    match message.payload:
        case str(text) | {"text": str(text)}:
            return text
    return message.body
