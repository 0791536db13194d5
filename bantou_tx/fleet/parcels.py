"""An agent's work as commits on a git remote: its branch, its uncommitted changes and `output/`.

Packing leaves the worktree and its index alone, and unpacking moves aside whatever is in its way.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec import Struct, json
from twisted.internet.threads import deferToThread

from bantou_tx.config.schema import Config
from bantou_tx.workspace import worktrees
from bantou_tx.workspace.files import make_private_directory, write_atomically
from bantou_tx.workspace.git import GitFailed, confined_to
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared
from bantou_tx.workspace.repository import Repository, own_git


class Contents(Struct, frozen=True):
    head: str
    branch: str
    """The one that was checked out, if any."""
    base: str
    files: str
    output: str
    """These two are trees."""


class Parcel(Struct, frozen=True):
    ref: str
    commit: str
    """Its tree is the worktree's, and all the rest is among its ancestors."""
    contents: Contents


class Parcels:
    def __init__(
        self, reactor: Any, config: Config, layout: Layout, env: Mapping[str, str], sender: str
    ) -> None:
        self._reactor = reactor
        self._config = config
        self._layout = layout
        self._sender = sender
        self._git = own_git(reactor, reactor, env)
        self._root = Repository(self._git, Path(config.git_root))

    async def send(self, name: str, last: Parcel | None) -> Parcel:
        """Pushes nothing if nothing has changed."""
        with _as_refusal(name), tempfile.TemporaryDirectory(prefix="bantou-parcel-") as scratch:
            contents = await self._pack(name, Path(scratch))
        if last and last.contents == contents:
            return last
        ask = self._root.ask
        output = await ask("commit-tree", "-m", f"The output of {name}", contents.output)
        # A host that was taken over may still push. With a ref of its own, and the last parcel
        # as a parent, it cannot make the one that the store names unreachable.
        ref = f"refs/bantou/{name}/{self._sender}"
        parents = [contents.head, contents.base, output, *([last.commit] if last else [])]
        options = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
        commit = await ask("commit-tree", "-m", f"The work of {name}", *options, contents.files)
        await ask(
            "push", "--quiet", "--no-follow-tags", self._config.git_remote, f"+{commit}:{ref}"
        )
        await ask("update-ref", ref, commit)
        return Parcel(ref, commit, contents)

    async def _pack(self, name: str, scratch: Path) -> Contents:
        path = self._layout.worktree(name)
        if (progress := worktrees.progress_of(path)) is None:
            raise NotPrepared(f"{name} has no worktree")
        here, confined = Repository(self._git, path), confined_to(path)
        found = await here.ask("rev-parse", "--absolute-git-dir", "HEAD", env=confined)
        git_dir, _, head = found.rpartition("\n")
        await deferToThread(shutil.copy2, Path(git_dir, "index"), scratch / "index")
        env = confined | {"GIT_INDEX_FILE": str(scratch / "index")}
        await here.ask("add", "--update", env=env)
        # What was copied in from the user's checkout, such as `.env`, stays on this machine.
        copied = [f"--exclude={pattern}" for pattern in self._config.worktree.copy]
        files = await _tree_with_new_files(here, env, scratch, "--exclude-standard", *copied)
        output = self._output(name)
        make_private_directory(output)
        env = {"GIT_DIR": git_dir, "GIT_WORK_TREE": ".", "GIT_INDEX_FILE": str(scratch / "output")}
        output_tree = await _tree_with_new_files(Repository(self._git, output), env, scratch)
        branch = await here.ask("branch", "--show-current", env=confined)
        return Contents(head, branch, progress.base, files, output_tree)

    async def make_room(self, name: str, parcel: Parcel) -> None:
        """After this, the agent's worktree is made anew at the parcel's commit."""
        root, path = self._root, self._layout.worktree(name)
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        await root.ask("fetch", *options, self._config.git_remote, f"+{parcel.ref}:{parcel.ref}")
        await root.ask("cat-file", "-e", parcel.commit)
        with _as_refusal(name):
            await deferToThread(worktrees.set_aside, path, "left")
            with suppress(GitFailed):
                await root.ask("worktree", "remove", "-f", "-f", str(path.resolve()))
            branch = self._config.worktree.branch_prefix + name
            await self._move(name, branch, parcel.contents.head)
            make_private_directory(path.parent)
            progress = worktrees.SetupProgress("added", parcel.contents.base)
            write_atomically(worktrees.progress_file(path), json.encode(progress))

    async def unpack(self, name: str, parcel: Parcel) -> None:
        """Call this once the worktree has been made."""
        contents, output = parcel.contents, self._output(name)
        here = Repository(self._git, self._layout.worktree(name))
        env = confined_to(here.root)
        if contents.branch not in ("", await here.ask("branch", "--show-current", env=env)):
            # A branch of that name here is someone else's, so the agent then stays on its own.
            with suppress(GitFailed):
                await here.ask("switch", "--quiet", "--create", contents.branch, env=env)
        await here.ask("read-tree", "--reset", "-u", contents.files, env=env)
        await here.ask("reset", "--quiet", env=env)
        git_dir = await here.ask("rev-parse", "--absolute-git-dir", env=env)
        with _as_refusal(name), tempfile.TemporaryDirectory(prefix="bantou-parcel-") as scratch:
            if output.exists() and any(output.iterdir()):
                await deferToThread(worktrees.set_aside, output, "left")
            make_private_directory(output)
            env = {"GIT_DIR": git_dir, "GIT_WORK_TREE": ".", "GIT_INDEX_FILE": f"{scratch}/index"}
            await self._git.run(output, "read-tree", "--reset", "-u", contents.output, env=env)

    async def _move(self, name: str, branch: str, commit: str) -> None:
        old = await self._root.tip_of(branch)
        if old and not await self._root.contains(commit, old):
            await self._root.ask("update-ref", f"refs/bantou-left/{name}/{old}", old)
        await self._root.move(branch, old, commit)

    def _output(self, name: str) -> Path:
        return self._layout.agent_dir(name) / "output"


async def _tree_with_new_files(
    here: Repository, env: dict[str, str], scratch: Path, *exclusions: str
) -> str:
    # A name that ends in a slash is another repository, of which git would keep only an id.
    listed = await here.ask("ls-files", "--others", "-z", *exclusions, env=env)
    if names := [name for name in listed.split("\0") if name and not name.endswith("/")]:
        (scratch / "names").write_bytes(b"\0".join(map(os.fsencode, names)))
        options = (f"--pathspec-from-file={scratch / 'names'}", "--pathspec-file-nul")
        await here.ask("add", "--force", *options, env=env | {"GIT_LITERAL_PATHSPECS": "1"})
    return await here.ask("write-tree", env=env)


@contextmanager
def _as_refusal(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NotPrepared(f"cannot carry the files of {name}: {error}") from None
