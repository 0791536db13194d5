"""What the store holds and the brain does not have yet."""

import uuid

from msgspec import Struct, structs

from bantou_tx.board import artifacts, context
from bantou_tx.board.artifacts import Artifact
from bantou_tx.board.context import Entry
from bantou_tx.store import Change, Transaction, facts, journal

WINDOW = 2000
"""How many journal rows one batch covers."""
MOST_RECORDS = 200
MOST_CHARACTERS = 1_000_000


class Position(Struct, frozen=True):
    """How far the mirror has got. It is kept in the brain, so an empty brain gets everything."""

    seq: int
    """The last journal row that has been mirrored."""
    at: int
    """That row's time. A store that was restored from a backup has another row there."""
    artifact: int | None = None
    entry: int | None = None
    """While the tables are copied whole, the key in each to go on from."""


class Batch(Struct):
    """Records to copy in one transaction, and the position after them."""

    position: Position
    artifacts: list[Artifact] = []
    entries: list[Entry] = []
    characters: int = 0

    @property
    def is_full(self) -> bool:
        records = len(self.artifacts) + len(self.entries)
        return records >= MOST_RECORDS or self.characters >= MOST_CHARACTERS

    def add(self, record: Artifact | Entry | None) -> None:
        if isinstance(record, Artifact):
            self.artifacts.append(record)
            self.characters += len(record.content or "") + len(str(record.metadata))
        elif record:
            self.entries.append(record)
            self.characters += len(record.value)

    def move(self, **position: int | None) -> None:
        self.position = structs.replace(self.position, **position)


def source(tx: Transaction) -> str:
    """Tells this store from the others in a brain. Daemons that share the store share it."""
    name: str = facts.get(tx, "brain.source") or str(uuid.uuid4())
    facts.put(tx, "brain.source", name)
    return name


def is_mirrored(change: Change) -> bool:
    return change.kind.startswith(("artifact.", "context."))


def after(tx: Transaction, position: Position | None) -> Batch:
    """The next batch. With nothing to copy, it has the position that was given."""
    if position and (position.artifact, position.entry) != (None, None):
        return _copy(tx, position)
    if position and (changes := _changes_after(tx, position)) is not None:
        return _follow(tx, position, changes)
    newest = journal.after(tx, journal.head(tx) - 1, 1)
    seq, at = (newest[0].seq, newest[0].at) if newest else (0, 0)
    return _copy(tx, Position(seq, at, artifact=0, entry=0))


def _changes_after(tx: Transaction, position: Position) -> list[Change] | None:
    """None if the journal no longer holds the changes after that position."""
    changes = journal.after(tx, position.seq - 1, WINDOW + 1)
    if position.seq:
        if not changes or (changes[0].seq, changes[0].at) != (position.seq, position.at):
            return None
        del changes[0]
    return None if changes and changes[-1].seq != position.seq + len(changes) else changes


def _follow(tx: Transaction, position: Position, changes: list[Change]) -> Batch:
    batch, seen, last = Batch(position), set(), None
    for last in changes:
        key = last.detail.get("artifact", last.detail.get("key", ""))
        if is_mirrored(last) and key not in seen:
            seen.add(key)
            batch.add(artifacts.get(tx, key) if isinstance(key, int) else context.get(tx, key))
            if batch.is_full:
                break
    if last:
        batch.move(seq=last.seq, at=last.at)
    return batch


def _copy(tx: Transaction, position: Position) -> Batch:
    """What changes meanwhile is in the journal, after the row at which the copy began."""
    batch = Batch(position)
    while batch.position.artifact is not None and not batch.is_full:
        artifact = artifacts.following(tx, batch.position.artifact)
        batch.add(artifact)
        batch.move(artifact=artifact.id if artifact else None)
    while batch.position.entry is not None and not batch.is_full:
        key, entry = next(context.page(tx, batch.position.entry, 1), (None, None))
        batch.add(entry)
        batch.move(entry=key)
    return batch
