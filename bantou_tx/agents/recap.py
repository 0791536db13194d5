"""Tells a session what it has missed: the one that it replaces, or turns on another runtime."""

from itertools import takewhile

from bantou_tx.agents import directory, sessions, turns
from bantou_tx.agents.turns import Turn
from bantou_tx.store import Transaction
from bantou_tx.text.escaping import one_line

LOST = (
    "[bantou] Your earlier session could not go on, so this one is new and remembers nothing of"
    " it. Your files are as you left them: look at them before you go on."
)
RESET = (
    "[bantou] The operator has reset your session, so you remember nothing of the earlier one."
    " Your files are as you left them."
)
LAST_TURNS = "These were its last turns. They are done, so do not do them again:"
ELSEWHERE = (
    "[bantou] Your last turns ran on another CLI, so this session does not hold them. They are"
    " done, so do not do them again:"
)
MOST_TURNS = 5
EXCERPT = 300


def of(tx: Transaction, agent: str, subject: str) -> str:
    """For a turn that has no session to resume. Empty unless one was lost."""
    ended = _turns_around_the_loss(tx, agent, subject)
    if lines := [_line(tx, each) for each in _to_quote(ended)]:
        return "\n".join([f"{LOST} {LAST_TURNS}", *lines])
    return LOST if ended else ""


def of_other_runtimes(tx: Transaction, turn: Turn) -> str:
    """After a fallback, the return from one, or a change of `runtime`."""
    agent, subject = turn.agent, turn.subject
    if not (sessions.has_other(tx, agent, turn.runtime, subject) and _keeps(tx, agent, subject)):
        return ""
    ended = turns.ended_on(tx, agent, subject, ("completed", "failed", "spoiled"))
    missed = _to_quote([*takewhile(lambda each: each.runtime != turn.runtime, ended)])
    return "\n".join([ELSEWHERE, *(_line(tx, each) for each in missed)]) if missed else ""


def has_excerpts(tx: Transaction, agent: str, subject: str) -> bool:
    return bool(_to_quote(_turns_around_the_loss(tx, agent, subject)))


def _turns_around_the_loss(tx: Transaction, agent: str, subject: str) -> list[Turn]:
    """Newest first. Empty unless a session has been lost since a turn last completed."""
    if not _keeps(tx, agent, subject):
        return []
    ended = turns.ended_on(tx, agent, subject, ("completed", "failed", "spoiled", "session_lost"))
    since = [each.outcome for each in takewhile(lambda t: t.outcome != "completed", ended)]
    is_lost = len(since) < len(ended) and {"spoiled", "session_lost"}.intersection(since)
    return ended if is_lost else []


def _to_quote(ended: list[Turn]) -> list[Turn]:
    """Oldest first."""
    # A new session has just failed as well, and the excerpts may be the cause.
    if ended and ended[0].outcome == "spoiled" and not ended[0].resumed:
        return []
    return [each for each in ended if each.outcome == "completed"][:MOST_TURNS][::-1]


def _keeps(tx: Transaction, agent: str, subject: str) -> bool:
    """Whether it would have had that session, had it not been lost."""
    entry = directory.get(tx, agent)
    return bool(entry and entry.note != RESET and (subject or entry.lifecycle == "idle_cached"))


def _line(tx: Transaction, turn: Turn) -> str:
    asked = " ".join(message.body[:EXCERPT] for message in turns.delivered(tx, turn.id)[:2])
    return one_line(f"- You were sent: {asked} You ended with: {turn.result[:EXCERPT]}")
