"""Fills a worktree's submodules from the user's checkout, with no network and no new setting."""

from pathlib import Path

from twisted.logger import Logger

from bantou_tx.git.repository import GitFailed, Repository

log = Logger()


async def fill(worktree: Repository, checkout: Path) -> None:
    """One that the user has not checked out stays empty here too."""
    if not (worktree.path / ".gitmodules").is_file():
        return
    try:
        query = ("--file=.gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$")
        for entry in (await worktree.ask("config", *query)).split("\0")[:-1]:
            key, _, path = entry.partition("\n")
            if (checkout / path / ".git").exists():
                section = key.removesuffix(".path")
                settings = {
                    "protocol.file.allow": "always",
                    f"{section}.url": str(checkout / path),
                    f"{section}.active": "true",
                }
                update = ("update", "--checkout", "--", path)
                await worktree.with_settings(settings).run("submodule", *update)
                await fill(worktree.at(worktree.path / path), checkout / path)
    except GitFailed as error:
        log.warn("submodules are missing in {path}: {error}", path=worktree.path, error=error)
