"""Tells a workspace that has lost its store from one that never had any."""

from pathlib import Path

from bantou_tx.errors import StartupError
from bantou_tx.text.escaping import one_line
from bantou_tx.workspace.files import write_atomically
from bantou_tx.workspace.layout import Layout

NAME = "had-a-store"
TEXT = b"While this file is here, the daemon refuses to replace a lost store with an empty one.\n"
COPIES = ("backups/bantou-*.db", "bantou-saved-*.db", "bantou-copied-*.db")
_HEADER_BYTES = 100
_USER_VERSION = slice(60, 64)


def loss(layout: Layout) -> str | None:
    """What is wrong, and after a semicolon what to do. Only while this process has it closed."""
    store, marker = layout.store, layout.root / NAME
    wal = Path(f"{store}-wal")
    has_wal = wal.is_file() and wal.stat().st_size > 0
    try:
        with store.open("rb") as file:
            header = file.read(_HEADER_BYTES)
    except FileNotFoundError:
        header = b""
    except OSError:
        # Opening it as a store says what is wrong.
        return None
    # A young store may have all its tables in the WAL.
    if len(header) == _HEADER_BYTES and (has_wal or header[_USER_VERSION] != bytes(4)):
        return None
    # SQLite would delete a WAL that it finds beside an empty file.
    in_the_way = [
        str(path) for path, is_there in ((marker, marker.exists()), (wal, has_wal)) if is_there
    ]
    if not in_the_way:
        return None
    copies = [path for pattern in COPIES for path in layout.root.glob(pattern)]
    newest = max(copies, key=lambda path: path.lstat().st_mtime, default="a backup")
    return one_line(
        f"the store {store} {'has been emptied' if store.exists() else 'is missing'};"
        f" to carry on, {f'move {wal.name} away and ' * has_wal}copy {newest} to that name."
        f" To start without its mail and board, move {' and '.join(in_the_way)} away"
    )


def require_no_loss(layout: Layout) -> None:
    if why := loss(layout):
        raise StartupError(why)


def place(layout: Layout) -> None:
    """Call this once the store has its tables."""
    try:
        if not (layout.root / NAME).exists():
            write_atomically(layout.root / NAME, TEXT)
    except OSError as error:
        raise layout.unwritable(error.strerror) from None
