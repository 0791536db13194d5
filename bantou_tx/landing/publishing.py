"""Pushes the integration branch and opens its pull request, where the config asks for that."""

from collections.abc import Mapping

from bantou_tx.agents.guards import alerts
from bantou_tx.board import queue
from bantou_tx.errors import Refusal
from bantou_tx.operations.core import Core
from bantou_tx.store import Transaction, facts
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.times import MINUTE
from bantou_tx.workspace import commands
from bantou_tx.workspace.repository import Repository

BODY = "Each merge on this branch is a capsule that was reviewed and checked before it landed."


def unpublished(tx: Transaction) -> str | None:
    tip = queue.tip(tx)
    return tip if tip != facts.get(tx, "landing.published") else None


class Publisher:
    def __init__(self, core: Core, repository: Repository, env: Mapping[str, str]) -> None:
        """Both act with the user's own credentials."""
        self._core = core
        self._repository = repository
        self._env = env

    async def step(self) -> None:
        """After a failure, the next landing or the next start tries again."""
        store, settings = self._core.store, self._core.config.landing
        tip = await store.read(unpublished)
        if not (tip and settings.push):
            return
        ref = f"refs/heads/{settings.branch}"
        try:
            await self._repository.ask("push", "--quiet", "--", settings.push, f"{ref}:{ref}")
            url = await self._pull_request(settings.branch) if settings.pull_request else None
        except Refusal as error:
            text = f"{settings.branch} has moved, but is not published: {error}"
            await store.write(lambda tx: alerts.alert(tx, "publishing", None, text))
        else:
            await store.write(_record, tip, url)

    async def _pull_request(self, branch: str) -> str:
        url = await self._gh("list", f"--head={branch}", "--json=url", "--jq=.[].url")
        title = " ".join(self._core.config.goal.split())[:72] or f"Merge {branch}"
        return url or await self._gh(
            "create", f"--head={branch}", f"--title={title}", f"--body={BODY}"
        )

    async def _gh(self, *arguments: str) -> str:
        core, argv = self._core, ("gh", "pr", *arguments)
        done = await commands.run(
            core.reactor, core.clock, argv, self._repository.root, self._env, 2 * MINUTE, 4000
        )
        if done.code or done.timed_out:
            raise Refusal(mask_credentials(f"gh pr {arguments[0]} failed: {done.stderr.strip()}"))
        return done.stdout.strip()


def _record(tx: Transaction, tip: str, url: str | None) -> None:
    facts.put(tx, "landing.published", tip)
    facts.put(tx, "landing.pull_request", url)
    tx.record("branch.published", None, commit=tip, url=url)
