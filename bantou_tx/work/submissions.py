"""What is wrong with handing a commit in, as far as git can tell."""

from bantou_tx.board import paths, queue, returns
from bantou_tx.board.returns import Return
from bantou_tx.git.repository import Repository
from bantou_tx.store import Store
from bantou_tx.work.own_change import OwnChange

MOST_SHOWN = 8000


async def judged_before(
    store: Store, git: Repository, work: str, head: str, onto: str
) -> tuple[Return | None, bool]:
    """The return of this very change, if that was the last. And whether its cause still stands."""
    last, basis = await store.read(lambda tx: (returns.last_judged(tx, work), queue.basis(tx)))
    if not (last and last.head and last.reason in ("review", "check", "conflict", queue.RED_BASE)):
        return None, False
    if not await git.has(last.head) or await git.tree_of(last.head) != await git.tree_of(head):
        return None, False
    # A merge that keeps these files as they were undoes what it merged, and so is another change.
    if await git.merge_base(onto, last.head) != await git.merge_base(onto, head):
        return None, False
    return last, last.reason == "review" or last.basis == basis


def unchanged(last: Return) -> str:
    advice = "Mend it and commit. If you think that is wrong, set the task to blocked and say why."
    return f"Nothing has changed since it was sent back. {advice}\n{last.why}"


async def conflict(git: Repository, change: OwnChange, branch: str) -> str:
    only = [f":(top,literal){path}" for path in change.conflicts[:100]]
    options = ("--no-color", "--no-ext-diff", "--no-textconv", change.tip, change.tree)
    clashes = await git.ask("diff", *options, "--", *only, most_output=MOST_SHOWN)
    return (
        f"It conflicts with what has landed, in {paths.listed(change.conflicts)}. Run"
        f" `{change.merge_command(branch)}`, resolve that, and commit.\n{clashes}"
    )
