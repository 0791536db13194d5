"""Submodules as a fresh clone would have them, from the user's checkout where that can serve."""

import hashlib
import os
import posixpath
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from twisted.logger import Logger

from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.workspace.files import make_private_directory
from bantou_tx.workspace.layout import Layout

_LOCAL = {"protocol.file.allow": "always"}

log = Logger()


class Submodule(NamedTuple):
    name: str
    path: str
    url: str
    commit: str


class Submodules:
    """Keeps a mirror of each submodule's remote that it has had to ask."""

    def __init__(self, users_git: Repository, layout: Layout) -> None:
        self._git = users_git.as_daemon()
        self._mirrors = layout.root / "submodules"
        self._unreachable: set[str] = set()
        """The URLs that failed, of those that the user has not checked out either."""

    async def fill(self, worktree: Repository, is_ours: bool = False) -> None:
        """If it `is_ours`, changes in them are undone, and a failure raises GitFailed."""
        if (worktree.path / ".gitmodules").is_file():
            checkout = await self._git.place("--show-cdup")
            await self._fill(worktree.as_daemon(), checkout, await self._origin(), is_ours)

    async def unfetchable(self, old: str, new: str) -> str | None:
        """What to tell the owner of a change that a fresh clone could not check out."""
        if not await self._git.ask("ls-tree", "--full-tree", new, ".gitmodules"):
            return None
        origin = await self._origin()
        before = await _listed(self._git, old, origin)
        for each in sorted(set(await _listed(self._git, new, origin)).difference(before)):
            is_known = any(each.url == earlier.url for earlier in before)
            try:
                if await self._mirror(each, may_be_local=is_known):
                    continue
                why = f"{each.url} does not have that commit"
            except GitFailed as error:
                if is_known:
                    raise
                why = str(error)
            return (
                f"The submodule {each.path} points at {each.commit[:12]}, which a fresh clone"
                f" cannot fetch: {why}. It must be pushed there first. If you cannot do that, set"
                " the task to blocked and say so."
            )
        return None

    async def _fill(self, parent: Repository, checkout: Path, url: str, is_ours: bool) -> None:
        for each in await _listed(parent, "HEAD", url):
            here, users = parent.at(parent.path / each.path), checkout / each.path
            is_used = (users / ".git").exists()
            if each.url in self._unreachable and not is_used:
                continue
            try:
                await self._check_out(parent, each, self._git.at(users), is_ours)
            except GitFailed as error:
                if is_ours and (is_used or (here.path / ".git").exists()):
                    raise
                self._unreachable.add(each.url)
                log.warn("the submodule {path} is not filled: {error}", path=here.path, error=error)
                continue
            if is_ours:
                await here.run("clean", "-ffdxq")
            await self._fill(here, users, each.url, is_ours)

    async def _check_out(
        self, parent: Repository, each: Submodule, users: Repository, is_ours: bool
    ) -> None:
        here = parent.at(parent.path / each.path).with_settings(_LOCAL)
        source = await users.place("--git-dir") if (users.path / ".git").exists() else None
        section, options = f"submodule.{each.name}", ["--no-fetch"] + ["--force"] * is_ours

        async def update(url: Path | None) -> None:
            if url is None:
                # A clone of the mirror would give an agent any repository that it can name.
                raise GitFailed("fetch", "failed", f"{each.url} does not have {each.commit[:12]}")
            # As settings of this one command, these stay out of the user's config.
            settings = _LOCAL | {f"{section}.url": str(url), f"{section}.active": "true"}
            git = parent.with_settings(settings).reading(url)
            await git.run("submodule", "update", "--checkout", *options, "--", each.path)

        try:
            cloned = parent.path if (here.path / ".git").exists() else None
            await update(source or await self._mirror(each) or cloned)
        except GitFailed:
            if not (source and await users.has(each.commit)):
                source = await self._mirror(each)
            if source is None:
                raise
            await here.reading(source).fetch(str(source), each.commit)
            await update(source)
        # Otherwise an agent's push would go to the user's checkout.
        await here.run("config", "--", "remote.origin.url", each.url)

    def _mirror_of(self, each: Submodule) -> Path:
        return self._mirrors / f"{hashlib.sha256(os.fsencode(each.url)).hexdigest()[:16]}.git"

    async def _mirror(self, each: Submodule, may_be_local: bool = True) -> Path | None:
        """None if the remote lacks the commit. Raises GitFailed if it does not answer."""
        git = self._git.at(self._mirror_of(each))
        git = git.with_settings(_LOCAL) if may_be_local else git
        git = git.with_variables(GIT_PROTOCOL_FROM_USER=0, GIT_DIR=git.path)
        make_private_directory(git.path)
        await git.run("init", "--quiet", "--bare")
        if not await git.has(each.commit):
            await git.run("fetch", "--quiet", "--", each.url, "+refs/heads/*:refs/heads/*")
        if not await git.has(each.commit):
            with suppress(GitFailed):
                await git.run("fetch", "--quiet", "--", each.url, each.commit)
        if not await git.has(each.commit):
            return None
        await git.run("update-ref", f"refs/heads/bantou-{each.commit}", each.commit)
        return git.path

    async def _origin(self) -> str:
        url = await self._git.run("config", "remote.origin.url", may_say_no=True)
        return os.fsdecode(url).strip() or str(await self._git.place("--show-cdup"))


async def _listed(git: Repository, commit: str, parent_url: str) -> list[Submodule]:
    """Without those that `.gitmodules` says never to update."""
    try:
        text = os.fsdecode(await git.run("config", f"--blob={commit}:.gitmodules", "-z", "--list"))
    except GitFailed:
        return []
    settings = {key: value for key, _, value in (e.partition("\n") for e in text.split("\0"))}
    found = []
    for key, path in settings.items():
        section = key.removesuffix(".path")
        if section == key or settings.get(f"{section}.update") == "none":
            continue
        with suppress(GitFailed):
            entry = (await git.ask("ls-tree", "--full-tree", commit, "--", path)).split()
            # The file may still list one that has since become a plain directory.
            if entry[1:2] == ["commit"]:
                url = _resolved(settings.get(f"{section}.url", ""), parent_url)
                found.append(Submodule(section.removeprefix("submodule."), path, url, entry[2]))
    return found


def _resolved(url: str, parent: str) -> str:
    if not url.startswith(("./", "../")):
        return url
    host, colon, path = parent.rpartition(":")
    return host + colon + posixpath.normpath(f"{path}/{url}")
