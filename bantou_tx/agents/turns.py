"""The record of each turn."""

from collections.abc import Iterator, Sequence

from msgspec import Struct, structs

from bantou_tx.agents import directory
from bantou_tx.agents.outcomes import CONSEQUENCES, Outcome, StopReason
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import Message
from bantou_tx.store import Transaction
from bantou_tx.store.transaction import Row, placeholders


class Turn(Struct):
    id: int
    agent: str
    runtime: str
    model: str | None
    account: str
    started_at: int
    parent: int | None = None
    """The turn whose message led to this one."""
    chain: int = 1
    """At most this many turns have run since the last outside input or progress."""
    retries: int = 0
    resumed: bool = False
    session_id: str | None = None
    task: str | None = None
    snapshot: str | None = None
    log: str | None = None
    """The session log, once the prompt has been sent."""
    log_start: int | None = None
    log_end: int | None = None
    stop_reason: StopReason | None = None
    finished_at: int | None = None
    outcome: Outcome | None = None
    reason: str | None = None
    """The outcome, or for `refused` the refusal's own code."""
    result: str = ""
    error: str = ""
    exit_code: int | None = None
    progress: bool = False
    """It changed the board or its files."""
    used_tools: bool = False
    denied: str = "[]"
    """JSON: the tool calls that were denied."""
    host: str = ""
    subject: str = ""
    """See `subjects.py`."""
    template: str = ""
    """The configured agent that it ran as, if any."""
    is_billed: bool = False
    """It is paid for by the token, and not by a subscription."""

    @property
    def allowance(self) -> str:
        """Whose `perAgentPerDay` it uses. Clones share their template's."""
        return self.template or self.agent

    @property
    def may_have_reached_the_model(self) -> bool:
        # The prompt goes out before it is recorded, and a daemon may die in between.
        was_prompted = bool(self.log) or self.log_end is not None or self.outcome == "cut_off"
        return was_prompted and self.outcome != "session_lost"

    @property
    def story(self) -> str:
        """Completes "The turn …"."""
        told = CONSEQUENCES[self.outcome].story if self.outcome else "is running"
        return f"{told}: {self.error[:500]}" if self.error else told


FIELDS = Turn.__struct_fields__[1:]
SELECT = f"SELECT id, {', '.join(FIELDS)} FROM turns"
INSERT = f"INSERT INTO turns ({', '.join(FIELDS)}) VALUES ({placeholders(FIELDS)})"
UPDATE = f"UPDATE turns SET {', '.join(f'{name} = ?' for name in FIELDS)} WHERE id = ?"


def start(
    tx: Transaction, entry: directory.AgentRecord, turn: Turn, messages: list[Message]
) -> None:
    turn.host = entry.host
    entry.turn = turn.id = tx.insert(INSERT, *structs.astuple(turn)[1:])
    entry.waiting_on = None
    directory.save(tx, entry)
    tx.record("turn.started", turn.agent, id=turn.id, messages=len(messages))
    deliver(tx, turn.id, messages)


def save(tx: Transaction, turn: Turn) -> None:
    tx.execute(UPDATE, *structs.astuple(turn)[1:], turn.id)


def get(tx: Transaction, turn: int | None) -> Turn | None:
    row = tx.row(f"{SELECT} WHERE id = ?", turn)
    return Turn(*row) if row else None


def unfinished(tx: Transaction, turn: int) -> Turn | None:
    found = get(tx, turn)
    return found if found and found.finished_at is None else None


def running(tx: Transaction) -> list[Turn]:
    return [Turn(*row) for row in tx.rows(f"{SELECT} WHERE finished_at IS NULL ORDER BY id")]


def newest(tx: Transaction, agent: str | None, limit: int, before: int | None = None) -> list[Turn]:
    return [Turn(*row) for row in tx.rows(*_newest(agent, limit, before))]


def browse(tx: Transaction, agent: str | None, limit: int, before: int | None) -> Iterator[Turn]:
    """`newest`, as they are read: each may have a long result."""
    return (Turn(*row) for row in tx.stream(*_newest(agent, limit, before)))


def _newest(agent: str | None, limit: int, before: int | None) -> Row:
    where, args = ("agent = ? AND", [agent]) if agent else ("", [])
    return f"{SELECT} WHERE {where} id < ? ORDER BY id DESC LIMIT ?", *args, before or 2**62, limit


def last(tx: Transaction, agent: str) -> Turn | None:
    return next(iter(newest(tx, agent, 1)), None)


def last_on(tx: Transaction, agent: str, subject: str) -> Turn | None:
    where = "subject = ? AND subject <> '' AND agent = ?"
    row = tx.row(f"{SELECT} WHERE {where} ORDER BY id DESC LIMIT 1", subject, agent)
    return Turn(*row) if row else None


def of_task(tx: Transaction, task: str, limit: int) -> list[Turn]:
    """Newest first, with its reviews."""
    rows = tx.rows(f"{SELECT} WHERE task = ? ORDER BY id DESC LIMIT ?", task, limit)
    return [Turn(*row) for row in rows]


def failed_alone(tx: Transaction, agent: str, outcomes: Sequence[str]) -> list[tuple[Turn, int]]:
    """The latest since a turn last completed that had one message, each with its number."""
    completed = tx.value(
        "SELECT id FROM turns WHERE agent = ? AND outcome = 'completed' ORDER BY id DESC LIMIT 1",
        agent,
    )
    rows = tx.rows(
        f"{SELECT} WHERE agent = ? AND id > ? AND outcome IN ({placeholders(outcomes)})"
        " ORDER BY id DESC LIMIT 20",
        *(agent, completed or 0, *outcomes),
    )
    sql = "SELECT message FROM deliveries WHERE turn = ?"
    found = ((Turn(*row), tx.column(sql, row[0])) for row in rows)
    return [(turn, messages[0]) for turn, messages in found if len(messages) == 1]


def ended_on(tx: Transaction, agent: str, subject: str, outcomes: Sequence[str]) -> list[Turn]:
    """The latest few, newest first."""
    indexed = "AND subject <> ''" if subject else ""
    rows = tx.rows(
        f"{SELECT} WHERE agent = ? AND subject = ? {indexed}"
        f" AND outcome IN ({placeholders(outcomes)}) ORDER BY id DESC LIMIT 12",
        *(agent, subject, *outcomes),
    )
    return [Turn(*row) for row in rows]


def following(tx: Transaction, agent: str, after: int) -> int | None:
    found: int | None = tx.value(
        "SELECT min(id) FROM turns WHERE agent = ? AND id > ?", agent, after
    )
    return found


def denied_since(tx: Transaction, first: int) -> list[Row]:
    return tx.rows(
        "SELECT agent, denied FROM turns WHERE id >= ? AND denied <> '[]' ORDER BY id", first
    )


def last_with_tools(tx: Transaction, agent: str) -> int | None:
    found: int | None = tx.value(
        "SELECT id FROM turns WHERE agent = ? AND (used_tools = 1 OR finished_at IS NULL)"
        " ORDER BY id DESC LIMIT 1",
        agent,
    )
    return found


def deliver(tx: Transaction, turn: int, messages: list[Message]) -> None:
    mailbox.lease(tx, messages, turn)
    tx.execute_many(
        "INSERT INTO deliveries (turn, message) VALUES (?, ?)",
        [(turn, message.seq) for message in messages],
    )


def delivered(tx: Transaction, turn: int) -> list[Message]:
    """The messages that a turn had, less those that have been pruned."""
    numbers = tx.column("SELECT message FROM deliveries WHERE turn = ?", turn)
    return [message for seq in numbers if (message := mailbox.get(tx, seq))]


def request_stop(tx: Transaction, agent: str, reason: StopReason) -> bool:
    """Have the agent's turn interrupted. Says whether it has one."""
    turn = directory.running_turn(tx, agent)
    if turn is None:
        return False
    # The operator's stop and reset outrank the reasons after which the turn would just go on.
    if tx.execute(
        "UPDATE turns SET stop_reason = ? WHERE id = ?"
        " AND (stop_reason IS NULL OR (? IN ('stopped', 'reset') AND stop_reason <> 'stopped'))",
        *(reason, turn, reason),
    ):
        tx.record("turn.interrupted", agent, id=turn, reason=reason)
    return True
