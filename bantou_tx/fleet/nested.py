"""Finds the work inside submodules and other nested repositories, which a tree does not hold."""

import os
from contextlib import suppress
from pathlib import Path

from twisted.internet.threads import deferToThread

from bantou_tx.fleet.packing import NESTED, LeftBehind
from bantou_tx.git.repository import GitFailed, Repository

CHANGED = "a submodule with changes"
UNSHARED = "a repository whose commit no other host has"


async def work_in(worktree: Repository, tree: str, base: str, checkout: Repository) -> LeftBehind:
    """`tree` holds the worktree's files, and `checkout` is the user's."""
    directories, links = await _directories_of(worktree, tree)
    left = dict.fromkeys(await deferToThread(_repositories, worktree.path, directories), NESTED)
    if not links:
        return left
    _, committed = await _directories_of(worktree, "HEAD")
    _, at_base = await _directories_of(worktree, base)
    top = await checkout.place("--show-toplevel")
    for name, commit in links.items():
        path = os.fsdecode(name)
        inner = worktree.at(worktree.path / path)
        is_bumped = commit != at_base.get(name) and (inner.path / ".git").exists()
        if commit != committed.get(name) or await _has_changes(inner):
            left[name] = CHANGED
        elif is_bumped and not await _has(checkout.at(top / path), commit):
            # The next host fills a worktree's submodules from the user's checkout there.
            left[name] = UNSHARED
    return left


async def _directories_of(git: Repository, tree: str) -> tuple[list[bytes], dict[bytes, str]]:
    """The plain ones, and those that stand for a commit of another repository."""
    plain, links = [], {}
    for entry in (await git.run("ls-tree", "-r", "-d", "-z", tree)).split(b"\0")[:-1]:
        about, _, name = entry.partition(b"\t")
        _, kind, commit = about.decode().split()
        if kind == "commit":
            links[name] = commit
        else:
            plain.append(name)
    return plain, links


def _repositories(root: Path, directories: list[bytes]) -> list[bytes]:
    """Git takes the files of one that was made among tracked files, and says nothing of it."""
    return [name for name in directories if os.path.exists(root / os.fsdecode(name) / ".git")]


async def _has_changes(submodule: Repository) -> bool:
    if not (submodule.path / ".git").exists():
        # Git does not look at files in a submodule that is not checked out.
        return submodule.path.is_dir() and any(submodule.path.iterdir())
    with suppress(GitFailed):
        options = ("--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
        return bool(await submodule.run("status", *options))
    return True


async def _has(repository: Repository, commit: str) -> bool:
    if (repository.path / ".git").exists():
        with suppress(GitFailed):
            return not await repository.ask("rev-list", "-1", commit, "--not", "HEAD", "--remotes")
    return False
