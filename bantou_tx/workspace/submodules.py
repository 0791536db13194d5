"""Fills a worktree's submodules from the user's checkout, with no network and no new setting."""

from pathlib import Path

from twisted.logger import Logger

from bantou_tx.workspace.git import Git, GitFailed, with_settings

log = Logger()


async def fill(git: Git, checkout: Path, worktree: Path) -> None:
    """One that the user has not checked out stays empty here too."""
    if not (worktree / ".gitmodules").is_file():
        return
    try:
        query = ("--file=.gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$")
        for entry in (await git.run(worktree, "config", *query)).split("\0")[:-1]:
            key, _, path = entry.partition("\n")
            if (checkout / path / ".git").exists():
                section = key.removesuffix(".path")
                settings = {
                    "protocol.file.allow": "always",
                    f"{section}.url": str(checkout / path),
                    f"{section}.active": "true",
                }
                update = ("update", "--checkout", "--", path)
                await git.run(worktree, "submodule", *update, env=with_settings(settings))
                await fill(git, checkout / path, worktree / path)
    except GitFailed as error:
        log.warn("submodules are missing in {worktree}: {error}", worktree=worktree, error=error)
