"""The one table of messages.

A message is `waiting`, then `leased` to a turn or a peer, then `settled`. It may instead be `held`
for the operator, or `dead`. A mailbox's address is a team agent's name, `human`, `cap:<id>`,
`peer:<id>` or `mesh:<broker>`.

SQLite uses the index of open mail only where a query repeats its condition, `OPEN`.
"""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal

from msgspec import Struct, json

from bantou_tx.errors import OverLimit
from bantou_tx.store import Transaction

HUMAN = "human"
SYSTEM = "system"
QUESTIONS = ("decision", "blocker", "question")
"""The kinds of mail to the operator that wait for an answer."""
STEER, NORMAL = 0, 1
MOST_WAITING = 1_000_000
MOST_BYTES_PER_BATCH = 8 * 1024 * 1024

State = Literal["waiting", "leased", "settled", "held", "dead"]

OPEN = "state <> 'settled'"
STUCK = "state IN ('held', 'dead')"
REPLY_TO = "coalesce(reply_to, sender)"
COLUMNS = (
    "seq, mailbox, sender, kind, body, priority, sent_at, cause, state, turn, attempts, seen_in,"
    f" {REPLY_TO}, awaits_answer, about"
)


class Message(Struct):
    seq: int
    mailbox: str
    sender: str
    kind: str
    body: str
    """JSON text, so that a payload keeps its type."""
    priority: int
    sent_at: int
    cause: int | None
    """The turn that sent it."""
    state: State
    turn: int | None
    """The turn that it is, or last was, leased to."""
    attempts: int
    """How many of its turns crashed."""
    seen_in: int | None
    """The last turn that may have put it before the model."""
    reply_to: str
    """The address that `agents/replies.py` takes an answer to."""
    awaits_answer: bool
    """The closing text of its turn is owed there."""
    about: str | None
    """A task's id, or a review."""

    @property
    def payload(self) -> Any:
        return json.decode(self.body)

    @property
    def text(self) -> str:
        """The payload if that is a string, and otherwise its JSON."""
        return str(self.payload) if self.body.startswith('"') else self.body

    @property
    def uuid(self) -> str:
        return uuid_of(self.seq, self.sent_at)


def uuid_of(seq: int, sent_at: int) -> str:
    """The id that wanman's clients see. It is derived, so it needs no column and no index."""
    return f"{seq & 0xFFFFFFFF:08x}-{seq >> 32:04x}-8000-8000-{sent_at:012x}"


def post(
    tx: Transaction,
    to: str,
    sender: str,
    kind: str,
    payload: object,
    priority: int = NORMAL,
    peer_number: int | None = None,
    about: str | None = None,
) -> int:
    """Never refuses, so that a reply cannot fail its turn. New mail passes `require_room` first."""
    seq = tx.insert(
        "INSERT INTO messages (mailbox, sender, kind, body, priority, sent_at, cause, peer_number,"
        " about) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        to,
        sender,
        kind,
        json.encode(payload).decode(),
        priority,
        tx.now,
        tx.turn,
        peer_number,
        about,
    )
    tx.record("message.posted", to, message=seq, sender=sender, type=kind, steer=priority == STEER)
    return seq


def require_room(tx: Transaction, address: str, waiting: int | None = None) -> None:
    """`waiting` is the mailbox's depth, if the caller knows it."""
    if (depth(tx, address) if waiting is None else waiting) >= MOST_WAITING:
        raise OverLimit(f"the mailbox of {address} is full: the limit is {MOST_WAITING:,} messages")


def depth(tx: Transaction, address: str) -> int:
    """How many messages wait."""
    return tx.value("SELECT waiting FROM mailboxes WHERE address = ?", address) or 0


def get(tx: Transaction, seq: int) -> Message | None:
    row = tx.row(f"SELECT {COLUMNS} FROM messages WHERE seq = ?", seq)
    return Message(*row) if row else None


def peek(tx: Transaction, address: str, limit: int, state: State = "waiting") -> list[Message]:
    """The next messages, steers first. Large ones make a batch shorter, but never empty."""
    batch: list[Message] = []
    room = MOST_BYTES_PER_BATCH
    for row in tx.stream(
        f"SELECT {COLUMNS} FROM messages WHERE mailbox = ? AND state = ? AND {OPEN}"
        " ORDER BY priority, seq LIMIT ?",
        address,
        state,
        limit,
    ):
        message = Message(*row)
        room -= len(message.body)
        if batch and room < 0:
            break
        batch.append(message)
    return batch


def browse(
    tx: Transaction, address: str | None, state: State, after: int, count: int
) -> Iterator[Message]:
    """A page of open mail in the order sent. Only held and dead mail can do without an address."""
    if address is None:
        wheres: list[tuple[str, list[object]]] = [(STUCK, [])]
    else:
        where = f"mailbox = ? AND priority = ? AND {OPEN}"
        wheres = [(where, [address, priority]) for priority in (STEER, NORMAL)]
    select = (
        f"SELECT {COLUMNS} FROM messages WHERE {{}} AND state = ? AND seq > ? ORDER BY seq LIMIT ?"
    )
    rows = (tx.stream(select.format(where), *args, state, after, count) for where, args in wheres)
    return (Message(*row) for row in islice(heapq.merge(*rows), count))


def has_open_about(tx: Transaction, address: str, about: str) -> bool:
    sql = f"SELECT 1 FROM messages WHERE mailbox = ? AND about = ? AND {OPEN} LIMIT 1"
    return bool(tx.row(sql, address, about))


def notices(tx: Transaction) -> list[Message]:
    """What the daemon itself has put into the operator's inbox."""
    rows = tx.rows(
        f"SELECT {COLUMNS} FROM messages"
        f" WHERE mailbox = '{HUMAN}' AND sender = '{SYSTEM}' AND state = 'waiting' ORDER BY seq"
    )
    return [Message(*row) for row in rows]


def of_turn(tx: Transaction, turn: int) -> list[Message]:
    """The messages that were last leased to a turn."""
    rows = tx.rows(f"SELECT {COLUMNS} FROM messages WHERE turn = ? ORDER BY priority, seq", turn)
    return [Message(*row) for row in rows]


def caused_by(tx: Transaction, turn: int) -> list[Message]:
    rows = tx.rows(f"SELECT {COLUMNS} FROM messages WHERE cause = ? ORDER BY seq", turn)
    return [Message(*row) for row in rows]


def lease(tx: Transaction, messages: Sequence[Message], turn: int | None) -> None:
    tx.execute_many(
        "UPDATE messages SET state = 'leased', turn = ? WHERE seq = ?",
        [(turn, message.seq) for message in messages],
    )
    _record(tx, "leased", messages)


def move(tx: Transaction, messages: Sequence[Message], state: State) -> None:
    """Settle, hold or bury messages, or let them wait again. Saves `attempts` and `seen_in`."""
    tx.execute_many(
        "UPDATE messages SET state = ?, attempts = ?, seen_in = ? WHERE seq = ?",
        [(state, message.attempts, message.seen_in, message.seq) for message in messages],
    )
    _record(tx, state, messages)


def reword(tx: Transaction, message: Message, payload: object) -> None:
    sql = "UPDATE messages SET body = ? WHERE seq = ?"
    tx.execute(sql, json.encode(payload).decode(), message.seq)


def revive(tx: Transaction, messages: Sequence[Message]) -> None:
    """The operator's word is outside input, so these start a new chain, with all their attempts."""
    tx.execute_many(
        "UPDATE messages SET state = 'waiting', attempts = 0, cause = NULL, turn = NULL, chain = 0"
        " WHERE seq = ?",
        [(message.seq,) for message in messages],
    )
    _record(tx, "waiting", messages)


def _record(tx: Transaction, state: State, messages: Sequence[Message]) -> None:
    for message in messages:
        tx.record(f"message.{state}", message.mailbox, message=message.seq)
