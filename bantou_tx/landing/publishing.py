"""Pushes the integration branch and opens its pull request, where the config asks for that."""

from bantou_tx import times
from bantou_tx.agents.guards import troubles
from bantou_tx.board import queue
from bantou_tx.concurrency import timers
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Refusal
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.store import Store, Transaction, facts
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.times import MINUTE
from bantou_tx.work.base import FOLLOWED

BODY = "Each merge on this branch is a capsule that was reviewed and checked before it landed."


def unpublished(tx: Transaction) -> str | None:
    tip = queue.tip(tx)
    has_landed = queue.latest_at(tx, "landed", 1) or queue.latest_at(tx, "dropped", 1)
    return tip if has_landed and tip != facts.get(tx, "landing.published") else None


class Publisher:
    """Publishes the newest landing, with the user's own credentials."""

    def __init__(self, store: Store, config: LiveConfig, repository: Repository) -> None:
        self._store = store
        self._config = config
        self._repository = repository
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
            is_ahead = tip != await store.read(lambda tx: facts.get(tx, facts.here(tx, FOLLOWED)))
            url = (
                await self._pull_request(settings.branch)
                if settings.pull_request and is_ahead
                else None
            )
        except Refusal as error:
            return f"{settings.branch} has moved, but is not published: {error}"
        await store.write(_record, tip, url)
        return None

    async def _push(self, tip: str, remote: str, ref: str) -> None:
        """After a rewrite it replaces what it pushed last, and never anyone else's commit."""
        git, last = self._repository, await self._store.read(facts.get, "landing.published")
        try:
            await git.run("push", "--quiet", "--", remote, f"{tip}:{ref}")
        except GitFailed:
            if not last:
                raise
            await git.run(
                "push", "--quiet", f"--force-with-lease={ref}:{last}", "--", remote, f"{tip}:{ref}"
            )

    async def _pull_request(self, branch: str) -> str:
        url = await self._gh("list", f"--head={branch}", "--json=url", "--jq=.[].url")
        title = " ".join(self._config.current.goal.split())[:72] or f"Merge {branch}"
        return url or await self._gh(
            "create", f"--head={branch}", f"--title={title}", f"--body={BODY}"
        )

    async def _gh(self, *arguments: str) -> str:
        git, argv = self._repository, ("gh", "pr", *arguments)
        done = await git.runner.run(argv, git.path, git.environment(), 2 * MINUTE, 4000)
        if done.has_failed:
            raise Refusal(mask_credentials(f"gh pr {arguments[0]} failed: {done.stderr.strip()}"))
        return done.stdout.strip()


def _record(tx: Transaction, tip: str, url: str | None) -> None:
    facts.put(tx, "landing.published", tip)
    facts.put(tx, "landing.pull_request", url)
    tx.record("branch.published", None, commit=tip, url=url)
