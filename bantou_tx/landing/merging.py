"""Lands approved capsules, one at a time.

The branch moves in one `update-ref`, after the check, so a crash leaves it old or new. A capsule
whose commit the branch already holds is only recorded.
"""

from twisted.internet.threads import deferToThread

from bantou_tx import times
from bantou_tx.agents.directory import in_team
from bantou_tx.agents.guards import alerts
from bantou_tx.agents.host import Host
from bantou_tx.board import queue
from bantou_tx.board.capsules import Capsule
from bantou_tx.board.records import short
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Refusal
from bantou_tx.git.repository import CheckedOut, GitFailed, Repository
from bantou_tx.landing import paths
from bantou_tx.landing.intake import open_branch, send_back
from bantou_tx.landing.scratch import ScratchWorktree
from bantou_tx.mail.mailbox import SYSTEM
from bantou_tx.store import Store, Transaction
from bantou_tx.workspace.problems import NotPrepared

RETRY_AFTER = 30 * times.SECOND


class _Unfit(Refusal):
    """The capsule's own fault."""

    def __init__(self, reason: str, why: str) -> None:
        super().__init__(why)
        self.reason = reason


class Merger:
    """Takes capsules from `approved` to `landed`, or sends them back."""

    def __init__(
        self,
        store: Store,
        host: Host,
        config: LiveConfig,
        git: Repository,
        scratch: ScratchWorktree,
    ) -> None:
        self._store = store
        self._host = host
        self._config = config
        self._repository = git
        self._scratch = scratch
        self._branch = config.current.landing.branch

    async def step(self) -> int | None:
        while capsule := await self._store.read(queue.next_to_land):
            try:
                await self._land(capsule)
            except _Unfit as unfit:
                await self._store.write(send_back, capsule, unfit.reason, str(unfit))
            except (CheckedOut, GitFailed, NotPrepared, OSError) as error:
                await self._store.write(_alert, capsule, error)
                return times.now(self._repository.runner.clock) + RETRY_AFTER
        return None

    async def _land(self, capsule: Capsule) -> None:
        repository, store, commit = self._repository, self._store, capsule.head_commit
        assert commit
        await self._host.fetch_work()
        tip = await open_branch(repository, self._branch)
        if await repository.contains(tip, commit):
            await self._host.share_landed(tip)
            await store.write(_record, capsule, tip)
            return
        if gone := await store.read(queue.blockers, capsule):
            names = short(blocker.id for blocker in gone)
            raise _Unfit("blocked", f"It waits for {names}, which will not land: drop that link.")
        await repository.require_not_checked_out(self._branch)
        async with self._scratch.lock:
            merged = await self._try(capsule, commit, tip)
        if await repository.tip_of(self._branch) != tip:
            return
        if landing := await store.write(_commit_to, capsule):
            await repository.move(self._branch, tip, merged)
            await self._host.share_landed(merged)
            await store.write(_record, landing, merged)

    async def _try(self, capsule: Capsule, commit: str, tip: str) -> str:
        await self._scratch.start_at(tip)
        try:
            merged = await self._scratch.merge(commit, _message(capsule))
        except GitFailed as error:
            raise _Unfit(
                "conflict",
                f"It conflicts with what has landed. Run `git merge {self._branch}` and resolve:\n"
                + await self._scratch.conflicts(error),
            ) from None
        changed = await self._repository.changed_paths(tip, merged)
        if why := await deferToThread(paths.trespass, changed, capsule.allowed_paths):
            raise _Unfit("paths", why)
        check = self._config.current.landing.check
        if check and (why := await self._scratch.failure_of(check)):
            raise _Unfit("check", f"Merged onto {self._branch}, it fails. {why}")
        return merged


def _alert(tx: Transaction, capsule: Capsule, error: Exception) -> None:
    text = f"Capsule {capsule.short_id} waits to land: {error}"
    alerts.alert(tx, "landing", None, text, once=text)
    tx.record("landing.stalled", None, why=text)


def _commit_to(tx: Transaction, seen: Capsule) -> Capsule | None:
    """From here on it cannot be abandoned. None if it was, during its check."""
    capsule = queue.as_it_stands(tx, seen)
    return capsule and queue.move(tx, capsule, "landing", SYSTEM)


def _record(tx: Transaction, seen: Capsule, commit: str) -> None:
    if capsule := queue.as_it_stands(tx, seen):
        queue.land(tx, capsule, commit, in_team)


def _message(capsule: Capsule) -> str:
    subject = " ".join(capsule.goal.split())[:66]
    trailers = f"Capsule: {capsule.id}\nOwner: {capsule.owner_agent}\n"
    return f"Land: {subject}\n\n{trailers}Approved-by: {capsule.approved_by}".replace("\0", "")
