"""An agent's work as commits on a git remote: its branch, its uncommitted changes and `output/`.

Packing leaves the worktree and its index alone, and unpacking moves aside whatever is in its way.
"""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct, structs
from twisted.internet.threads import deferToThread

from bantou_tx.config.live import LiveConfig
from bantou_tx.fleet import nested, packing
from bantou_tx.git import transfer
from bantou_tx.git.repository import LEFT, GitFailed, Repository
from bantou_tx.workspace import changes
from bantou_tx.workspace.files import make_private_directory
from bantou_tx.workspace.problems import NotPrepared
from bantou_tx.workspace.progress import SetupProgress, progress_of, record, uncommitted
from bantou_tx.workspace.worktrees import Worktrees, set_aside


class Contents(Struct, frozen=True):
    head: str
    branch: str
    """The one that was checked out, if any."""
    base: str
    files: str
    output: str
    """These two are trees."""
    uncommitted: tuple[str, ...] = ()


class Parcel(Struct, frozen=True):
    ref: str
    commit: str
    """Its tree is the worktree's, and all the rest is among its ancestors."""
    contents: Contents
    left_behind: tuple[str, ...] = ()
    """What it could not hold, each by its name and with the reason."""
    needs_lfs: bool = False


class Holder(Struct, frozen=True):
    """Whose work a parcel has: an agent's own, or a task's."""

    name: str
    worktree: Path
    branch: str
    output: Path | None
    """A task has none."""


class Parcels:
    """Packs and unpacks parcels in one host's repository."""

    def __init__(
        self, config: LiveConfig, worktrees: Worktrees, git: Repository, sender: str
    ) -> None:
        self._config = config
        self._worktrees = worktrees
        self._root = structs.replace(git, router=worktrees.private)
        self._sender = sender

    async def send(self, holder: Holder, last: Parcel | None) -> Parcel:
        """Pushes nothing if nothing has changed."""
        name = holder.name
        with _scratch_for(name) as scratch:
            contents, left_behind = await self._pack(holder, scratch)
        if last and last.contents == contents:
            return structs.replace(last, left_behind=left_behind)
        ask = self._root.ask
        output = await ask("commit-tree", "-m", f"The output of {name}", contents.output)
        # A host that was taken over may still push. With a ref of its own, and the last parcel
        # as a parent, it cannot make the one that the store names unreachable.
        ref = f"refs/bantou/{name}/{self._sender}"
        parents = [contents.head, contents.base, output, *([last.commit] if last else [])]
        options = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
        commit = await ask("commit-tree", "-m", f"The work of {name}", *options, contents.files)
        await transfer.push(self._root, self._config.current.git_remote, f"+{commit}:{ref}")
        await ask("update-ref", ref, commit)
        needs_lfs = await transfer.uses_lfs(self._root, commit)
        return Parcel(ref, commit, contents, left_behind, needs_lfs)

    async def _pack(self, holder: Holder, scratch: Path) -> tuple[Contents, tuple[str, ...]]:
        here = self._root.at(holder.worktree)
        if not ((progress := progress_of(here.path)) and (head := await here.head())):
            raise NotPrepared(f"{holder.name} has no worktree")
        dirty = await uncommitted(here)
        # What was copied in, such as `.env`, stays on this machine. So does what the setup made.
        made = (
            "/" + re.sub(r"[\\*?[ ]", r"\\\g<0>", name)
            for name in progress.made
            if name not in dirty
        )
        copied = [f"--exclude={each}" for each in (*self._config.current.worktree.copy, *made)]
        async with changes.with_copied_index(here) as git:
            files, left = await packing.tree_of(git, scratch, "--exclude-standard", *copied)
        left |= await nested.work_in(here, files, progress.base, self._root)
        output, more = await packing.tree_of(await self._output(holder, here, scratch), scratch)
        left |= {b"output/" + path: why for path, why in more.items()}
        named = (
            f"{path.decode(errors='backslashreplace')} ({left[path]})" for path in sorted(left)
        )
        contents = Contents(
            head, await here.current_branch(), progress.base, files, output, tuple(dirty)[:100]
        )
        return contents, tuple(named)

    async def make_room(self, holder: Holder, parcel: Parcel) -> None:
        """After this, the worktree is made anew at the parcel's commit."""
        root, config, name, path = self._root, self._config.current, holder.name, holder.worktree
        await root.fetch(config.git_remote, f"+{parcel.ref}:{parcel.ref}")
        await root.run("cat-file", "-e", parcel.commit)
        if parcel.needs_lfs and not await transfer.uses_lfs(root, parcel.commit):
            raise NotPrepared(
                f"the work of {name} has files in Git LFS: install git-lfs on this host, and run"
                " `git lfs install`"
            )
        for commit in (parcel.contents.head, parcel.commit):
            await transfer.fetch_large_files(root, config.git_remote, commit)
        with _scratch_for(name):
            await deferToThread(set_aside, path, "left")
            await self._worktrees.forget(path)
            await self._move(name, holder.branch, parcel.contents.head)
            await record(
                path, SetupProgress("added", parcel.contents.base, "" if holder.output else name)
            )

    async def unpack(self, holder: Holder, parcel: Parcel) -> None:
        """Call this once the worktree has been made."""
        contents, here = parcel.contents, self._root.at(holder.worktree)
        if contents.branch not in ("", await here.current_branch()):
            # A branch of that name here is someone else's, so the agent then stays on its own.
            with suppress(GitFailed):
                await here.run("switch", "--quiet", "--create", contents.branch)
        await here.run("read-tree", "--reset", "-u", contents.files)
        await here.run("reset", "--quiet")
        with _scratch_for(holder.name) as scratch:
            output = await self._output(holder, here, scratch)
            if any(output.path.iterdir()):
                await deferToThread(set_aside, output.path, "left")
                make_private_directory(output.path)
            await output.run("read-tree", "--reset", "-u", contents.output)

    async def _move(self, name: str, branch: str, commit: str) -> None:
        old = await self._root.tip_of(branch)
        if old and not await self._root.contains(commit, old):
            await self._root.ask("update-ref", f"{LEFT}/{name}/{old}", old)
        await self._root.move(branch, old, commit)

    async def _output(self, holder: Holder, worktree: Repository, scratch: Path) -> Repository:
        """The agent's `output/` as a work tree, with an empty index."""
        path = holder.output or scratch / "nothing"
        make_private_directory(path)
        git_dir, index = await worktree.place("--git-dir"), scratch / "index"
        plain = await transfer.without_filters(worktree.at(path), worktree)
        return plain.with_variables(GIT_DIR=git_dir, GIT_WORK_TREE=".", GIT_INDEX_FILE=index)


@contextmanager
def _scratch_for(name: str) -> Iterator[Path]:
    """A temporary directory. Meanwhile, trouble with any file becomes a refusal."""
    try:
        with tempfile.TemporaryDirectory(prefix="bantou-parcel-") as scratch:
            yield Path(scratch)
    except OSError as error:
        raise NotPrepared(f"cannot carry the files of {name}: {error}") from None
