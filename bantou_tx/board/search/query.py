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
    id: int
    at: int
    agent: str
    """The artifact's author, the message's mailbox, or the turn's agent."""
    label: str | None
    """The artifact's path, the message's type, or the turn's outcome."""
    sender: str | None = None
    snippet: str = ""


def find(
    tx: Transaction,
    wanted: Sequence[str],
    before: Mapping[Source, int],
    agent: str | None,
    reader: str | None,
    count: int,
) -> list[Hit]:
    """`before` has the sources to look in, each with the id to stay below.

    `agent` narrows the search to that agent's records. `reader` is the agent that asks, if any.
    """
    found = []
    for source, key in before.items():
        names = [name for name in (agent, reader if source.is_private else None) if name]
        found.append([(hit, source) for hit in _find_in(tx, source, wanted, names, key, count)])
    newest = list(islice(heapq.merge(*found, key=lambda pair: -pair[0].at), count))
    for hit, source in newest:
        text = tx.value(f"SELECT text FROM search_{source.table} WHERE rowid = ?", hit.id)
        hit.snippet = terms.snippet(text, wanted)
    return [hit for hit, _ in newest]


def _find_in(
    tx: Transaction,
    source: Source,
    wanted: Sequence[str],
    names: Sequence[str],
    before: int,
    count: int,
) -> list[Hit]:
    index = f"search_{source.table}"
    # The index cannot tell every two names apart.
    is_theirs = f" AND ? IN ({source.agent}, {source.sender})" * len(names)
    matches, args = engines.matching(tx, index, terms.phrases(wanted, names))
    rows = tx.rows(
        f"SELECT {source.key}, {source.at}, {source.agent}, {source.label}, {source.sender}"
        f" FROM {index} CROSS JOIN {source.table}"
        f" WHERE {source.key} = {index}.rowid AND {matches} AND {index}.rowid < ?{is_theirs}"
        f" ORDER BY {index}.rowid DESC LIMIT ?",
        *(*args, before, *names, count),
    )
    return [Hit(source.kind, *row) for row in rows]
