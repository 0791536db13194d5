"""Whose fault a turn's failure was. A message dies only for its own.

Only a failure that `turn/probe.py` has not put down to the account or the installation gets here.
"""

import re
from collections.abc import Callable

from bantou_tx.agents import recap, turns
from bantou_tx.agents.outcomes import Outcome
from bantou_tx.agents.turns import Turn
from bantou_tx.mail.mailbox import Message
from bantou_tx.runtimes.events import Ending
from bantou_tx.store import Transaction

DOUBTFUL: tuple[Outcome, ...] = ("failed", "crashed", "timed_out")


def reconsider(tx: Transaction, turn: Turn, messages: list[Message], ending: Ending) -> Outcome:
    assert turn.outcome
    if turn.outcome not in DOUBTFUL or len(messages) != 1:
        return turn.outcome
    earlier = turns.failed_alone(tx, turn.agent, (*DOUBTFUL, "faltered", "spoiled"))
    own = [each for each, message in earlier if message == messages[0].seq]

    def hit_another(is_alike: Callable[[Turn], bool]) -> bool:
        return any(is_alike(each) for each, _ in earlier if each not in own)

    if turn.outcome == "crashed":
        is_the_sessions = turn.resumed and hit_another(
            lambda each: (each.outcome, each.session_id) == ("crashed", turn.session_id)
        )
        return "spoiled" if is_the_sessions else "crashed"
    if turn.outcome == "timed_out":
        is_the_models = not turn.used_tools and hit_another(
            lambda each: each.outcome == "timed_out" and not each.used_tools
        )
        return "unexplained" if is_the_models else "timed_out"
    if ending in ("failed", "exited"):
        if hit_another(lambda each: _gist(each.error) == _gist(turn.error)):
            return "spoiled" if turn.resumed else "unexplained"
        if not any(each.outcome == "faltered" for each in own):
            return "faltered"
    elif ending != "rejected":
        return "failed"
    # Even a new session holds more than the message: what its tools gave, or the excerpts.
    has_gathered = turn.used_tools and not any(each.outcome == "spoiled" for each in own)
    has_more = turn.resumed or has_gathered or recap.has_excerpts(tx, turn.agent, turn.subject)
    return "spoiled" if has_more else "failed"


def _gist(error: str) -> str:
    """Without the ids and counts that differ each time."""
    return " ".join(word for word in error[:500].split() if not re.search(r"\d", word))
