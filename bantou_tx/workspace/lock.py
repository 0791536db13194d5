"""One daemon per workspace."""

import fcntl
import os
from contextlib import ExitStack

import filelock

from bantou_tx.errors import StartupError
from bantou_tx.text.escaping import one_line
from bantou_tx.workspace.files import write_atomically
from bantou_tx.workspace.layout import Layout


class InUse(StartupError):
    """Another process has the lock."""


def hold(layout: Layout) -> ExitStack:
    """Held until `close()`, so long as the result is kept. No child inherits it."""
    try:
        with ExitStack() as held:
            _lock_directory(layout, held)
            lock = filelock.FileLock(layout.lock, mode=0o600, thread_local=False)
            held.enter_context(lock.acquire(blocking=False))
            write_atomically(layout.lock_holder, b"%d\n" % os.getpid())
            return held.pop_all()
    except (filelock.Timeout, BlockingIOError):
        raise InUse(
            one_line(
                f"the workspace {layout.root} is in use by another daemon (pid {_holder(layout)});"
                ' stop that one, or set another "workspace"'
            )
        ) from None
    except OSError as error:
        raise layout.unwritable(error.strerror) from None


def _lock_directory(layout: Layout, held: ExitStack) -> None:
    """Removing the lock's file does not lift this one."""
    directory = os.open(layout.root, os.O_RDONLY)
    held.callback(os.close, directory)
    try:
        fcntl.flock(directory, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:
        # NFS locks only what is open for writing. The file's lock serves there.
        pass


def _holder(layout: Layout) -> str:
    try:
        return layout.lock_holder.read_text(errors="replace").strip()
    except OSError:
        return "unknown"
