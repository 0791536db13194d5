"""A change that someone wants to read: between two commits, or from a commit to a worktree."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from msgspec import Struct

from bantou_tx.errors import Missing
from bantou_tx.git import diffs
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.workspace.changes import with_copied_index
from bantou_tx.workspace.problems import NotPrepared

MOST_BRANCHES = 20


class Change(Struct, frozen=True):
    git: Repository
    base: str
    head: str | None = None
    """None for the worktree as it is, where untracked files count as new ones."""

    async def files(self) -> list[diffs.ChangedFile]:
        async with self._opened() as git:
            return [entry.file for entry in await diffs.entries(git, *self._revisions)]

    async def diff(self, path: str = "") -> bytes:
        """Of one of its files, or of all."""
        async with self._opened() as git:
            if not path:
                return await diffs.of_all(git, *self._revisions)
            for entry in await diffs.entries(git, *self._revisions):
                if entry.file.path == path:
                    return await diffs.of_file(git, entry, *self._revisions)
        raise Missing(f'"{path[:200]}" is not among the changed files')

    @property
    def _revisions(self) -> list[str]:
        return [self.base, self.head] if self.head else [self.base]

    @asynccontextmanager
    async def _opened(self) -> AsyncIterator[Repository]:
        if self.head:
            yield self.git
            return
        try:
            async with with_copied_index(self.git) as git:
                with suppress(GitFailed):
                    await git.run("add", "--intent-to-add", "--ignore-errors", ".")
                yield git
        except OSError as error:
            raise NotPrepared(f"cannot read {self.git.path}: {error}") from None


async def unpushed(clone: Repository, branch: str = "") -> Change | None:
    """What no remote has yet, in the worktree or on another branch. None if it is no checkout."""
    if not os.path.isdir(clone.path / ".git"):
        return None
    head = await clone.tip_of(branch) if branch else await clone.head()
    if branch and not head:
        raise Missing(f'branch "{branch[:200]}" not found')
    base = head and await _last_pushed(clone, head)
    empty_tree = ("hash-object", "-t", "tree", os.devnull)
    return Change(clone, base or await clone.ask(*empty_tree), head if branch else None)


async def _last_pushed(clone: Repository, head: str) -> str | None:
    """None if all of its history is its own, as when the remote is empty."""
    commits = (await clone.ask("rev-list", "--boundary", head, "--not", "--remotes", "--")).split()
    if not (pushed := [each[1:] for each in commits if each.startswith("-")]):
        return None if commits else head
    # If it has merged the remote's news, those are not its own either.
    return (await clone.ask("merge-base", "--independent", *pushed)).split()[0]


async def other_unpushed_branches(clone: Repository) -> list[str]:
    """The latest few with a commit that neither a remote nor the worktree has."""
    known = ("--not", "--remotes", *filter(None, [await clone.head()]), "--")
    own = set((await clone.ask("rev-list", "--branches", *known)).split())
    options = ("--sort=-committerdate", "--format=%(objectname) %(refname:lstrip=2)")
    lines = (await clone.ask("for-each-ref", *options, "refs/heads")).split("\n")
    tips = (line.partition(" ") for line in lines)
    return [branch for tip, _, branch in tips if tip in own][:MOST_BRANCHES]
