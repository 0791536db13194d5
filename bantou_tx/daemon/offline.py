"""`bantou clean` while no daemon runs, as after a mission. It holds the workspace meanwhile."""

import os
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from bantou_tx.agents.host import Host
from bantou_tx.board import queue
from bantou_tx.config import schema
from bantou_tx.config.live import LiveConfig
from bantou_tx.daemon.core import open_workplaces
from bantou_tx.errors import StartupError
from bantou_tx.git import version
from bantou_tx.git.repository import Repository
from bantou_tx.landing.check_tree import CheckTree
from bantou_tx.processes.runner import Runner
from bantou_tx.store import Store
from bantou_tx.work.cleaning import Cleaned, Cleaning
from bantou_tx.workspace import lock, store_marker
from bantou_tx.workspace.layout import Layout


async def clean(reactor: Any, workspace: Path, dry_run: bool) -> Cleaned:
    layout = Layout(schema.Config(workspace=str(workspace)))
    if not layout.store.is_file():
        raise StartupError(f"there is no store in {workspace}; a fleet's daemon must be running")
    async with AsyncExitStack() as held:
        held.enter_context(lock.hold(layout))
        store_marker.require_no_loss(layout)
        store, runner = Store(layout.store, reactor, reactor), Runner(reactor, reactor)
        held.push_async_callback(store.close)
        held.push_async_callback(runner.close)
        if (policy := await store.read(queue.policy)) is None:
            return Cleaned()
        if not policy.root:
            raise StartupError("start the daemon once, so that it notes where its repository is")
        config = LiveConfig(_config_of(workspace, policy), dict(os.environ))
        git = Repository(runner, lambda: config.child_env, Path(policy.root))
        await version.require_for_worktrees(git)
        workplaces = open_workplaces(store, Host(), config, layout, git)
        checks = CheckTree(config, layout, workplaces.base.git, workplaces.worktrees)
        removed = [str(checks.path)] if checks.path.exists() else []
        if removed and not dry_run:
            await checks.remove()
        cleaned = await Cleaning(store, layout, workplaces, False, dry_run).run()
        return Cleaned(removed + cleaned.removed, cleaned.kept)


def _config_of(workspace: Path, policy: queue.Policy) -> schema.Config:
    return schema.Config(
        workspace=str(workspace),
        git_root=policy.root,
        worktree=schema.Worktree(branch_prefix=policy.prefix),
        landing=schema.LandingConfig(branch=policy.branch, base=policy.base),
        forge=schema.ForgeConfig(policy.forge) if policy.forge else None,
    )
