"""Moves commits to and from a remote with their LFS content, which git itself leaves to a hook."""

import os
from contextlib import suppress

from twisted.logger import Logger

from bantou_tx.git.repository import GitFailed, Repository

_UPLOADING = {
    # Older versions that came from another host were never downloaded, and are on the remote.
    "lfs.allowIncompletePush": "true",
    # Locks guard the remote's branches, and asking for them may write to the user's config.
    "lfs.locksVerify": "false",
}

log = Logger()


async def without_filters(git: Repository, configured: Repository) -> Repository:
    """It stores every file itself, and runs none of the filters that `configured` has."""
    keys = await configured.run(
        "config", "--name-only", "--get-regexp", r"^filter\.", may_say_no=True
    )
    return git.with_settings(
        {
            key: "false" if key.endswith(".required") else ""
            for key in os.fsdecode(keys).splitlines()
        }
    )


async def push(git: Repository, remote: str, refspec: str) -> None:
    """The content goes first, so that no ref of the remote leads to a file that it lacks."""
    if await _has_lfs(git) and await _has_large_files(git):
        commit = refspec.removeprefix("+").partition(":")[0]
        await git.with_settings(_UPLOADING).run("lfs", "push", _for_lfs(git, remote), commit)
    await git.run("push", "--quiet", "--no-follow-tags", "--no-recurse-submodules", remote, refspec)


async def fetch_large_files(git: Repository, remote: str, commit: str) -> None:
    """Call this before a fetched commit is checked out, which would ask only the default remote."""
    if not await uses_lfs(git, commit):
        return
    try:
        await git.run("lfs", "fetch", _for_lfs(git, remote), commit)
    except GitFailed as error:
        # The default remote may have the rest. If it does not, the checkout fails.
        log.warn("cannot fetch all LFS files of {commit}: {error}", commit=commit, error=error)


async def fetch_missing_files(git: Repository, commit: str) -> None:
    """Fetches the files of a commit that a partial clone has not needed yet."""
    if b"\n?" in await git.run("rev-list", "--objects", "--missing=print", "--no-walk", commit):
        # To count their lines, git fetches them all at once.
        await git.run(
            "show", "--format=", "--shortstat", "--no-textconv", await git.commit(commit, "All")
        )


async def uses_lfs(git: Repository, commit: str) -> bool:
    """Whether the commit asks for LFS, and this host has it."""
    if await _has_lfs(git):
        with suppress(GitFailed):
            everywhere = ":(top,glob)**/.gitattributes"
            return bool(await git.run("grep", "-l", "filter=lfs", commit, "--", everywhere))
    return False


async def _has_lfs(git: Repository) -> bool:
    return bool(await git.ask("config", "--default=", "--get", "filter.lfs.smudge"))


async def _has_large_files(git: Repository) -> bool:
    """Asking git-lfs would leave its traces in a repository that has never used it."""
    storage = await git.ask("config", "--default=lfs", "--get", "lfs.storage")
    return (await git.place("--git-common-dir") / storage / "objects").is_dir()


def _for_lfs(git: Repository, remote: str) -> str:
    """It takes a remote's name or a URL, but no plain path."""
    return f"file://{(git.path / remote).resolve()}" if remote.startswith(("/", ".")) else remote
