"""Pushes the integration branch and opens its pull request, where the config asks for that."""

from bantou_tx import times
from bantou_tx.agents.guards import troubles
from bantou_tx.board import queue
from bantou_tx.concurrency import timers
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Refusal
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.landing.pull_request import PullRequest
from bantou_tx.store import Store, Transaction, facts
from bantou_tx.times import MINUTE
from bantou_tx.work.base import Base

PUSHED, PUBLISHED = "landing.pushed", "landing.published"
"""The facts that hold the last such commits. They differ while the pull request fails."""


def unpublished(tx: Transaction) -> str | None:
    tip = queue.tip(tx)
    has_landed = queue.latest_at(tx, "landed", 1) or queue.latest_at(tx, "dropped", 1)
    return tip if has_landed and tip != facts.get(tx, PUBLISHED) else None


class Publisher:
    """Publishes the newest landing, with the user's own credentials."""

    def __init__(
        self, store: Store, config: LiveConfig, base: Base, repository: Repository
    ) -> None:
        self._store = store
        self._config = config
        self._repository = repository
        self._pull_request = PullRequest(store, config, base, repository)
        self._failures = 0

    async def step(self) -> int | None:
        trouble = await self._publish()
        await troubles.note(self._store, "publishing", trouble)
        self._failures = self._failures + 1 if trouble else 0
        now = times.now(self._repository.runner.clock)
        return now + timers.backoff(MINUTE, self._failures) if trouble else None

    async def _publish(self) -> str | None:
        """Says what went wrong, if anything did."""
        store, settings = self._store, self._config.current.landing
        tip = await store.read(unpublished)
        if not (tip and settings.push and await self._repository.tip_of(settings.branch)):
            return None
        try:
            await self._push(tip, settings.push, f"refs/heads/{settings.branch}")
        except Refusal as error:
            return f"{settings.branch} has moved, but is not published: {error}"
        await store.write(facts.put, PUSHED, tip)
        try:
            url = await self._pull_request.bring_up_to_date(tip) if settings.pull_request else None
        except Refusal as error:
            return f"{settings.branch} is pushed, but its pull request waits: {error}"
        await store.write(_record, tip, url)
        return None

    async def _push(self, tip: str, remote: str, ref: str) -> None:
        """After a rewrite it replaces what it pushed last, and never anyone else's commit."""
        git = self._repository
        last = await self._store.read(lambda tx: facts.get(tx, PUSHED) or facts.get(tx, PUBLISHED))
        try:
            await git.run("push", "--quiet", "--", remote, f"{tip}:{ref}")
        except GitFailed:
            if not last:
                raise
            await git.run(
                "push", "--quiet", f"--force-with-lease={ref}:{last}", "--", remote, f"{tip}:{ref}"
            )


def _record(tx: Transaction, tip: str, url: str | None) -> None:
    facts.put(tx, PUBLISHED, tip)
    facts.put(tx, "landing.pull_request", url)
    tx.record("branch.published", None, commit=tip, url=url)
