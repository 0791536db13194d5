"""The private git directories of a workspace, and the daemon's own git commands in them."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import structs

from bantou_tx.config import projects
from bantou_tx.config.live import LiveConfig
from bantou_tx.git import transfer
from bantou_tx.git.repository import GitFailed, Repository, Run
from bantou_tx.sandbox.mounts import Mount, in_place, mode_at
from bantou_tx.sandbox.sandbox import Sandbox
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.private.directory import GLOBAL_SETTINGS, NAME, Position, PrivateDirectory
from bantou_tx.workspace.private.exchange import Exchange
from bantou_tx.workspace.private.record import Record
from bantou_tx.workspace.private.rights import Rights
from bantou_tx.workspace.private.users_refs import UsersRefs
from bantou_tx.workspace.surroundings import Provider, mounts_of_own_directory

OUTSIDE = {
    *("rev-parse", "rev-list", "log", "merge-base", "show-ref", "ls-tree", "branch", "config"),
    *("commit-tree", "update-ref", "symbolic-ref"),
}
"""These look at no file of a worktree. All others may run a filter or a submodule's settings."""
_SHOWN = ("objects", "lfs/objects", "hooks", "git-crypt")


class PrivateRepositories:
    """A `Router`. While no agent or check has a sandbox, commands run as they are."""

    def __init__(
        self, config: LiveConfig, layout: Layout, users_git: Repository, provider: Provider
    ) -> None:
        self.branch_of: Callable[[Path], str] = lambda worktree: ""
        self._config = config
        self._folder = layout.worktrees
        self._check_tree = layout.check_tree(config)
        self._users_git = users_git.as_daemon()
        self._git = structs.replace(self._users_git, environment=config.harmless_env)
        self._downloaded = ""
        self.provider = provider
        self._refs: dict[Path, UsersRefs] = {}
        self._exchanges: dict[Path, Exchange] = {}
        """By git's record of the worktree."""
        self._latest: dict[Path, Exchange] = {}
        self._mounts: dict[Path, tuple[object, tuple[Mount, ...]]] = {}
        """These two are by worktree."""

    async def run(self, git: Repository, words: tuple[str, ...], run: Run) -> bytes:
        command = words[0]
        top = self._worktree_with(git.path)
        # The exchange comes first: a turn stays in its sandbox if a reload switches that off.
        if not (top and (exchange := await self.exchange(top)) and await self._is_in_use()):
            return await run(git)
        if command in OUTSIDE and git.path == top:
            return await run(git)
        if command == "status" and exchange.trouble:
            # Otherwise commits that only the sandbox has would pass for no work at all.
            raise exchange.trouble
        if command in ("checkout", "merge") and git.path == top:
            named = (each for each in words if re.fullmatch(r"[0-9a-f]{40,64}", each))
            await self._download(next(named, exchange.commit), exchange)
        sandbox = (await self.provider.for_git()).with_mounts(*in_place("read", *git.readable))
        git = structs.replace(git, environment=self._config.harmless_env)
        scratch = [Path(index).parent] if (index := git.variables.get("GIT_INDEX_FILE")) else []
        sandbox = self._around(sandbox.with_mounts(*in_place("write", *scratch)), exchange)
        overall = exchange.private.record / GLOBAL_SETTINGS
        inside = structs.replace(git, sandbox=sandbox).with_variables(GIT_CONFIG_GLOBAL=overall)
        output = await run(inside)
        if command == "write-tree":
            # With a parent, only what is new in it is sent.
            await exchange.carry_out(await inside.commit(output.decode().strip(), "", "HEAD"))
        await exchange.run()
        return output

    async def state_of(self, git: Repository) -> Path | None:
        exchange = await self._is_in_use() and await self.exchange(git.path)
        return exchange.private.path if exchange else None

    async def enclose(self, sandbox: Sandbox | None, directory: Path) -> Sandbox | None:
        """The sandbox, in which that directory and all of its worktree can be written."""
        if sandbox is None:
            return None
        top = self._worktree_with(directory)
        if top and (exchange := await self.catch_up(top)):
            return self._around(sandbox, exchange)
        if mode_at(sandbox.mounts, directory) in ("write", "own"):
            return sandbox
        return sandbox.with_mounts(*mounts_of_own_directory(directory))

    async def exchange(self, worktree: Path) -> Exchange | None:
        """Brings both sides up to date. None if that is no worktree, or has no need."""
        record = _record_of(worktree)
        if not (record and ((record / NAME).exists() or await self._is_in_use())):
            return None
        exchange = self._latest[worktree] = self._exchange_of(record, worktree)
        await exchange.run()
        return exchange

    async def catch_up(self, worktree: Path) -> Exchange | None:
        """Like `exchange`, for just before a turn, when only the user's side may have changed."""
        if (known := self._latest.get(worktree)) and known.private.path.exists():
            await known.catch_up()
            return known
        return await self.exchange(worktree)

    async def position(self, worktree: Path) -> Position | None:
        """As git outside the sandbox has it. While no ref has moved, this starts no process."""
        if record := _record_of(worktree):
            with suppress(GitFailed, OSError):
                refs = await self._refs_in(record.parent.parent).current()
                return await Record(self._git, record, worktree).position(refs)
        return None

    async def exchange_all(self) -> None:
        """Call this before reading agents' branches in the user's repository."""
        for worktree in {each.parent for each in self._folder.glob("*/.git")} - {self._check_tree}:
            await self.exchange(worktree)

    async def start_afresh(self, worktree: Path) -> None:
        if (record := _record_of(worktree)) and (record / NAME).exists():
            await self._exchange_of(record, worktree).start_afresh()

    async def give_up(self, record: Path, worktree: Path) -> None:
        """Call this before git forgets the worktree, and deletes its private directory."""
        if (record / NAME).exists() and worktree != self._check_tree:
            exchange = self._exchange_of(record, worktree)
            await exchange.run()
            if exchange.trouble:
                (record / NAME).rename(
                    record.parent.with_name(f"bantou-left-{record.stat().st_ctime_ns}")
                )
        self._exchanges.pop(record, None)
        self._latest.pop(worktree, None)

    def _around(self, sandbox: Sandbox, exchange: Exchange) -> Sandbox:
        worktree = exchange.worktree
        basis = exchange, exchange.settings, (worktree / ".gitmodules").exists()
        if self._mounts.get(worktree, (None,))[0] != basis:
            self._mounts[worktree] = basis, _of_worktree(exchange)
        return sandbox.with_mounts(*self._mounts[worktree][1])

    async def _download(self, commit: str, exchange: Exchange) -> None:
        """A sandbox has no credentials, with which a checkout would fetch what it lacks."""
        if not commit or commit == self._downloaded:
            return
        keys, git = {each.key for each in exchange.settings.all}, self._users_git
        if any(key.endswith((".promisor", ".partialclone")) for key in keys):
            await transfer.fetch_missing_files(git, commit)
        if "remote.origin.url" in keys and (exchange.private.shared / "lfs").exists():
            await transfer.fetch_large_files(git, "origin", commit)
        self._downloaded = commit

    def _exchange_of(self, record: Path, worktree: Path) -> Exchange:
        known = self._exchanges.get(record)
        if known is None or not known.private.path.exists():
            refs = self._refs_in(record.parent.parent)
            rights, sandbox = partial(self._rights, record, worktree), partial(self._server, record)
            known = self._exchanges[record] = Exchange(
                self._git, record, worktree, refs, rights, sandbox
            )
            known.private.path.mkdir(mode=0o700, exist_ok=True)
        return known

    def _refs_in(self, shared: Path) -> UsersRefs:
        return self._refs.setdefault(shared, UsersRefs(self._git, shared))

    def _rights(self, record: Path, worktree: Path) -> Rights:
        config, landing = self._config.current, self._config.current.landing
        keys = (each.key for each in self._exchanges[record].settings.all)
        remotes = (key[7:-4] for key in keys if key.startswith("remote.") and key.endswith(".url"))
        # A branch named like a remote's or like a full ref would be taken for that.
        names = (landing.branch, landing.output_branch, landing.base or "HEAD", "HEAD", "refs")
        return Rights(self.branch_of(worktree), (*names, *remotes), config.worktree.branch_prefix)

    async def _server(self, record: Path) -> Sandbox | None:
        """Where a private directory is read while its commits are carried out."""
        if not await self._is_in_use():
            return None
        return (await self.provider.for_git()).with_mounts(*_of_directory(PrivateDirectory(record)))

    async def _is_in_use(self) -> bool:
        return self.provider.modes != {"off"} and not await self.provider.lack()

    def _worktree_with(self, path: Path) -> Path | None:
        if path.is_relative_to(self._check_tree):
            return self._check_tree
        if self._folder in path.parents:
            return self._folder / path.relative_to(self._folder).parts[0]
        return None


def _record_of(worktree: Path) -> Path | None:
    record = projects.git_directory(worktree).resolve()
    return record if (record / "commondir").exists() else None


def _of_worktree(exchange: Exchange) -> tuple[Mount, ...]:
    worktree = exchange.worktree
    private, modules = exchange.private, exchange.private.record / "modules"
    # Submodules' repositories stay where git outside the sandbox finds them too.
    if (worktree / ".gitmodules").exists() and not any(private.path.glob("modules/*")):
        modules.mkdir(exist_ok=True)
    return (
        *in_place("read", *exchange.settings.files),
        *_of_directory(private),
        *in_place("write", worktree, *[modules] * modules.exists()),
        *in_place("read", worktree / ".git"),
    )


def _of_directory(private: PrivateDirectory) -> tuple[Mount, ...]:
    shared = private.shared
    return (
        *in_place("hide", shared),
        *in_place("read", *(shared / each for each in _SHOWN), *_borrowed(shared / "objects")),
        Mount(private.record, "own", private.path),
    )


def _borrowed(objects: Path, depth: int = 5) -> Iterator[Path]:
    """The object stores of a clone that was made with `--reference` or `--shared`."""
    listing = objects / "info/alternates"
    if depth and listing.exists():
        for line in os.fsdecode(listing.read_bytes()).split("\n"):
            if line and not line.startswith("#"):
                yield (other := Path(os.path.normpath(objects / line)))
                yield from _borrowed(other, depth - 1)
