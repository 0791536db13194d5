"""What a mission needs to know of git: where it starts, and what has not landed."""

from pathlib import Path
from typing import Any

from bantou_tx.agents import directory
from bantou_tx.board.capsules import CAPSULES
from bantou_tx.errors import Refusal, StartupError
from bantou_tx.landing import paths
from bantou_tx.landing.intake import open_branch
from bantou_tx.missions.plan import Plan
from bantou_tx.operations.core import Core
from bantou_tx.store import Transaction
from bantou_tx.workspace.git import GitFailed
from bantou_tx.workspace.repository import Repository, own_git


async def start(reactor: Any, plan: Plan) -> str:
    """The integration branch's tip, caught up with HEAD if the user has merged all of it."""
    repository = Repository(own_git(reactor, reactor, plan.environ), Path(plan.config.git_root))
    branch = plan.config.landing.branch
    try:
        await repository.require_not_checked_out(branch)
        tip, head = await open_branch(repository, branch), await repository.head()
        if head and head != tip and await repository.contains(head, tip):
            await repository.move(branch, tip, head)
            return head
        return tip
    except Refusal as error:
        raise StartupError(str(error)) from None


async def unlanded(core: Core, repository: Repository) -> list[str]:
    """Commits that no capsule accounts for. Saying that a task is done does not land them."""
    if not core.config.git_root:
        return []
    items, target = [], core.config.landing.branch
    for name, branch in await core.store.read(_unaccounted, core.config.worktree.branch_prefix):
        try:
            changed = await repository.changed_paths(f"refs/heads/{target}...refs/heads/{branch}")
        except GitFailed:
            # It has not run yet, and so has no branch.
            continue
        if changed:
            items.append(f"{name} has commits on {branch} in no capsule: {paths.listed(changed)}")
    return items


async def uncommitted(core: Core, repository: Repository) -> list[str]:
    items = []
    for entry in await core.store.read(directory.team):
        path = core.layout.worktree(entry.address)
        if (path / ".git").exists() and await repository.git.run(path, "status", "--porcelain"):
            items.append(f"{entry.address} has uncommitted files in {path}")
    return items


def _unaccounted(tx: Transaction, prefix: str) -> list[tuple[str, str]]:
    """The agents whose latest capsule, if they have one, is neither pending nor given up."""
    names = [entry.address for entry in directory.team(tx)]
    latest = "owner_agent = ? AND branch = ? ORDER BY seq DESC LIMIT 1"
    return [
        (name, prefix + name)
        for name in names
        if all(each.status == "merged" for each in CAPSULES.select(tx, latest, name, prefix + name))
    ]
