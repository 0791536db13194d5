"""Moves a reviewer's worktree to the commit that it is to review."""

from msgspec import structs

from bantou_tx.git.repository import LEFT, Repository
from bantou_tx.workspace import changes
from bantou_tx.workspace.progress import SetupProgress, progress_of, record, uncommitted


async def move(here: Repository, commit: str) -> None:
    """What the last review left there is kept as a commit, and is no part of the next."""
    progress = progress_of(here.path) or SetupProgress("added", "")
    if progress.base == commit:
        return
    await keep_leftovers(here, progress)
    await here.run("checkout", "--quiet", "--force", "--detach", commit)
    await here.run("clean", "-fdq")
    await record(here.path, structs.replace(progress, stage="added", base=commit))


async def keep_leftovers(here: Repository, progress: SetupProgress) -> None:
    kept, left = str(await here.head()), await uncommitted(here)
    if left:
        async with changes.with_copied_index(here) as git:
            await git.run("add", "--all", "--ignore-errors", may_say_no=True)
            # Such as a copied `.env`.
            if made := [f":(literal){name}" for name in progress.made if name not in left]:
                await git.run("reset", "--quiet", "--", *made)
            kept = await git.commit(await git.ask("write-tree"), "Left by a review", kept)
    if kept != progress.base:
        await here.run("update-ref", f"{LEFT}/{here.path.name}/{kept}", kept)
