"""Copies what git does not carry, such as `.env`, from the user's checkout into a worktree."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from bantou_tx.sandbox.untrusted import Untrusted
from bantou_tx.workspace.problems import NotPrepared


def copy(patterns: Sequence[str], checkout: Path, worktree: Path, workspace: Path) -> None:
    """Patterns are those of `.gitignore`. A file that the worktree has is left alone."""
    try:
        wanted = GitIgnoreSpec.from_lines(patterns)
    except ValueError as error:
        raise NotPrepared(f"worktree.copy: {error}") from None
    for source in _files(checkout, workspace.resolve()):
        name = source.relative_to(checkout)
        target = worktree / name
        if wanted.match_file(name) and not os.path.lexists(target):
            _copy(source, worktree, name)


def _copy(source: Path, worktree: Path, name: Path) -> None:
    # A commit may have put a link where the checkout has a directory.
    if any((worktree / each).is_symlink() for each in name.parents[:-1]):
        return
    if source.is_symlink():
        Untrusted(worktree).link(name, source.readlink())
        return
    status = source.stat()
    with open(source, "rb") as original, Untrusted(worktree).replacing(name) as file:
        shutil.copyfileobj(original, file)
        file.flush()
        os.fchmod(file.fileno(), status.st_mode & 0o777)
        os.utime(file.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))


def _files(directory: Path, workspace: Path) -> Iterator[Path]:
    for path in directory.iterdir():
        if path.name == ".git" or path == workspace or path == workspace / "worktree":
            continue
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir() and os.access(path, os.R_OK | os.X_OK):
            yield from _files(path, workspace)
