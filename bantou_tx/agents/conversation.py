"""The operator's talk with a team agent: what is owed an answer, and what was said before."""

from bantou_tx.agents import sessions, turns
from bantou_tx.agents.turns import Turn
from bantou_tx.board.tasks import ROUND
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, Message
from bantou_tx.store import Transaction
from bantou_tx.text.quoting import clipped

CLI = "cli"
"""What `bantou send` signs with, as wanman's does."""
ANSWER = "reply"
"""The kind of a closing text in the inbox."""
LONGEST_REMARK = 4000
MOST_RETOLD = 20_000


def await_answer(tx: Transaction, seq: int) -> None:
    sql = "UPDATE messages SET reply_to = ?, awaits_answer = TRUE WHERE seq = ?"
    tx.execute(sql, HUMAN, seq)


def note_answered(tx: Transaction) -> None:
    """The turn has written to the operator, so its closing text would say it again."""
    sql = "UPDATE messages SET awaits_answer = FALSE WHERE turn = ? AND reply_to = ?"
    tx.execute(sql, tx.turn, HUMAN)


def owe_again(tx: Transaction, turn: Turn) -> None:
    """What a turn wrote before it was cut short was not yet its answer."""
    tx.execute(
        "UPDATE messages SET awaits_answer = TRUE WHERE turn = ? AND reply_to = ?"
        " AND state <> 'settled'",
        *(turn.id, HUMAN),
    )


def apart(messages: list[Message]) -> list[Message]:
    """The first that can share a closing text: the operator's goes to no peer or pull request."""
    is_private = set()
    for position, message in enumerate(messages):
        if message.awaits_answer or message.kind == ROUND:
            is_private.add(message.reply_to == HUMAN)
        if len(is_private) > 1:
            return messages[:position]
    return messages


def said_in(tx: Transaction, turn: Turn) -> list[Message]:
    """What a turn has written to the operator."""
    sent = mailbox.caused_by(tx, turn.id)
    return [each for each in sent if (each.mailbox, each.sender) == (HUMAN, turn.agent)]


def follow_up(tx: Transaction, message: Message, text: str) -> dict[str, object]:
    """The payload of a reply. An agent that has not kept its session is told what was said."""
    payload: dict[str, object] = {"inReplyTo": message.text[:300], "text": text}
    turn = turns.get(tx, message.cause)
    if turn is None or sessions.get(tx, turn.agent, turn.runtime, turn.subject):
        return payload
    asked = [each for each in turns.delivered(tx, turn.id) if each.reply_to == HUMAN]
    remarks = [remark for each in asked for remark in _remarks_in(each)]
    remarks.append(_remark("you", message))
    while sum(map(len, remarks)) > MOST_RETOLD:
        del remarks[0]
    return {"earlier": remarks, "text": text} if asked else payload


def _remarks_in(message: Message) -> list[str]:
    match message.payload:
        case {"earlier": list(earlier), "text": str(text)}:
            return [*map(str, earlier), f"{HUMAN}: {clipped(text, LONGEST_REMARK)}"]
    return [_remark(HUMAN, message)]


def _remark(who: str, message: Message) -> str:
    return f"{who}: {clipped(message.text, LONGEST_REMARK)}"
