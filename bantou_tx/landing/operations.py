"""Clearing away what has landed."""

from typing import Annotated

from msgspec import Meta

from bantou_tx.operations.declare import OPERATOR, Caller, Params, operation
from bantou_tx.store import Store
from bantou_tx.work.cleaning import Cleaned, Cleaning
from bantou_tx.work.workplaces import Workplaces
from bantou_tx.workspace.layout import Layout


class Clean(Params):
    dry_run: Annotated[bool, Meta(description="Only say what would be done.")] = False


@operation("worktree.clean", callers=OPERATOR)
async def clean(
    store: Store, layout: Layout, workplaces: Workplaces, caller: Caller, params: Clean
) -> Cleaned:
    """Remove the worktrees and branches whose work has landed, and say why the others stay."""
    return await Cleaning(store, layout, workplaces, True, params.dry_run).run()
