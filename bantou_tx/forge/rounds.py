"""Wakes a pull request's agent with news of it, and stops doing so when that leads nowhere."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from bantou_tx.agents import subjects, turns
from bantou_tx.agents.directory import in_team
from bantou_tx.board import pulls, queue, tasks
from bantou_tx.board.capsules import CAPSULES, Capsule
from bantou_tx.board.pulls import Cause, PullRecord, Round
from bantou_tx.forge import issues
from bantou_tx.forge.api.contract import Remark
from bantou_tx.forge.endings import NOTICE, withdraw_notices
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.store import Transaction
from bantou_tx.text.quoting import clipped, quoted

MOST_ALONE = 3
LONGEST_REMARK = 8000
LONGEST_HUNK = 2000
LONGEST_NEWS = 60_000

NEEDS_YOU = "A pull request needs you."
_MEND = "Mend it, commit, and run `bantou submit`."
ADVICE: dict[Cause, str] = {
    "remarks": "If that asks for a change, make it, commit, and run `bantou submit`. This once, the"
    " text that ends your turn is posted on the pull request, so end with your answer to them.",
    "approval": "If that asks for a change, make it, commit, and run `bantou submit`. If not, end"
    " your turn.",
    "ci": f"{_MEND} If your change is not the cause, change nothing, and end your turn by saying"
    " why: that goes to the operator.",
    "conflict": "Then run `bantou submit`.",
    "leftovers": "Commit what belongs to it and run `bantou submit`, and undo the rest.",
}
_VERBS = {
    "comment": "comments",
    "review": "has reviewed it",
    "approval": "approves",
    "rejection": "asks for changes",
}


class Ended(NamedTuple):
    round: Round
    turn: turns.Turn | None
    """None if no turn has seen it through."""

    @property
    def last_words(self) -> str:
        return self.turn.result.strip() if self.turn and self.turn.outcome == "completed" else ""


def hear(
    tx: Transaction, id: str, heard: dict[str, str], objectors: Sequence[str], new: list[Remark]
) -> None:
    """`new` are by people who may instruct."""
    pulls.change(tx, id, heard=heard, objectors=tuple(objectors))
    if new:
        person_had_a_say(tx, id)
    if not (new := [each for each in new if each.body.strip() or each.kind == "rejection"]):
        return
    news = "\n\n".join(map(_told, new))
    threads = {each.thread for each in new if each.body.strip()}
    is_approval = all(each.kind == "approval" for each in new)
    _begin(
        tx,
        id,
        "approval" if is_approval else "remarks",
        news,
        "".join(threads) * (len(threads) == 1),
    )


def _told(remark: Remark) -> str:
    said = quoted(clipped(remark.body, LONGEST_REMARK))
    if remark.kind != "line":
        return f"{remark.author} {_VERBS[remark.kind]}" + (f":\n{said}" if said else ".")
    place = f"{remark.path}, line {remark.line}" if remark.line else remark.path
    hunk = f"\nIt is about the end of this hunk:\n{quoted(remark.hunk[-LONGEST_HUNK:])}"
    return f"{remark.author} comments on {place}:\n{said}" + (hunk if remark.hunk else "")


def person_had_a_say(tx: Transaction, id: str) -> None:
    pulls.change(tx, id, rounds_alone=0, is_given_up=False, waits_for="")
    withdraw_notices(tx, CAPSULES.get(tx, id), NEEDS_YOU)
    if task := queue.task_of(tx, CAPSULES.get(tx, id)):
        issues.unblocked(tx, task)


def begin_alone(tx: Transaction, id: str, cause: Cause, news: str) -> None:
    """No person has asked for this round."""
    pull = pulls.require(tx, id)
    if pull.rounds_alone >= MOST_ALONE:
        give_up(tx, id, f"{MOST_ALONE} rounds have passed without a person. {news}")
    else:
        pulls.change(tx, id, rounds_alone=pull.rounds_alone + 1)
        _begin(tx, id, cause, news)


def _begin(tx: Transaction, id: str, cause: Cause, news: str, thread: str = "") -> None:
    pull, capsule = pulls.require(tx, id), CAPSULES.get(tx, id)
    if not (agent := _worker(tx, capsule)):
        give_up(tx, id, f"Nobody is there to see to this. {news}")
        return
    news = clipped(news, LONGEST_NEWS)
    text = f"News of your pull request, {capsule.pull_request}:\n{news}\n{ADVICE[cause]}"
    seq = mailbox.post(tx, agent, SYSTEM, tasks.ROUND, text, about=capsule.task_id)
    begun = Round(seq, cause, pull.head, news, thread)
    pulls.change(tx, id, rounds=(*pull.rounds, begun), waits_for=f"{agent} to see to its news")
    tx.record("pull.round", agent, capsule=id, cause=cause)


def _worker(tx: Transaction, capsule: Capsule) -> str | None:
    task = queue.task_of(tx, capsule)
    name = (task and task.assignee) if capsule.task_id else capsule.owner_agent
    return name if name and in_team(tx, name) else None


def give_up(tx: Transaction, id: str, why: str) -> None:
    capsule = CAPSULES.get(tx, id)
    pulls.change(tx, id, is_given_up=True, waits_for="a person, since its agent gets no further")
    way_on = "Comment on it, or push to it"
    if task := queue.task_of(tx, capsule):
        result = "Its pull request gets no further without a person."
        tasks.save(tx, task, structs.replace(task, status="blocked", result=result), SYSTEM)
        way_on += f", or run `bantou task update {task.short_id} --status in_progress`"
    text = f"{NEEDS_YOU} {clipped(why, 6000)}\n{way_on}.\n{capsule.pull_request}"
    mailbox.post(tx, HUMAN, SYSTEM, NOTICE, text, about=capsule.task_id)


def ended(tx: Transaction, pull: PullRecord) -> list[Ended]:
    """All its rounds, or none while one has yet to get its turn or a turn is running.

    A dead letter keeps its round open, for the operator to retry or dismiss.
    """
    capsule = CAPSULES.get(tx, pull.capsule)
    messages = [mailbox.get(tx, each.message) for each in pull.rounds]
    is_running = subjects.runner_of(tx, capsule.task_id or "")
    if is_running or any(each and each.state != "settled" for each in messages):
        return []
    found = (turns.get(tx, each.turn) if each else None for each in messages)
    return [Ended(*pair) for pair in zip(pull.rounds, found, strict=True)]


def misaddressed(tx: Transaction, id: str) -> list[Round]:
    """Mail to an agent that has lost its task gets no turn."""
    worker = _worker(tx, CAPSULES.get(tx, id))
    mail = ((each, mailbox.get(tx, each.message)) for each in pulls.require(tx, id).rounds)
    return [
        each
        for each, message in mail
        if message
        and message.mailbox != worker
        and (message.state == "waiting" or not message.turn)
    ]


def hand_on(tx: Transaction, id: str) -> None:
    conclude(tx, id, lost := misaddressed(tx, id))
    for each in lost:
        _begin(tx, id, each.cause, each.news, each.thread)


def conclude(tx: Transaction, id: str, over: Sequence[Round]) -> None:
    left = tuple(each for each in pulls.require(tx, id).rounds if each not in over)
    pulls.change(tx, id, rounds=left, waits_for="")
    tx.record("pull.round_ended", None, capsule=id)
