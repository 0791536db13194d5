"""Holds mail that keeps agents answering each other to no effect."""

from bantou_tx.agents import turns
from bantou_tx.agents.guards import alerts
from bantou_tx.agents.turns import Turn
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import Message
from bantou_tx.store import Transaction

LONGEST = 30
WATCHED_FROM = 5
"""From this length on, each turn's worktree is searched for changes, which takes a while."""


def hold_endless(tx: Transaction, messages: list[Message]) -> list[Message]:
    """Hold those that would make a chain too long, and return the others."""
    flowing = []
    for message in messages:
        if _behind(tx, message) < LONGEST:
            flowing.append(message)
            continue
        ring = _ring(_links(tx, message.cause), message.mailbox)
        if _brought(tx, message):
            ring.append(message.sender)
        if not any(mailbox.peek(tx, agent, 1, "held") for agent in ring):
            alerts.alert(
                tx,
                "loop",
                message.mailbox,
                f"{LONGEST} turns in a row had no outside input and changed nothing: "
                f"{' -> '.join([*ring, ring[0]])}. Message {message.seq} is held; "
                f"`bantou retry {message.seq}` lets it through.",
                ring=ring,
                message=message.seq,
            )
        mailbox.move(tx, [message], "held")
    return flowing


def link(tx: Transaction, turn: Turn, messages: list[Message]) -> None:
    """Put a new turn on the shortest chain among its messages'."""
    if messages:
        length, cause = min((_behind(tx, m), m.cause or 0) for m in messages)
        turn.parent, turn.chain = cause or None, length + 1
    elif (previous := turns.last(tx, turn.agent)) and not previous.progress:
        # Starting by itself is no outside input, so it must not revive a ring that was held.
        turn.parent, turn.chain = previous.parent, previous.chain


def carried(tx: Transaction) -> int:
    """The length that mail from the current turn takes to another host."""
    links = _links(tx, tx.turn)
    # No host can count again through another's turns. But in a ring, the turn that an agent had
    # before is one lap back, so its progress starts the count afresh.
    earlier = (turn for each in links for turn in turns.newest(tx, each.agent, 1, before=each.id))
    return len(links) if any(turn.progress for turn in earlier) else _counted(links)


def _behind(tx: Transaction, message: Message) -> int:
    return _length(tx, message.cause) + _brought(tx, message)


def _brought(tx: Transaction, message: Message) -> int:
    if "@" not in message.sender and message.sender != mailbox.SYSTEM:
        return 0
    return tx.value("SELECT chain FROM messages WHERE seq = ?", message.seq) or 0


def _counted(links: list[Turn]) -> int:
    """A first turn's own chain includes the turns on other hosts."""
    return len(links) + (links[-1].chain - 1 if links and links[-1].parent is None else 0)


def _length(tx: Transaction, cause: int | None) -> int:
    turn = turns.get(tx, cause)
    if turn is None or turn.progress:
        return 0
    # A turn's progress may be known only after its mail has started the next, so count again.
    return turn.chain if turn.chain < LONGEST else _counted(_links(tx, cause))


def _links(tx: Transaction, cause: int | None) -> list[Turn]:
    """The fruitless turns that led here, newest first."""
    links: list[Turn] = []
    while len(links) < LONGEST and (turn := turns.get(tx, cause)) and not turn.progress:
        links.append(turn)
        cause = turn.parent
    return links


def _ring(links: list[Turn], start: str) -> list[str]:
    """The agents of the chain in the order in which mail passes, beginning with `start`."""
    newest_first = dict.fromkeys([start, *(turn.agent for turn in links)])
    return [start, *reversed(list(newest_first)[1:])]
