"""The user's repository, as far as it can be used without touching a checkout."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bantou_tx.errors import Conflict
from bantou_tx.times import Clock
from bantou_tx.workspace.git import Git, GitFailed, with_settings

MOST_LISTED = 256 * 1024 * 1024


class CheckedOut(Conflict):
    """Moving the branch would change what a checkout's index and files are compared with."""


def own_git(reactor: Any, clock: Clock, env: Mapping[str, str]) -> Git:
    """For the daemon's own commits. It runs no hook, since an agent may have written one."""
    settings = {
        "core.hooksPath": os.devnull,
        "commit.gpgSign": "false",
        "merge.autoStash": "false",
        "merge.verifySignatures": "false",
        "rerere.enabled": "false",
        "submodule.recurse": "false",
    }
    identity = {
        f"GIT_{role}_{part}": value
        for role in ("AUTHOR", "COMMITTER")
        for part, value in (("NAME", "bantou"), ("EMAIL", "bantou@bantou.invalid"))
    }
    return Git(reactor, clock, {**env, **identity, **with_settings(settings)})


class Repository:
    def __init__(self, git: Git, root: Path) -> None:
        self.git = git
        self.root = root

    async def ask(self, *arguments: str, env: Mapping[str, str] | None = None) -> str:
        answer = await self.git.run(self.root, *arguments, env=env, most_output=MOST_LISTED)
        return answer.removesuffix("\n")

    async def head(self) -> str | None:
        """None without a repository or a commit."""
        try:
            return await self.ask("rev-parse", "--verify", "HEAD^{commit}")
        except GitFailed as error:
            if error.kind != "failed":
                raise
            return None

    async def tip_of(self, branch: str) -> str | None:
        """Unlike a revision, a branch's name cannot mean another commit: `main~2` is no branch."""
        try:
            return await self.ask("show-ref", "--verify", "--hash", f"refs/heads/{branch}")
        except GitFailed as error:
            if error.kind != "failed":
                raise
            return None

    async def contains(self, commit: str, ancestor: str) -> bool:
        return not await self.ask("rev-list", "-1", ancestor, f"^{commit}", "--")

    async def changed_paths(self, *revisions: str) -> list[str]:
        options = ("--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none", "-z")
        return (await self.ask("diff", *options, *revisions, "--")).split("\0")[:-1]

    async def require_not_checked_out(self, branch: str) -> None:
        for record in (await self.ask("worktree", "list", "--porcelain")).split("\n\n"):
            first, *lines = record.split("\n")
            if f"branch refs/heads/{branch}" in lines:
                raise CheckedOut(
                    f"{branch} is checked out in {first.removeprefix('worktree ')}, so it cannot"
                    " move; switch to another branch there, or run `git switch --detach`"
                )

    async def move(self, branch: str, old: str | None, new: str) -> None:
        """In one step, and only if the branch is still at `old`."""
        await self.require_not_checked_out(branch)
        await self.ask("update-ref", "-m", "bantou", f"refs/heads/{branch}", new, old or "")
