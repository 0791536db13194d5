"""Copies what git does not carry, such as `.env`, from the user's checkout into a worktree."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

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
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(".bantou-copying")
            draft.unlink(missing_ok=True)
            shutil.copy2(source, draft, follow_symlinks=False)
            draft.rename(target)


def _files(directory: Path, workspace: Path) -> Iterator[Path]:
    for path in directory.iterdir():
        if path.name == ".git" or path == workspace or path == workspace / "worktree":
            continue
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir() and os.access(path, os.R_OK | os.X_OK):
            yield from _files(path, workspace)
