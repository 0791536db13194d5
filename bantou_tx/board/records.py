"""What tasks, initiatives and capsules share: an id that a prefix addresses, a status, a version.

A record's fields are its table's columns and, in camel case, its form on the wire.
"""

import uuid
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, Generic, Literal, TypeVar, get_origin

from msgspec import Struct, json, structs

from bantou_tx.board import listing
from bantou_tx.errors import Invalid, Missing, Refusal
from bantou_tx.store.transaction import Row, Transaction, placeholders

ScopeType = Literal["code", "docs", "tests", "ops", "mixed"]

SHORT = 8
"""How much of an id is shown. No new record shares that much with another."""
TOP_PRIORITY = 1000
LAST_CHARACTER = "\U0010ffff"


class Record(Struct, rename="camel", omit_defaults=True, frozen=True):
    id: str
    status: str
    created_at: int
    updated_at: int
    version: int

    @property
    def short_id(self) -> str:
        return self.id[:SHORT]


R = TypeVar("R", bound=Record)


class Table(Generic[R]):
    """Reads and writes one kind of record, and keeps its count for each status."""

    def __init__(self, name: str, concept: str, record: type[R], key: str) -> None:
        """`key` is the column that lists are sorted by."""
        self.name, self.concept, self._record, self._key = name, concept, record, key
        self._fields = record.__struct_fields__
        self._columns = ", ".join(self._fields)
        self._decoders = {
            index: json.Decoder(field.type).decode
            for index, field in enumerate(structs.fields(record))
            if get_origin(field.type) is list or isinstance(field.type, type(Struct))
        }

    def first_version(self, tx: Transaction) -> dict[str, Any]:
        """The id, times and version of a record that is made now."""
        while True:
            id = str(uuid.uuid4())
            if not self.starting_with(tx, id[:SHORT]):
                return {"id": id, "created_at": tx.now, "updated_at": tx.now, "version": 1}

    def starting_with(self, tx: Transaction, prefix: str) -> list[str]:
        """At most two ids, which is enough to tell whether the prefix is ambiguous."""
        prefix = prefix.lower()
        found = tx.column(
            f"SELECT id FROM {self.name} WHERE id >= ? AND id < ? ORDER BY id LIMIT 2",
            prefix,
            prefix + LAST_CHARACTER,
        )
        return [prefix] if prefix in found else found

    def find(self, tx: Transaction, prefix: str) -> R | None:
        ids = self.starting_with(tx, prefix)
        return self.get(tx, ids[0]) if len(ids) == 1 else None

    def completed(self, tx: Transaction, prefix: str | None) -> str | None:
        """For a filter: the whole id, or else the prefix as it is, which matches nothing."""
        ids = self.starting_with(tx, prefix) if prefix else []
        return ids[0] if len(ids) == 1 else prefix

    def has(self, tx: Transaction, whole_id: str) -> bool:
        return bool(tx.row(f"SELECT 1 FROM {self.name} WHERE id = ?", whole_id))

    def get(self, tx: Transaction, whole_id: str) -> R:
        return self.select(tx, "id = ?", whole_id)[0]

    def require(self, tx: Transaction, prefix: str) -> R:
        """The record that a request is addressed to."""
        return self.get(tx, self._only(tx, prefix, Missing, ""))

    def refer(self, tx: Transaction, prefix: str | None, parameter: str) -> str | None:
        """The whole id of the record that an optional parameter names."""
        return self.refer_all(tx, [prefix], parameter)[0] if prefix else None

    def refer_all(self, tx: Transaction, prefixes: Iterable[str], parameter: str) -> list[str]:
        ids = (self._only(tx, prefix, Invalid, f'"{parameter}": ') for prefix in prefixes)
        return list(dict.fromkeys(ids))

    def _only(self, tx: Transaction, prefix: str, refusal: type[Refusal], lead: str) -> str:
        ids = self.starting_with(tx, prefix)
        if len(ids) == 1:
            return ids[0]
        hint = ": several ids start that way, so give more of it" if ids else ""
        raise refusal(f'{lead}{self.concept.title()} "{prefix}" not found{hint}')

    def select(self, tx: Transaction, where: str, *args: object) -> list[R]:
        rows = tx.rows(f"SELECT {self._columns} FROM {self.name} WHERE {where}", *args)
        return [self._load(row) for row in rows]

    def page(
        self, tx: Transaction, filters: listing.Filters, after: int | None, count: int
    ) -> Iterator[tuple[int, R]]:
        columns = f"{self._key}, {self._columns}"
        rows = listing.page(tx, self.name, columns, filters, self._key, after, count)
        return ((row[0], self._load(row[1:])) for row in rows)

    def insert(self, tx: Transaction, record: R) -> None:
        tx.execute(
            f"INSERT INTO {self.name} ({self._columns}) VALUES ({placeholders(self._fields)})",
            *map(_stored, structs.astuple(record)),
        )
        self._count(tx, record.status, 1)

    def update(self, tx: Transaction, old: R, new: R) -> R:
        """Write what differs as the next version."""
        new = structs.replace(new, updated_at=tx.now, version=old.version + 1)
        names = differences(old, new)
        tx.execute(
            f"UPDATE {self.name} SET {', '.join(f'{name} = ?' for name in names)} WHERE id = ?",
            *(_stored(getattr(new, name)) for name in names),
            old.id,
        )
        if new.status != old.status:
            self._count(tx, old.status, -1)
            self._count(tx, new.status, 1)
        return new

    def counts(self, tx: Transaction) -> dict[str, int]:
        """How many records have each status."""
        return dict(
            tx.rows(
                "SELECT status, records FROM board_counts WHERE concept = ? AND records > 0",
                self.concept,
            )
        )

    def _count(self, tx: Transaction, status: str, step: int) -> None:
        tx.execute(
            "INSERT INTO board_counts (concept, status, records) VALUES (?, ?, ?) ON CONFLICT"
            " (concept, status) DO UPDATE SET records = board_counts.records + excluded.records",
            *(self.concept, status, step),
        )

    def _load(self, row: Row) -> R:
        values = list(row)
        for index, decode in self._decoders.items():
            values[index] = decode(values[index])
        return self._record(*values)


def edited(record: R, **changes: Any) -> R:
    """A copy with the changes. As in wanman, None and "" leave a field as it is."""
    given = {name: value for name, value in changes.items() if value not in (None, "")}
    return structs.replace(record, **given)


def differences(old: R, new: R) -> list[str]:
    return [name for name in old.__struct_fields__ if getattr(old, name) != getattr(new, name)]


def transition(old: R, new: R) -> dict[str, object]:
    """What the journal says of an update."""
    names = dict(zip(old.__struct_fields__, old.__struct_encode_fields__, strict=True))
    fields = [names[name] for name in differences(old, new)]
    told: dict[str, object] = {"from": old.status, "to": new.status, "fields": fields}
    if old.status == new.status:
        values = [getattr(new, name) for name in differences(old, new)]
        told["checksum"] = zlib.crc32(json.encode(values))
    return told


def short(ids: Iterable[str]) -> str:
    return ", ".join(whole[:SHORT] for whole in ids)


def _stored(value: object) -> object:
    return json.encode(value).decode() if isinstance(value, list | Struct) else value
