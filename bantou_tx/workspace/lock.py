"""One daemon per workspace."""

import os

import filelock

from bantou_tx.errors import StartupError
from bantou_tx.text.escaping import one_line
from bantou_tx.workspace.files import write_atomically
from bantou_tx.workspace.layout import Layout


def hold(layout: Layout) -> filelock.BaseFileLock:
    """Held until `release()`, so long as the result is kept. No child inherits it."""
    lock = filelock.FileLock(layout.lock, mode=0o600, thread_local=False)
    try:
        lock.acquire(blocking=False)
        write_atomically(layout.lock_holder, b"%d\n" % os.getpid())
    except filelock.Timeout:
        raise StartupError(
            one_line(
                f"the workspace {layout.root} is in use by another daemon (pid {_holder(layout)});"
                ' stop that one, or set another "workspace"'
            )
        ) from None
    except OSError as error:
        lock.release()
        raise layout.unwritable(error.strerror) from None
    return lock


def _holder(layout: Layout) -> str:
    try:
        return layout.lock_holder.read_text(errors="replace").strip()
    except OSError:
        return "unknown"
