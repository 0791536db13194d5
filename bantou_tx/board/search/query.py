"""Asks the index. Hits come newest first."""

import heapq
from collections.abc import Mapping, Sequence
from itertools import islice

from msgspec import Struct

from bantou_tx.board.search import engines, terms
from bantou_tx.board.search.sources import Kind, Source
from bantou_tx.store import Transaction


class Hit(Struct, omit_defaults=True):
    kind: Kind
    id: int | str
    """A number, except for a task."""
    at: int
    agent: str
    """The artifact's author, the message's mailbox, the turn's agent, or the task's assignee."""
    label: str | None
    """The artifact's path, the message's type, the turn's outcome, or the task's status."""
    sender: str | None = None
    title: str | None = None
    snippet: str = ""


def find(
    tx: Transaction,
    wanted: Sequence[str],
    before: Mapping[Source, int],
    agent: str | None,
    reader: str | None,
    count: int,
) -> list[tuple[int, Hit]]:
    """Each hit with its key. `before` has the sources to look in, each with the key to stay below.

    `agent` narrows the search to that agent's records. `reader` is the agent that asks, if any.
    """
    found = []
    for source, key in before.items():
        names = [name for name in (agent, reader if source.is_private else None) if name]
        found.append([(*each, source) for each in _find_in(tx, source, wanted, names, key, count)])
    newest = list(islice(heapq.merge(*found, key=lambda each: -each[1].at), count))
    for key, hit, source in newest:
        text = tx.value(f"SELECT text FROM search_{source.table} WHERE rowid = ?", key)
        hit.snippet = terms.snippet(text, wanted)
    return [(key, hit) for key, hit, _ in newest]


def _find_in(
    tx: Transaction,
    source: Source,
    wanted: Sequence[str],
    names: Sequence[str],
    before: int,
    count: int,
) -> list[tuple[int, Hit]]:
    index = f"search_{source.table}"
    # The index cannot tell every two names apart.
    is_theirs = f" AND ? IN ({source.agent}, {source.sender})" * len(names)
    matches, args = engines.matching(tx, index, terms.phrases(wanted, names))
    rows = tx.rows(
        f"SELECT {source.key}, {source.id or source.key}, {source.at}, {source.agent},"
        f" {source.label}, {source.sender}, {source.title}"
        f" FROM {index} CROSS JOIN {source.table}"
        f" WHERE {source.key} = {index}.rowid AND {matches} AND {index}.rowid < ?{is_theirs}"
        f" ORDER BY {index}.rowid DESC LIMIT ?",
        *(*args, before, *names, count),
    )
    return [(key, Hit(source.kind, *row)) for key, *row in rows]
