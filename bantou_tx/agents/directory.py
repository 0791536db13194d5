"""Which agents exist: the configured team, its clones, and the caps."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from bantou_tx.config import schema
from bantou_tx.errors import UnknownAgent, did_you_mean
from bantou_tx.mail.mailbox import HUMAN
from bantou_tx.peers import residents
from bantou_tx.store import Transaction

Kind = Literal["member", "clone", "cap"]

TEAM: tuple[Kind, ...] = ("member", "clone")
CAP_PREFIX = "cap:"
PLACES_PER_KIND = 2**40
NEIGHBOURS = 10
"""How many names on each side of a mistyped one, in the alphabet, are compared with it."""
COLUMNS = (
    "address, kind, template, lifecycle, model, runtime, turn, setbacks, idle_turns, fingerprint,"
    " waiting_on, finished_turns, host, note, preparing"
)


class AgentRecord(Struct):
    address: str
    kind: Kind
    template: str | None
    """The configured agent that it runs as. A team agent with none leaves after its turn."""
    lifecycle: schema.Lifecycle
    model: str
    runtime: str
    turn: int | None
    setbacks: int
    idle_turns: int
    fingerprint: str | None
    waiting_on: str | None
    finished_turns: int
    host: str
    """In a fleet, where it runs."""
    note: str
    """What it is told with its next prompt."""
    preparing: str
    """The slow work that goes on before that prompt, if any."""


def get(tx: Transaction, address: str) -> AgentRecord | None:
    row = tx.row(f"SELECT {COLUMNS} FROM agents WHERE address = ?", address)
    return AgentRecord(*row) if row else None


def everyone(tx: Transaction) -> list[AgentRecord]:
    return [*team(tx), *caps(tx)]


def is_here(tx: Transaction, entry: AgentRecord) -> bool:
    """It is this daemon's to run."""
    return entry.host == tx.host


def is_unplaced(tx: Transaction, entry: AgentRecord) -> bool:
    return not (entry.host or is_here(tx, entry))


def team(tx: Transaction) -> list[AgentRecord]:
    """In the order of the config, and then the clones."""
    return [*_of_kind(tx, "member"), *_of_kind(tx, "clone")]


def caps(tx: Transaction) -> list[AgentRecord]:
    return _of_kind(tx, "cap")


def _of_kind(tx: Transaction, kind: Kind) -> list[AgentRecord]:
    rows = tx.rows(f"SELECT {COLUMNS} FROM agents WHERE kind = ? ORDER BY position", kind)
    return [AgentRecord(*row) for row in rows]


def page(
    tx: Transaction, kinds: Sequence[Kind], after: int, count: int
) -> list[tuple[int, AgentRecord]]:
    """Kind after kind, each agent with its place in that order."""
    found: list[tuple[int, AgentRecord]] = []
    for rank, kind in enumerate(kinds):
        start = rank * PLACES_PER_KIND
        rows = tx.rows(
            f"SELECT position, {COLUMNS} FROM agents WHERE kind = ? AND position > ?"
            " ORDER BY position LIMIT ?",
            *(kind, after - start, count - len(found)),
        )
        found += [(start + row[0], AgentRecord(*row[1:])) for row in rows]
    return found


def team_size(tx: Transaction) -> int:
    size: int = tx.value("SELECT count(*) FROM agents WHERE kind IN (?, ?)", *TEAM)
    return size


def names_starting(tx: Transaction, prefix: str) -> set[str]:
    """In lower case, since names may not differ by case alone."""
    sql = "SELECT lower(address) FROM agents WHERE lower(address) BETWEEN ? AND ?"
    return set(tx.column(sql, prefix.lower(), f"{prefix.lower()}~"))


def in_team(tx: Transaction, name: str) -> bool:
    return tx.value("SELECT kind FROM agents WHERE address = ?", name) in TEAM


def as_spelled_in_team(tx: Transaction, name: str) -> str | None:
    """The team agent, or the operator, that a name means whatever its case and spaces."""
    name = name.strip().lower()
    sql = "SELECT address FROM agents WHERE lower(address) = ? AND kind <> 'cap'"
    return HUMAN if name == HUMAN else tx.value(sql, name)


def waiting_in_team(tx: Transaction, name: str) -> int | None:
    """A team agent's waiting mail, or None for any other name. Every send asks both at once."""
    waiting: int | None = tx.value(
        "SELECT coalesce(waiting, 0) FROM agents LEFT JOIN mailboxes USING (address)"
        " WHERE address = ? AND kind IN (?, ?)",
        name,
        *TEAM,
    )
    return waiting


def could_be_agent(address: str) -> bool:
    """By its form alone: the operator's and the peers' mailboxes have no agent."""
    return address.startswith(CAP_PREFIX) or (address != HUMAN and ":" not in address)


def require(tx: Transaction, address: str) -> AgentRecord:
    if entry := get(tx, address):
        return entry
    raise unknown(tx, address)


def resolve(tx: Transaction, name: str) -> AgentRecord:
    """An address, or a cap's bare id if no team agent has that name."""
    return get(tx, name) or get(tx, CAP_PREFIX + name) or require(tx, name)


def unknown(tx: Transaction, name: str) -> UnknownAgent:
    known = [HUMAN]
    for side, order in (("<", "DESC"), (">=", "ASC")):
        known += tx.column(
            f"SELECT address FROM agents WHERE lower(address) {side} ? AND kind <> 'cap'"
            f" ORDER BY lower(address) {order} LIMIT ?",
            *(name[:200].lower(), NEIGHBOURS),
        )
    # wanman's CLI looks for the words "not found".
    return UnknownAgent(f'Agent "{name[:200]}" not found{did_you_mean(name, known)}')


def running_turn(tx: Transaction, address: str) -> int | None:
    turn: int | None = tx.value("SELECT turn FROM agents WHERE address = ?", address)
    return turn


def subscribers(tx: Transaction, event: str) -> list[str]:
    return tx.column("SELECT agent FROM subscriptions WHERE event = ?", event)


def add(
    tx: Transaction,
    address: str,
    kind: Kind,
    template: str | None,
    lifecycle: schema.Lifecycle,
    model: str,
    runtime: str,
) -> None:
    """An agent that exists keeps its session, and moves to the end of its kind."""
    # A cap is made where its directory is. A fleet places the others once they have work.
    host = tx.host if kind == "cap" else ""
    if get(tx, address) is None:
        tx.record("agent.added", address, **({"host": host} if host else {}))
    if kind != "cap":
        residents.ensure(tx, address)
    last = tx.value("SELECT max(position) FROM agents WHERE kind = ?", kind) or 0
    tx.execute(
        "INSERT INTO agents (address, kind, template, position, lifecycle, model, runtime, host)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (address) DO UPDATE SET kind = excluded.kind,"
        " template = excluded.template, position = excluded.position,"
        " lifecycle = excluded.lifecycle, model = excluded.model, runtime = excluded.runtime",
        *(address, kind, template, last + 1, lifecycle, model, runtime, host),
    )


def remove(tx: Transaction, address: str) -> None:
    tx.execute("DELETE FROM agents WHERE address = ?", address)
    tx.execute("DELETE FROM sessions WHERE agent = ? AND subject = ''", address)
    residents.remove(tx, address)
    tx.record("agent.removed", address)


def enrol(tx: Transaction, members: Sequence[schema.AgentConfig]) -> list[str]:
    """Make the team match the config. Returns the agents that are no longer in it."""
    configured = {member.name: member for member in members}
    for name, member in configured.items():
        add(tx, name, "member", name, member.lifecycle, member.model, member.runtime)
    for clone in _of_kind(tx, "clone"):
        if template := configured.get(clone.template or ""):
            add_clone(tx, clone.address, require(tx, template.name))
    tx.execute("DELETE FROM subscriptions")
    tx.execute_many(
        "INSERT INTO subscriptions (event, agent) VALUES (?, ?)",
        {(event, member.name) for member in members for event in member.events},
    )
    return [entry.address for entry in team(tx) if entry.template not in configured]


def add_clone(tx: Transaction, name: str, template: AgentRecord) -> None:
    add(tx, name, "clone", template.address, "on-demand", template.model, template.runtime)


def save(tx: Transaction, entry: AgentRecord) -> None:
    """Keep what a turn has changed."""
    tx.execute(
        "UPDATE agents SET turn = ?, setbacks = ?, idle_turns = ?, fingerprint = ?, waiting_on = ?,"
        " finished_turns = ?, note = ? WHERE address = ?",
        *(entry.turn, entry.setbacks, entry.idle_turns, entry.fingerprint, entry.waiting_on),
        *(entry.finished_turns, entry.note, entry.address),
    )


def set_preparing(tx: Transaction, address: str, what: str) -> None:
    tx.execute("UPDATE agents SET preparing = ? WHERE address = ?", what, address)
    tx.record("agent.preparing" if what else "agent.prepared", address)
