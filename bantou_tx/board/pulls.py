"""What is known of each capsule's pull request. `forge/` makes the forge agree with it."""

from collections.abc import Iterable
from itertools import islice
from typing import Literal

from msgspec import Struct, json, structs

from bantou_tx.board.capsules import Capsule
from bantou_tx.mail import mailbox
from bantou_tx.store import Transaction
from bantou_tx.text.escaping import shortened
from bantou_tx.text.quoting import quoted

Cause = Literal["remarks", "approval", "ci", "conflict", "leftovers"]

LONGEST_QUOTATION = 200
MOST_QUOTED = 10
ANSWER = (
    "This once, the text that ends your turn is posted on the pull request, so end with your answer"
    " to them."
)
ANSWER_AGAIN = (
    "Your answer to the people on its pull request has not been posted. The text that ends this"
    " turn is posted in its place, so end with what is true then."
)


class Round(Struct, frozen=True):
    """A message about the pull request, until its turn has ended and what came of it is there."""

    message: int
    """0 while no agent has its task."""
    cause: Cause
    head: str
    """The pull request's head when the round began."""
    news: str
    thread: str = ""
    quotation: str = ""
    """What was asked on a line or on the issue, to quote if the answer is a plain comment."""


class PullRecord(Struct, frozen=True, omit_defaults=True):
    capsule: str
    branch: str
    """Its name on the forge."""
    count: int = 1
    """How many pull requests its capsule has had. Each has a branch of its own."""
    wanted: str = ""
    """The commit that has passed the check, and is to be pushed."""
    offered: str = ""
    """The agent's own commit, which `wanted` is or carries."""
    built_on: str = ""
    """The `head` that `wanted` was made for."""
    checked_on: str = ""
    """The commit of the base that it was checked with."""
    checks: tuple[str, ...] = ()
    pushed: str = ""
    submitted: str = ""
    """What was `offered` with `pushed`."""
    head: str = ""
    """Where the branch was last seen, with any commits that people have pushed."""
    head_since: int = 0
    replaced: tuple[str, ...] = ()
    """Earlier heads that people have pushed over by force, since the agent last submitted."""
    described: str = ""
    """The `pushed` that its text is about."""
    closes: bool = False
    """Its text says that it closes an issue."""
    repo: str = ""
    number: int = 0
    is_open: bool = True
    is_merged: bool = False
    heard: dict[str, str] = {}
    """A digest of each remark that has been dealt with."""
    objectors: tuple[str, ...] = ()
    """Whose latest review asks for changes."""
    questioned: str = ""
    """The agent's commit that a person has last spoken of, until a mend or an approval follows."""
    rounds: tuple[Round, ...] = ()
    rounds_alone: int = 0
    """How many rounds there have been since a person last had a say."""
    is_given_up: bool = False
    unposted: str = ""
    """What people are yet to be told on it."""
    waits_for: str = ""

    @property
    def is_pushed(self) -> bool:
        return (self.pushed, self.submitted) == (self.wanted, self.offered)

    @property
    def ref(self) -> str:
        """Keeps `head` in the user's repository."""
        return f"refs/bantou-pulls/{self.capsule[:8]}"


def get(tx: Transaction, capsule: str) -> PullRecord | None:
    return next(iter(_select(tx, "capsule = ?", capsule)), None)


def if_open(tx: Transaction, capsule: str) -> PullRecord | None:
    return next(iter(_select(tx, "capsule = ? AND is_open = 1", capsule)), None)


def numbered(tx: Transaction, repo: str, number: int) -> PullRecord | None:
    return next((each for each in _select(tx, "number = ?", number) if each.repo == repo), None)


def all_open(tx: Transaction) -> list[PullRecord]:
    return sorted(_select(tx, "is_open = 1"), key=lambda each: (not each.number, each.number))


def of_task(tx: Transaction, task: str) -> PullRecord | None:
    where = "is_open = 1 AND capsule IN (SELECT id FROM capsules WHERE task_id = ?)"
    return next(iter(_select(tx, where, task)), None)


def save(tx: Transaction, pull: PullRecord) -> PullRecord:
    tx.execute(
        "INSERT INTO pulls (capsule, number, is_open, record) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (capsule) DO UPDATE SET number = excluded.number,"
        " is_open = excluded.is_open, record = excluded.record",
        *(pull.capsule, pull.number, int(pull.is_open), json.encode(pull).decode()),
    )
    return pull


def change(tx: Transaction, capsule: str, /, **fields: object) -> PullRecord:
    """The other fields stay as they are now, since two routines write these records."""
    return save(tx, structs.replace(require(tx, capsule), **fields))


def add_round(tx: Transaction, capsule: str, round: Round) -> None:
    pull = require(tx, capsule)
    rounds = (*pull.rounds, structs.replace(round, head=pull.head))
    change(tx, capsule, rounds=rounds, waits_for="its agent to see to its news")


def quotation(remarks: Iterable[tuple[str, str, str]]) -> str:
    """Each has an author, a place and a text."""
    return "\n\n".join(
        quoted(f"@{author} on {place}: {shortened(text, LONGEST_QUOTATION)}")
        for author, place, text in islice(remarks, MOST_QUOTED)
    )


def restart_count(tx: Transaction, task: str) -> None:
    """Allows a full count of rounds again, since a person has had a say about the task."""
    if pull := of_task(tx, task):
        change(tx, pull.capsule, rounds_alone=0)


def question(tx: Transaction, capsule: Capsule) -> None:
    """We cannot tell "wait" from "thanks", so any word of a person's holds our own merge."""
    if pull := if_open(tx, capsule.id):
        change(tx, capsule.id, questioned=capsule.head_commit or pull.offered)


def owes_an_answer(tx: Transaction, capsule: str) -> bool:
    rounds = pull.rounds if (pull := if_open(tx, capsule)) else ()
    return any(each.cause == "remarks" and _has_begun(tx, each) for each in rounds)


def carry_over(tx: Transaction, capsule: str, message: int | None) -> None:
    """What its agent has said of a mend may no longer be true.

    So the rounds that have had a turn end with the turn of `message`. With none, they end now.
    """
    if pull := if_open(tx, capsule):
        begun = [each for each in pull.rounds if _has_begun(tx, each)]
        carried = [structs.replace(each, message=message) for each in begun if message]
        change(tx, capsule, rounds=(*carried, *(r for r in pull.rounds if r not in begun)))


def _has_begun(tx: Transaction, round: Round) -> bool:
    message = mailbox.get(tx, round.message)
    return bool(message and message.turn and message.state != "dead")


def require(tx: Transaction, capsule: str) -> PullRecord:
    [found] = _select(tx, "capsule = ?", capsule)
    return found


def _select(tx: Transaction, where: str, *args: object) -> list[PullRecord]:
    texts = tx.column(f"SELECT record FROM pulls WHERE {where}", *args)
    return [json.decode(text, type=PullRecord) for text in texts]
