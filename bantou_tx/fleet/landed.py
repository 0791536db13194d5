"""Lets the merge queue span hosts: agents' commits and what has landed go by the remote."""

from twisted.internet.defer import DeferredLock

from bantou_tx.config.schema import Config
from bantou_tx.git import transfer
from bantou_tx.git.repository import Repository

LANDED = "@landed"
"""Beside the agents' refs, under a name that no agent can have."""


class LandedCommits:
    """Pushes and fetches the integration branch, and knows when it is behind."""

    def __init__(self, repository: Repository, config: Config) -> None:
        self.is_behind = True
        self._repository = repository
        self._remote, self._branch = config.git_remote, config.landing.branch
        self._fetching = DeferredLock()

    async def share(self, tip: str) -> None:
        if self._remote:
            await transfer.push(self._repository, self._remote, f"{tip}:refs/bantou/{LANDED}")

    async def fetch(self) -> None:
        """The integration branch here only ever moves forward."""
        if not self._remote:
            return
        repository = self._repository
        async with self._fetching:
            self.is_behind = False
            await repository.fetch(self._remote, "+refs/bantou/*:refs/bantou-fleet/*")
            theirs = await repository.ask(
                "for-each-ref", "--format=%(objectname)", f"refs/bantou-fleet/{LANDED}"
            )
            ours = await repository.tip_of(self._branch)
            if theirs and theirs != ours and (not ours or await repository.contains(theirs, ours)):
                await transfer.fetch_large_files(repository, self._remote, theirs)
                await repository.move(self._branch, ours, theirs)
