"""The operator's mail in groups, so that much of one kind hides nothing of another."""

from collections.abc import Container, Iterator
from typing import Literal

from msgspec import json

from bantou_tx.agents.conversation import ANSWER
from bantou_tx.agents.guards import alerts
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, OPEN, STUCK, SYSTEM
from bantou_tx.store import Transaction

MOST = 1000
"""The latest of each group that are counted."""

Group = Literal["questions", "notices", "mail", "held", "dead", "news"]

_INBOX = f"mailbox = '{HUMAN}' AND state = 'waiting' AND {OPEN}"
_NOTICE = f"mailbox = '{HUMAN}' AND sender = '{SYSTEM}' AND state = 'waiting'"
_WRITTEN = f"{_INBOX} AND sender <> '{SYSTEM}'"
_ASKS = f"kind IN {mailbox.QUESTIONS}"
_NEWS = (
    f"(kind IN ('{ANSWER}', 'capsule_landed')"
    " OR (kind = 'cap_result' AND replace(body, '\"ok\":false', '') = body))"
)
_WHERE: dict[Group, str] = {
    "questions": f"{_WRITTEN} AND {_ASKS}",
    "mail": f"{_WRITTEN} AND NOT ({_ASKS} OR {_NEWS})",
    "held": f"{STUCK} AND state = 'held'",
    "dead": f"{STUCK} AND state = 'dead'",
    "news": f"{_INBOX} AND {_NEWS}",
}
_OF_A_HOLD = ("error", "budget", "logged_out", "usage_limit")


def numbers(tx: Transaction, group: Group, held: Container[str | None]) -> list[int]:
    """The latest first. `held` are the agents whose hold is shown, and None for everyone."""
    if group == "notices":
        return _notices(tx, held)
    # In the news, a night's landings must not bury an answer.
    order = f"sender = '{SYSTEM}', seq DESC" if group == "news" else "seq DESC"
    return tx.column(
        f"SELECT seq FROM messages WHERE {_WHERE[group]} ORDER BY {order} LIMIT {MOST}"
    )


def count_needs(tx: Transaction, held: Container[str | None]) -> int:
    """All but the news. It sorts nothing, since it is asked after every change."""
    return len(_notices(tx, held)) + sum(
        tx.value(f"SELECT count(*) FROM (SELECT 1 FROM messages WHERE {where} LIMIT {MOST}) AS few")
        for where in (f"{_WRITTEN} AND NOT {_NEWS}", STUCK)
    )


def _notices(tx: Transaction, held: Container[str | None]) -> list[int]:
    """Without those that only tell of a review, a stuck message or a hold, which show as such."""
    rows = tx.rows(
        f"SELECT seq, kind, body FROM messages WHERE {_NOTICE} AND NOT {_NEWS}"
        f" AND kind NOT IN ('dead_letter', 'review_requested') ORDER BY seq DESC LIMIT {MOST}"
    )

    def is_shown(said: dict[str, str]) -> bool:
        if not alerts.is_well_formed(said):
            return False
        return "message" in said or (said["reason"] in _OF_A_HOLD and said["agent"] in held)

    return [seq for seq, kind, body in rows if kind != "alert" or not is_shown(json.decode(body))]


def reasons(tx: Transaction) -> Iterator[tuple[int, str]]:
    """What the inbox was told of each dead or held message, the latest first."""
    where = f"{_NOTICE} AND kind IN ('dead_letter', 'alert')"
    for (body,) in tx.rows(
        f"SELECT body FROM messages WHERE {where} ORDER BY seq DESC LIMIT {MOST}"
    ):
        said = json.decode(body)
        if isinstance(said, dict) and isinstance(said.get("message"), int):
            yield said["message"], str(said.get("text", ""))
