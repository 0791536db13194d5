"""Looks at a capsule's real branch, and passes a fit submission on to its reviewer."""

from collections.abc import Container

from msgspec import structs
from twisted.internet.threads import deferToThread

from bantou_tx import times
from bantou_tx.agents.directory import in_team
from bantou_tx.agents.guards import troubles
from bantou_tx.agents.host import Host
from bantou_tx.board import capsules, dependencies, paths, pulls, queue, returns
from bantou_tx.board.capsules import Capsule
from bantou_tx.concurrency.routine import RETRY_AFTER
from bantou_tx.errors import Conflict, Refusal, StoreUnavailable
from bantou_tx.git.repository import Repository
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.operations import reviews
from bantou_tx.store import Store, Transaction
from bantou_tx.work import copies, own_change, submissions
from bantou_tx.work.workplaces import Workplaces

MOST_LISTED = 1000


class Unfit(Exception):
    """The capsule's own fault."""

    def __init__(self, reason: str, why: str) -> None:
        super().__init__(why)
        self.reason = reason


class Intake:
    """Takes capsules from `new` to `draft`, and from `submitted` to `review`."""

    def __init__(self, store: Store, host: Host, workplaces: Workplaces) -> None:
        self._store = store
        self._host = host
        self._base = workplaces.base
        self._submodules = workplaces.worktrees.submodules
        self._private = workplaces.worktrees.private
        self._has_looked_for_commits = False

    async def step(self) -> int | None:
        store, git, trouble = self._store, self._base.git, None
        new, submitted = await store.read(
            lambda tx: (queue.at_stage(tx, "new"), queue.at_stage(tx, "submitted"))
        )
        # Whatever was committed before those came, or in a turn that has just ended.
        await self._private.exchange_all()
        for capsule in new:
            await store.write(_classify, capsule, await git.tip_of(capsule.branch) is not None)
        if not self._has_looked_for_commits:
            await self._return_those_without_commits()
        if await store.read(_without_a_reviewer):
            await store.write(_find_reviewers)
        for capsule in submitted:
            try:
                await self._take(capsule)
            except Unfit as unfit:
                await store.write(send_back, capsule, unfit)
            except StoreUnavailable:
                raise
            except (Refusal, OSError) as error:
                trouble = f"Capsule {capsule.short_id} waits to be looked at: {error}"
        await troubles.note(store, "intake", trouble)
        return times.now(git.runner.clock) + RETRY_AFTER if trouble else None

    async def _return_those_without_commits(self) -> None:
        """The repository may have been replaced by a fresh clone."""
        for stage in ("review", "approved", "landing") if self._host.is_alone else ():
            for capsule in await self._store.read(queue.at_stage, stage):
                if await self._base.current() and not await self._base.git.has(
                    str(capsule.head_commit)
                ):
                    why = "Its commit is no longer in the repository: make the change again."
                    await self._store.write(send_back, capsule, Unfit("git", why))
        self._has_looked_for_commits = True

    async def _take(self, capsule: Capsule) -> None:
        store = self._store
        if await store.read(self._host.is_in_transit, capsule):
            return
        try:
            pushed = await store.read(self._host.pushed_commit, capsule)
        except Conflict as unreachable:
            raise Unfit("host", str(unreachable)) from None
        if head := pushed or await self._base.git.tip_of(capsule.branch):
            await self._inspect(capsule, head)
        else:
            await store.write(_lacks_a_branch, capsule)

    async def _inspect(self, capsule: Capsule, head: str) -> None:
        store, git, branch = self._store, self._base.git, self._base.branch
        await self._host.fetch_work(head)
        tip = await self._base.open()
        await self._host.share_landed(tip)
        if not await git.merge_base(await own_change.target(store, git, head, tip), head):
            raise Unfit("git", f"{capsule.branch} shares no history with {branch}.")
        change = await own_change.of(store, git, head, tip)
        if not change.paths:
            raise Unfit("empty", f"{capsule.branch} has no committed change that {branch} lacks.")
        last, still_stands = await submissions.judged_before(
            store, git, returns.work_of(capsule), head, change.onto
        )
        if last and still_stands:
            raise Unfit("unchanged", submissions.unchanged(last))
        if why := await copies.objection(store, git, head, change):
            raise Unfit("removed", why)
        carried = await carried_by(store, git, capsule, head)
        await require_within_paths(capsule, carried, change.paths)
        if why := await self._submodules.unfetchable(tip, change.tree):
            raise Unfit("submodule", why)
        ids = {other.id for other in carried}
        later = await store.read(dependencies.closing_a_cycle, capsule.id, ids)
        below = [other for other in carried if other.id not in later]
        start = await git.ask("merge-base", head, change.onto, *(str(o.head_commit) for o in below))
        pinned = structs.replace(
            capsule,
            head_commit=head,
            base_commit=start,
            blocked_by=list(dict.fromkeys([*capsule.blocked_by, *(other.id for other in below)])),
            allowed_paths=change.paths[:MOST_LISTED]
            if capsule.paths_from
            else capsule.allowed_paths,
        )
        changed = await git.changed_paths(start, head)
        await store.write(_pass_on, capsule, pinned, changed, last.approved_by if last else None)


async def carried_by(
    store: Store, git: Repository, capsule: Capsule, head: str, ahead: Container[str] = ()
) -> list[Capsule]:
    """The other capsules in the queue whose commits its branch holds, but for those `ahead`."""
    others = [other for other in await store.read(queue.beside, capsule) if other.id not in ahead]
    heads = [str(other.head_commit) for other in others]
    lacking = set((await git.ask("rev-list", *heads, f"^{head}", "--")).split() if heads else ())
    return [other for other in others if other.head_commit not in lacking]


async def require_within_paths(
    capsule: Capsule, carried: list[Capsule], changed: list[str]
) -> None:
    allowed = [path for each in (capsule, *carried) for path in each.allowed_paths]
    if not capsule.paths_from and (why := await deferToThread(paths.trespass, changed, allowed)):
        raise Unfit("paths", why)


def send_back(tx: Transaction, seen: Capsule, unfit: Unfit) -> None:
    if capsule := queue.as_it_stands(tx, seen):
        queue.send_back(tx, capsule, unfit.reason, str(unfit), SYSTEM, in_team)


def _classify(tx: Transaction, seen: Capsule, is_real: bool) -> None:
    if capsule := queue.as_it_stands(tx, seen):
        queue.move(tx, capsule, "draft" if is_real else None, SYSTEM)


def _without_a_reviewer(tx: Transaction) -> list[Capsule]:
    in_review = queue.at_stage(tx, "review")
    return [each for each in in_review if each.reviewer != HUMAN and not in_team(tx, each.reviewer)]


def _find_reviewers(tx: Transaction) -> None:
    if policy := queue.policy(tx):
        for capsule in _without_a_reviewer(tx):
            reviewer = reviews.default_reviewer(tx, policy, capsule)
            queue.move(tx, capsule, "submitted", SYSTEM, reviewer=reviewer)


def _lacks_a_branch(tx: Transaction, capsule: Capsule) -> None:
    policy = queue.policy(tx)
    if policy and reviews.first_stage(tx, policy, capsule.branch) == "draft":
        send_back(tx, capsule, Unfit("empty", f"{capsule.branch} does not exist yet."))
    else:
        _classify(tx, capsule, is_real=False)


def _pass_on(
    tx: Transaction, seen: Capsule, pinned: Capsule, changed: list[str], approved_by: str | None
) -> None:
    """`approved_by` has approved these very files before."""
    capsule, policy = queue.as_it_stands(tx, seen), queue.policy(tx)
    # It may have been submitted again, with a later commit, which leaves its stage as it was.
    if not (capsule and policy and capsule.version == seen.version):
        return
    try:
        reviews.require_fit_to_submit(tx, policy, capsule, capsule.owner_agent)
    except Refusal as refusal:
        send_back(tx, capsule, Unfit("reviewer", str(refusal)))
        return
    capsule = capsules.update(tx, capsule, pinned, SYSTEM)
    has_reviewer = policy.reviewer or any(in_team(tx, name) for name in reviews.USUAL_REVIEWERS)
    if policy.forge and capsule.reviewer == HUMAN and not has_reviewer:
        # People review it as a pull request.
        approved_by = approved_by or SYSTEM
    if approved_by:
        queue.approve(tx, capsule, str(capsule.head_commit), approved_by, in_team)
    else:
        queue.ask_for_review(tx, capsule, _request(tx, capsule, changed), in_team)


def _request(tx: Transaction, capsule: Capsule, changed: list[str]) -> str:
    name, head, task = capsule.short_id, str(capsule.head_commit)[:12], queue.task_of(tx, capsule)
    lines = [f"Review capsule {name} of {capsule.owner_agent}: {capsule.goal}"]
    if task:
        lines.append(f"It is for task {task.short_id}, which {task.created_by} wrote: {task.title}")
        lines += filter(None, [task.description])
    if capsule.acceptance not in (capsule.goal, task and task.description):
        lines.append(f"It is finished when: {capsule.acceptance}")
    for earlier in returns.of(tx, returns.work_of(capsule)):
        at = str(earlier.head)[:12]
        if earlier.reason == "review":
            lines.append(f"It was rejected at {at}. {earlier.why}")
        elif earlier.approved_by:
            lines.append(f"It was approved at {at}, and then failed to land ({earlier.reason}).")
    pull = pulls.get(tx, capsule.id)
    for asked in pull.rounds if pull else ():
        lines.append(f"This commit answers news from its pull request. {asked.news[:4000]}")
    lines += [
        f"It changes: {paths.listed(changed)}",
        f"Read it with `git diff {capsule.base_commit[:12]} {head}`. Then run"
        f" `bantou capsule approve {name} --commit {head}`,"
        f' or `bantou capsule reject {name} "what to mend"`.',
    ]
    return "\n".join(lines)
