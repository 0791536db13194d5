"""A copy of the store as of one commit, taken while the daemon goes on writing."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from twisted.internet.threads import deferToThread

from bantou_tx import times
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import MB
from bantou_tx.errors import Conflict, Invalid, OverLimit, Refusal
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.store import Store
from bantou_tx.workspace.files import make_private_directory


class Backup(Params):
    path: Annotated[
        str,
        Meta(
            description="A new file, or a directory, on the daemon's machine. Default: `backups/`."
        ),
    ] = ""


class Copy(Result):
    path: str
    bytes: int


@operation("store.backup", callers=OPERATOR)
async def backup(store: Store, config: LiveConfig, caller: Caller, params: Backup) -> Copy:
    """Write a consistent copy of the store. It never replaces a file."""
    if not store.is_a_file:
        raise Refusal("the store is on PostgreSQL: back it up with pg_dump")
    stamp = times.to_iso(await store.read(lambda tx: tx.now)).replace(":", "")
    spare = config.current.retention.min_free_disk_mb * MB

    def copy() -> Copy:
        target = _target(store.path, params.path, f"bantou-{stamp}.db")
        _require_room(store.path, target.parent, spare)
        _write(store.path, target)
        return Copy(path=str(target), bytes=target.stat().st_size)

    try:
        return await deferToThread(copy)
    except FileExistsError as error:
        raise Conflict(f"{error.filename} exists, and a backup replaces nothing") from error
    except (OSError, sqlite3.Error) as error:
        why = getattr(error, "strerror", None) or error
        raise Refusal(f"cannot write a backup to {params.path or 'backups/'}: {why}") from error


def _target(store: Path, path: str, name: str) -> Path:
    target = Path(path) if path else store.with_name("backups")
    if not target.is_absolute() or "\0" in path:
        raise Invalid('"path" must be an absolute path')
    if not path:
        make_private_directory(target)
    if target.is_dir() or path.endswith("/"):
        target /= name
    if target.resolve() in [Path(f"{store.resolve()}-{end}") for end in ("journal", "shm", "wal")]:
        raise Invalid(f"{target} is a name that the store itself uses: choose another")
    if os.path.lexists(target):
        raise FileExistsError(0, "", str(target))
    return target


def _require_room(store: Path, folder: Path, spare: int) -> None:
    """A backup must not be what fills the store's own disk."""
    shares_disk = folder.stat().st_dev == store.stat().st_dev
    needed, free = store.stat().st_size + spare * shares_disk, shutil.disk_usage(folder).free
    if free < needed:
        raise OverLimit(
            f"{folder} has {free // MB} MB free, and the backup needs {-(-needed // MB)} MB"
            + " with retention.minFreeDiskMb" * shares_disk
        )


def _write(store: Path, target: Path) -> None:
    with tempfile.TemporaryDirectory(prefix=".bantou-backup-", dir=target.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600)
        with closing(sqlite3.connect(store)) as source, closing(sqlite3.connect(draft)) as copy:
            copy.execute("PRAGMA fullfsync = ON")
            # In one step it is one read transaction, which in WAL mode holds no writer up.
            source.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        _sync(draft)
        # Claims the name. A hard link would do it in one step, but many backup disks have none.
        target.touch(0o600, exist_ok=False)
        os.replace(draft, target)
    _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
