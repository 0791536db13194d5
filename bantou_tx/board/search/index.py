"""Indexes records some time after they are written, so that writing them stays fast."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from msgspec import Struct, convert, json

from bantou_tx.board.search import engines, terms
from bantou_tx.board.search.sources import SOURCES, Source
from bantou_tx.store import Store, Transaction, facts

MOST_CHARACTERS = 200_000
"""How much of one record is indexed."""
# A step holds the writer, so every other write waits for it.
STEP_RECORDS = 200
STEP_CHARACTERS = 50_000


class IndexProgress(Struct):
    last: int = 0
    """The newest record that was looked at."""
    unfinished: list[int] = []
    """Those up to `last` that were still changing."""


async def catch_up(
    store: Store,
    sources: Iterable[Source] = SOURCES,
    is_stopped: Callable[[], bool] = lambda: False,
) -> None:
    """Index what the store holds now. What arrives meanwhile does not keep this from ending."""
    for source in sources:
        goal = await store.read(_newest, source)
        while not is_stopped() and await store.read(_is_behind, source, goal):
            await store.write(step, source)
        done = 0
        while not is_stopped() and await store.read(_has_edits, source, done):
            done = await store.write(_refresh, source, done)


def step(tx: Transaction, source: Source) -> None:
    progress, room = _progress(tx, source), STEP_CHARACTERS
    for key in _due(tx, source, progress):
        progress.last = max(progress.last, key)
        if (size := _add(tx, source, key)) is None:
            progress.unfinished.append(key)
            continue
        if key in progress.unfinished:
            progress.unfinished.remove(key)
        if (room := room - size) <= 0:
            break
    facts.put(tx, f"search.{source.table}", progress)


def _refresh(tx: Transaction, source: Source, after: int) -> int:
    """Indexes some edited records again. Returns the last one's key."""
    key, room = after, STEP_CHARACTERS
    for key in _edited(tx, source, after):
        tx.execute(f"DELETE FROM search_{source.table} WHERE rowid = ?", key)
        if (room := room - (_add(tx, source, key) or 0)) <= 0:
            break
    return key


def _add(tx: Transaction, source: Source, key: int) -> int | None:
    """Returns the size of its text, or None if it is still changing."""
    is_final, agent, sender, structured, *texts = tx.rows(
        f"SELECT {source.is_final}, {source.agent}, {source.sender}, {source.json},"
        f" {source.texts} FROM {source.table} WHERE {source.key} = ?",
        key,
    )[0]
    if not is_final:
        return None
    text = _text(structured, texts)
    marks = terms.marks(text, filter(None, (agent, sender)))
    engines.add(tx, f"search_{source.table}", key, text, marks)
    if source.edits:
        tx.execute(f"DELETE FROM {source.edits} WHERE edited = ?", key)
    return len(text)


def _has_edits(tx: Transaction, source: Source, after: int) -> bool:
    return bool(_edited(tx, source, after))


def _edited(tx: Transaction, source: Source, after: int) -> list[int]:
    """Only those that are in the index: `step` comes to the others."""
    if not source.edits:
        return []
    return tx.column(
        f"SELECT edited FROM {source.edits} WHERE edited > ? AND edited <= ?"
        " ORDER BY edited LIMIT ?",
        *(after, _progress(tx, source).last, STEP_RECORDS),
    )


def _progress(tx: Transaction, source: Source) -> IndexProgress:
    return convert(facts.get(tx, f"search.{source.table}", {}), IndexProgress)


def _newest(tx: Transaction, source: Source) -> int:
    return tx.value(f"SELECT max({source.key}) FROM {source.table}") or 0


def _is_behind(tx: Transaction, source: Source, goal: int) -> bool:
    return any(key <= goal for key in _due(tx, source, _progress(tx, source)))


def _due(tx: Transaction, source: Source, progress: IndexProgress) -> list[int]:
    select = f"SELECT {source.key} FROM {source.table} WHERE {source.key}"
    finished = [k for k in progress.unfinished if tx.row(f"{select} = ? AND {source.is_final}", k)]
    new = tx.column(f"{select} > ? ORDER BY {source.key} LIMIT ?", progress.last, STEP_RECORDS)
    return [*finished, *new]


def _text(structured: str | None, texts: Iterable[str | None]) -> str:
    pieces, room = [], MOST_CHARACTERS
    for piece in chain(filter(None, texts), _words(structured)):
        pieces.append(piece[:room])
        if (room := room - len(piece) - 1) <= 0:
            break
    return terms.plain(" ".join(pieces))


def _words(structured: str | None) -> Iterator[str]:
    """JSON without its quotes and escapes, which would split a phrase."""
    stack = [json.decode(structured or "null")]
    while stack:
        match stack.pop():
            case str(text):
                yield text
            case dict(fields):
                for name, value in reversed(fields.items()):
                    stack += [value, f"{name}:"]
            case list(items):
                stack += reversed(items)
            case value if value is not None:
                yield json.encode(value).decode()
