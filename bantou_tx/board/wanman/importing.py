"""Adds what the store does not have yet, so an import that was cut off can simply be repeated."""

import sqlite3
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import Struct, json, structs
from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx.board import capsules, context, dependencies, initiatives, tasks
from bantou_tx.board.wanman.rows import RowConverter, WanmanMessage
from bantou_tx.board.wanman.snapshot import Fields, WanmanDatabase
from bantou_tx.errors import Invalid, StartupError
from bantou_tx.mail import mailbox
from bantou_tx.store import Store, Transaction, facts

STEP = 200
"""How many records share a transaction. Every other write waits for it."""

log = Logger()


class Imported(Struct, rename="camel"):
    """How many records were added."""

    context: int = 0
    initiatives: int = 0
    tasks: int = 0
    capsules: int = 0
    messages: int = 0
    undelivered: int = 0
    """Those of the messages that now wait in a mailbox."""
    dropped_references: int = 0
    """Dependencies and links that named no record, or several, or made a cycle."""


async def import_wanman(store: Store, path: Path) -> Imported:
    """Raises Invalid if the file is not a wanman database or cannot be read."""
    total = Imported()
    try:
        snapshot = await deferToThread(WanmanDatabase, path, store.path.parent)
        try:
            records = _records(snapshot)
            while batch := await deferToThread(lambda: list(islice(records, STEP))):
                total = await store.write(_add_all, batch, total)
        finally:
            await deferToThread(snapshot.close)
    except (Invalid, OSError, ValueError, sqlite3.Error) as error:
        raise Invalid(f"cannot import {path}: {error}") from error
    return total


async def import_once(store: Store, path: Path) -> None:
    """The config's `dbPath`, at the first start that finds the file."""
    fact = f"imported:{path}"
    if not path.is_file() or await store.read(facts.get, fact):
        return
    try:
        counts = await import_wanman(store, path)
    except Invalid as error:
        raise StartupError(f"dbPath: {error}") from None
    await store.write(facts.put, fact, True)
    log.info("imported {path}: {counts}", path=path, counts=json.encode(counts).decode())


Adder = Callable[[Transaction, Any, Imported], bool]
"""Adds a record and counts it, or returns False because the store has it."""


def _records(snapshot: WanmanDatabase) -> Iterator[tuple[Adder, object, int]]:
    """Each record, with how to add it and how many of its references were dropped."""
    converter = RowConverter(snapshot)
    # Mail comes last: it wakes agents, and they should find the whole board.
    tables: list[tuple[str, Callable[[Fields], object], Adder]] = [
        ("context", converter.entry, _add_entry),
        ("initiatives", converter.initiative, _add_initiative),
        ("tasks", converter.task, _add_task),
        ("change_capsules", converter.capsule, _add_capsule),
        ("messages", converter.message, _add_message),
    ]
    for table, read, add in tables:
        for row in snapshot.rows(table):
            converter.dropped = 0
            yield add, read(row), converter.dropped


def _add_all(tx: Transaction, batch: list[tuple[Adder, object, int]], total: Imported) -> Imported:
    # The store may run a rule twice, so the caller's counts are left as they are.
    total = structs.replace(total)
    for add, record, dropped in batch:
        if add(tx, record, total):
            total.dropped_references += dropped
    return total


def _add_entry(tx: Transaction, entry: context.Entry, total: Imported) -> bool:
    if context.get(tx, entry.key):
        return False
    context.put(tx, entry.key, entry.value, entry.updated_by, entry.updated_at)
    total.context += 1
    return True


def _add_initiative(tx: Transaction, initiative: initiatives.Initiative, total: Imported) -> bool:
    if initiatives.INITIATIVES.has(tx, initiative.id):
        return False
    initiatives.add(tx, initiative)
    total.initiatives += 1
    return True


def _add_task(tx: Transaction, task: tasks.Task, total: Imported) -> bool:
    if tasks.TASKS.has(tx, task.id):
        return False
    tasks.add(tx, structs.replace(task, depends_on=_acyclic(tx, task.id, task.depends_on, total)))
    total.tasks += 1
    return True


def _add_capsule(tx: Transaction, capsule: capsules.Capsule, total: Imported) -> bool:
    if capsules.CAPSULES.has(tx, capsule.id):
        return False
    blocked_by = _acyclic(tx, capsule.id, capsule.blocked_by, total)
    capsules.add(tx, structs.replace(capsule, blocked_by=blocked_by), mailbox.SYSTEM)
    total.capsules += 1
    return True


def _acyclic(tx: Transaction, dependant: str, needed: list[str], total: Imported) -> list[str]:
    circular = dependencies.closing_a_cycle(tx, dependant, set(needed))
    total.dropped_references += len(circular)
    return [one for one in needed if one not in circular]


def _add_message(tx: Transaction, message: WanmanMessage, total: Imported) -> bool:
    if not tx.execute(
        "INSERT INTO imported_messages (id) VALUES (?) ON CONFLICT DO NOTHING", message.id
    ):
        return False
    total.messages += 1
    if message.is_delivered:
        tx.execute(
            "INSERT INTO messages (mailbox, sender, kind, body, priority, sent_at, state)"
            " VALUES (?, ?, ?, ?, ?, ?, 'settled')",
            *(message.to, message.sender, message.kind, json.encode(message.payload).decode()),
            *(message.priority, message.sent_at),
        )
        return True
    seq = mailbox.post(
        tx, message.to, message.sender, message.kind, message.payload, message.priority
    )
    tx.execute("UPDATE messages SET sent_at = ? WHERE seq = ?", message.sent_at, seq)
    total.undelivered += 1
    return True
