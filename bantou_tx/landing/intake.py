"""Looks at a capsule's real branch, and passes a fit submission on to its reviewer."""

from twisted.internet.threads import deferToThread

from bantou_tx.agents.directory import in_team
from bantou_tx.agents.host import Host
from bantou_tx.board import queue
from bantou_tx.board.capsules import Capsule
from bantou_tx.errors import Conflict, Refusal
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.landing import paths
from bantou_tx.mail.mailbox import SYSTEM
from bantou_tx.operations import reviews
from bantou_tx.store import Store, Transaction


class Intake:
    """Takes capsules from `new` to `draft`, and from `submitted` to `review`."""

    def __init__(self, store: Store, host: Host, repository: Repository, branch: str) -> None:
        self._store = store
        self._host = host
        self._repository = repository
        self._branch = branch

    async def step(self) -> None:
        for capsule in await self._store.read(queue.at_stage, "new"):
            is_real = await self._repository.tip_of(capsule.branch) is not None
            await self._store.write(_classify, capsule, is_real)
        for capsule in await self._store.read(queue.at_stage, "submitted"):
            if await self._store.read(self._host.is_in_transit, capsule):
                continue
            try:
                pushed = await self._store.read(self._host.pushed_commit, capsule)
            except Conflict as unreachable:
                await self._store.write(send_back, capsule, "host", str(unreachable))
                continue
            if commit := pushed or await self._repository.tip_of(capsule.branch):
                try:
                    await self._inspect(capsule, commit)
                except GitFailed as error:
                    await self._store.write(send_back, capsule, "git", str(error))
            else:
                await self._store.write(_lacks_a_branch, capsule)

    async def _inspect(self, capsule: Capsule, commit: str) -> None:
        repository, store = self._repository, self._store
        await self._host.fetch_work()
        tip = await open_branch(repository, self._branch)
        await self._host.share_landed(tip)
        changed = await repository.changed_paths(f"{tip}...{commit}")
        below = [
            other
            for other in await store.read(queue.ahead_of, capsule)
            if other.head_commit and await repository.contains(commit, other.head_commit)
        ]
        allowed = [path for each in (capsule, *below) for path in each.allowed_paths]
        trespass = await deferToThread(paths.trespass, changed, allowed)
        if not changed:
            why = f"{capsule.branch} has no committed change that {self._branch} lacks."
            await store.write(send_back, capsule, "empty", why)
        elif trespass:
            await store.write(send_back, capsule, "paths", trespass)
        else:
            text = _request(capsule, commit, self._branch, changed)
            await store.write(_pass_on, capsule, commit, [other.id for other in below], text)


async def open_branch(repository: Repository, branch: str) -> str:
    """The integration branch's tip. It starts at the user's HEAD."""
    if tip := await repository.tip_of(branch):
        return tip
    if (head := await repository.head()) is None:
        raise GitFailed("rev-parse", "failed", f"{repository.path} has no commit")
    await repository.move(branch, None, head)
    return head


def send_back(tx: Transaction, seen: Capsule, reason: str, why: str) -> None:
    if capsule := queue.as_it_stands(tx, seen):
        queue.send_back(tx, capsule, reason, why, SYSTEM, in_team)


def _classify(tx: Transaction, seen: Capsule, is_real: bool) -> None:
    if capsule := queue.as_it_stands(tx, seen):
        queue.move(tx, capsule, "draft" if is_real else None, SYSTEM)


def _lacks_a_branch(tx: Transaction, capsule: Capsule) -> None:
    policy = queue.policy(tx)
    if policy and reviews.first_stage(tx, policy, capsule.branch) == "draft":
        send_back(tx, capsule, "empty", f"{capsule.branch} does not exist yet.")
    else:
        _classify(tx, capsule, is_real=False)


def _pass_on(tx: Transaction, seen: Capsule, commit: str, after: list[str], text: str) -> None:
    capsule, policy = queue.as_it_stands(tx, seen), queue.policy(tx)
    if not (capsule and policy):
        return
    try:
        reviews.require_fit_to_submit(tx, policy, capsule, capsule.owner_agent)
    except Refusal as refusal:
        send_back(tx, capsule, "reviewer", str(refusal))
    else:
        queue.ask_for_review(tx, capsule, commit, after, text, in_team)


def _request(capsule: Capsule, commit: str, branch: str, changed: list[str]) -> str:
    name, commit = capsule.short_id, commit[:12]
    return (
        f"Review capsule {name} of {capsule.owner_agent}: {capsule.goal}\n"
        f"It is finished when: {capsule.acceptance}\n"
        f"It changes: {paths.listed(changed)}\n"
        f"Read it with `git diff {branch}...{commit}`. Then run"
        f" `bantou capsule approve {name} --commit {commit}`,"
        f' or `bantou capsule reject {name} "what to mend"`.'
    )
