"""An agent's questions to the operator that no turn waits for. They wait in the inbox."""

from collections.abc import Sequence
from typing import Any

from bantou_tx.agents import sessions, turns
from bantou_tx.agents.turns import Turn
from bantou_tx.errors import Invalid
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN
from bantou_tx.runtimes import answers
from bantou_tx.runtimes.wire import Json
from bantou_tx.store import Transaction

EXCERPT = 2000
IN_THE_INBOX = (
    "Nobody can answer right now, so your question waits in the operator's inbox. The answer will"
    " come as a message that starts a new turn. Do what does not depend on it, and end this turn."
)


def post(tx: Transaction, turn: Turn, text: str, is_question: bool = True) -> None:
    """The operator's reply goes to the session that asked."""
    tx.turn = turn.id
    kind = "question" if is_question else "message"
    mailbox.post(tx, HUMAN, turn.agent, kind, text, about=turn.subject or None)


def text_of(request: dict[str, Any]) -> str:
    lines = []
    for asked in Json(request)["questions"].items:
        lines.append(asked["question"].text)
        for option in asked["options"].items:
            told = (option["label"].text, option["description"].text)
            lines.append(f"- {': '.join(filter(None, told))}")
    return "\n".join(lines)


def answered(request: dict[str, Any], given: Sequence[str]) -> str:
    """One text that holds an answer to each of the request's questions."""
    asked = len(Json(request)["questions"].items)
    if len(given) != asked or not all(each.strip() for each in given):
        raise Invalid(f'"answers" must have one for each question, and none blank: it asks {asked}')
    return answers.joined(given)


def reply(tx: Transaction, asking: Turn | None, question: str, answer: str) -> dict[str, str]:
    """What the agent is sent. One that has not kept its session is told why it asked."""
    payload = {"inReplyTo": question[:EXCERPT], "text": answer}
    if asking and not sessions.get(tx, asking.agent, asking.runtime, asking.subject):
        mail = turns.delivered(tx, asking.id)
        payload["youAskedWhileHandling"] = "\n".join(each.body[:EXCERPT] for each in mail)
    return payload
