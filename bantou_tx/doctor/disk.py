"""Whether the workspace can be written, and has room."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from bantou_tx.config.schema import MB, Config
from bantou_tx.doctor.findings import Finding, fail, ok, warn

CHECK = "disk"
LOW = 5
"""It warns when less than this many times `minFreeDiskMb` is free."""


def check(config: Config) -> Iterator[Finding]:
    workspace, least = Path(config.workspace), config.retention.min_free_disk_mb
    if trouble := obstacle(workspace):
        yield fail(CHECK, trouble, 'set "workspace" to a directory of yours')
        return
    free = shutil.disk_usage(_nearest(workspace)).free // MB
    text = f"{free:,} MB are free for {workspace}"
    if free >= least * LOW:
        yield ok(CHECK, text)
    else:
        text += f", and no turn starts below {least:,} MB"
        advice = "free some space, or lower retention.minFreeDiskMb"
        yield (fail if free < least else warn)(CHECK, text, advice)


def obstacle(directory: Path) -> str | None:
    """Why it could not be created or written."""
    nearest = _nearest(directory)
    if not os.path.isdir(nearest):
        return f"cannot write to {directory}: {nearest} is not a directory"
    if not os.access(nearest, os.W_OK | os.X_OK):
        return f"cannot write to {directory}: {nearest} is not writable"
    return None


def _nearest(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if os.path.lexists(each))
