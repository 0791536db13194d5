"""What an agent has changed. Looking takes none of git's locks and leaves its index alone."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from twisted.internet.threads import deferToThread

from bantou_tx.workspace.files import stamp
from bantou_tx.workspace.git import CAP_FILES, Git, GitFailed, confined_to

MOST_FILES = 20_000
MOST_DIFF = 1024 * 1024

_STATUS = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall")
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


async def fingerprint(reactor: Any, git: Git, directory: Path, worktree: Path | None) -> str | None:
    return await _fingerprint(reactor, git, _files_in(directory), worktree)


async def cap_fingerprint(reactor: Any, git: Git, directory: Path) -> str | None:
    """Leaves out the daemon's own files, which every turn changes."""
    if (directory / ".git").exists():
        return await _fingerprint(reactor, git, iter(()), directory)
    ours = tuple(os.path.join(directory, name) for name in CAP_FILES)
    files = (path for path in _files_in(directory) if not path.startswith(ours))
    return await _fingerprint(reactor, git, files, None)


async def _fingerprint(
    reactor: Any, git: Git, files: Iterator[str], worktree: Path | None
) -> str | None:
    status, changed = "", []
    if worktree:
        try:
            status = await git.run(worktree, "status", *_STATUS, env=confined_to(worktree))
        except GitFailed:
            return None
        changed = [worktree / name for name in _paths_in(status)]
    return await deferToThread(_digest, status, changed, files)


async def diff(reactor: Any, git: Git, worktree: Path, base: str) -> str:
    env = confined_to(worktree)
    git_dir = await git.run(worktree, "rev-parse", "--absolute-git-dir", env=env)
    with tempfile.TemporaryDirectory(prefix="bantou-diff-") as scratch:
        # In a copy of the index, untracked files can be entered as new ones.
        env["GIT_INDEX_FILE"] = os.path.join(scratch, "index")
        index = Path(git_dir.removesuffix("\n"), "index")
        await deferToThread(shutil.copy2, index, env["GIT_INDEX_FILE"])
        with contextlib.suppress(GitFailed):
            await git.run(worktree, "add", "--intent-to-add", "--ignore-errors", ".", env=env)
        return await _show(git, worktree, base, env)


async def cap_diff(reactor: Any, git: Git, directory: Path) -> str:
    """What no remote has yet. Empty unless the directory is a checkout."""
    if not (directory / ".git" / "index").exists():
        return ""
    own = ("--boundary", "HEAD", "--not", "--remotes")
    commits = await git.run(directory, "rev-list", *own, env=confined_to(directory))
    base = next((each[1:] for each in commits.split() if each.startswith("-")), "HEAD")
    return await diff(reactor, git, directory, base)


async def commit_diff(git: Git, repository: Path, branch: str, commit: str) -> str:
    """What merging the commit would bring to the branch."""
    return await _show(git, repository, f"refs/heads/{branch}...{commit}", {})


async def _show(git: Git, cwd: Path, revisions: str, env: dict[str, str]) -> str:
    plain = ("--no-color", "--no-ext-diff", "--no-textconv")
    return await git.run(cwd, "diff", *plain, revisions, "--", env=env, most_output=MOST_DIFF)


def _paths_in(status: str) -> Iterator[str]:
    for entry in status.split("\0"):
        if fields := _FIELDS_BEFORE_PATH.get(entry[:1]):
            yield entry.split(" ", fields)[-1]


def _digest(status: str, changed: list[Path], files: Iterator[str]) -> str | None:
    """The status alone would miss a second edit to a file that is already modified."""
    own = list(islice(files, MOST_FILES + 1))
    if len(own) > MOST_FILES:
        return None
    stamps = [(path, stamp(path)) for path in (*map(str, changed), *sorted(own))]
    return hashlib.sha256(ascii((status, stamps)).encode()).hexdigest()[:16]


def _files_in(directory: Path) -> Iterator[str]:
    for parent, directories, files in os.walk(directory):
        directories[:] = [name for name in directories if name != ".git"]
        yield from (os.path.join(parent, name) for name in files)
