"""What a mission needs to know of git: where it starts, and what has not landed."""

from pathlib import Path

from bantou_tx.agents import directory
from bantou_tx.board.capsules import CAPSULES
from bantou_tx.config.schema import Config
from bantou_tx.errors import Refusal, StartupError
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.landing import paths
from bantou_tx.landing.intake import open_branch
from bantou_tx.missions.plan import Plan
from bantou_tx.processes.runner import Runner
from bantou_tx.store import Store, Transaction
from bantou_tx.workspace.layout import Layout


async def start(runner: Runner, plan: Plan) -> str:
    """The integration branch's tip, caught up with HEAD if the user has merged all of it."""
    repository = Repository(runner, plan.environ.copy, Path(plan.config.git_root)).as_daemon()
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


async def unlanded(store: Store, config: Config, repository: Repository) -> list[str]:
    """Commits that no capsule accounts for. Saying that a task is done does not land them."""
    if not config.git_root:
        return []
    items, target = [], config.landing.branch
    for name, branch in await store.read(_unaccounted, config.worktree.branch_prefix):
        try:
            changed = await repository.changed_paths(f"refs/heads/{target}...refs/heads/{branch}")
        except GitFailed:
            # It has not run yet, and so has no branch.
            continue
        if changed:
            items.append(f"{name} has commits on {branch} in no capsule: {paths.listed(changed)}")
    return items


async def uncommitted(store: Store, layout: Layout, repository: Repository) -> list[str]:
    items = []
    for entry in await store.read(directory.team):
        path = layout.worktree(entry.address)
        if (path / ".git").exists() and await repository.at(path).run("status", "--porcelain"):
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
