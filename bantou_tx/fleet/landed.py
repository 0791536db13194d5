"""Lets the merge queue span hosts: agents' commits and what has landed go by the remote."""

from twisted.internet.defer import DeferredLock

from bantou_tx.config.schema import Config
from bantou_tx.git import transfer
from bantou_tx.git.repository import Repository

LANDED = "@landed"
"""Beside the agents' refs, under a name that no agent can have."""


class LandedCommits:
    """Carries the commits. The store says which of them is the tip: see `work/base.py`."""

    def __init__(self, repository: Repository, config: Config, sender: str) -> None:
        self._repository = repository
        self._remote = config.git_remote
        # With a ref of its own, a host that was taken over cannot get in the way of the next.
        self._ref = f"refs/bantou/{LANDED}-{sender}"
        self._fetching = DeferredLock()

    async def share(self, tip: str, of: str = "") -> None:
        if self._remote:
            ref = f"{self._ref}.{of}" if of else self._ref
            await transfer.push(self._repository, self._remote, f"+{tip}:{ref}")

    async def fetch(self, commit: str) -> None:
        """So that it can be checked out."""
        if not self._remote:
            return
        async with self._fetching:
            if not await self._repository.has(commit):
                await self._repository.fetch(self._remote, "+refs/bantou/*:refs/bantou-fleet/*")
            await transfer.fetch_large_files(self._repository, self._remote, commit)
