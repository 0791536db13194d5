"""Git's own record of a worktree, which is what git outside the sandbox goes by."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from bantou_tx.git import locks
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.workspace.private.directory import Position
from bantou_tx.workspace.private.users_refs import HEADS, Refs

_SKIP_ABSENT = "!git ls-files -z --deleted | git update-index -z --skip-worktree --stdin"


class Record:
    """Nothing here reads a file of the worktree, and so nothing runs a filter."""

    def __init__(self, git: Repository, path: Path, worktree: Path) -> None:
        self.git = structs.replace(git, path=path).with_variables(GIT_DIR=path)
        self._path = path
        self._worktree = worktree

    @property
    def has_index(self) -> bool:
        return (self._path / "index").exists()

    async def position(self, refs: Refs) -> Position:
        path, merging = self._path, ""
        head = os.fsdecode((path / "HEAD").read_bytes()).removeprefix("ref: ").rstrip("\n")
        if (path / "reftable").exists():
            name = await self.git.run("symbolic-ref", "--quiet", "HEAD", may_say_no=True)
            head = os.fsdecode(name).rstrip("\n") or await self.git.ask("rev-parse", "HEAD")
        with suppress(FileNotFoundError):
            merging = (path / "MERGE_HEAD").read_text().partition("\n")[0]
        if head.startswith(HEADS):
            return Position(head.removeprefix(HEADS), refs.commits.get(head, ""), merging)
        return Position("", head, merging)

    async def move(self, old: Position, new: Position) -> None:
        """`old.commit` is what the index was made from, if that is known."""
        await locks.clear_stale_in(self._path)
        await self._read_tree(old.commit, new.commit)
        if (self._path / "info/sparse-checkout").exists() and self._worktree.is_dir():
            in_place = self.git.at(self._worktree).with_variables(GIT_WORK_TREE=self._worktree)
            await in_place.with_settings({"alias.skip-absent": _SKIP_ABSENT}).run("skip-absent")
        if not new.branch:
            await self.git.run("update-ref", "--no-deref", "HEAD", new.commit)
        elif new.branch != old.branch:
            await self.git.run("symbolic-ref", "HEAD", HEADS + new.branch)
        (self._path / "MERGE_HEAD").unlink(missing_ok=True)

    async def _read_tree(self, old: str, new: str) -> None:
        """What was staged outside stays so, unless the move touches it."""
        with suppress(GitFailed):
            if old and self.has_index:
                await self.git.run("read-tree", "-m", "-i", old, new)
                return
        await self.git.run("read-tree", new)
