"""Works out the user's code plus what has landed and is not yet in it. It moves no branch."""

from bantou_tx.board import paths
from bantou_tx.errors import Conflict
from bantou_tx.git import merges
from bantou_tx.git.repository import Repository

MOST_STEPS = 200
MOST_PATHSPECS = 500


class Clash(Conflict):
    """`start` is where the two sides part."""

    def __init__(self, what: str, start: str | None) -> None:
        super().__init__(what)
        self.start = start


async def follow(git: Repository, tip: str, base: str, followed: str | None, name: str) -> str:
    """The commit that `tip` should move to. `followed` is what `base` was last time."""
    fork = await git.merge_base(tip, base)
    lost = await _rewritten_from(git, tip, base, fork, followed)
    if not lost and fork == base:
        return tip
    if not lost and fork == tip:
        # A merge that adds nothing needs no following, so undoing it takes nothing away.
        return tip if await git.tree_of(tip) == await git.tree_of(base) else base
    if (start := lost or fork) is None:
        raise Clash("they share no history", None)
    tree = await _carried(git, tip, start, base)
    if tree == await git.tree_of(base):
        return base
    if not lost:
        return await git.commit(tree, f"Follow {name}", tip, base)
    return await _replayed(git, tip, start, base, tree)


async def _rewritten_from(
    git: Repository, tip: str, base: str, fork: str | None, followed: str | None
) -> str | None:
    """The user's newest commit in `tip`, if their branch no longer has it."""
    if not (followed and await git.has(followed)):
        return None
    if fork == base and not await git.contains(followed, base):
        # They have merged their new history in by hand.
        return None
    old = await git.merge_base(tip, followed)
    return old if old and not await git.contains(base, old) else None


async def _carried(git: Repository, tip: str, start: str, base: str) -> str:
    """Applies the user's commits one by one, so that a squash merge meets its own change.

    In one step, what they have edited since would conflict, and what they deleted would return.
    """
    parted = start
    ours = set((await git.ask("log", "--format=%T", "--ancestry-path", f"{start}..{tip}")).split())
    theirs = await git.ask("log", "--format=%H %T", "--first-parent", f"{start}..{base}")
    same = (commit for commit, tree in map(str.split, theirs.splitlines()) if tree in ours)
    start, tree = next(same, start), tip
    changed = await git.changed_paths(start, tip)
    only = [f":(top,literal){path}" for path in changed] if len(changed) < MOST_PATHSPECS else []
    options = ("--first-parent", "--reverse", f"--max-count={MOST_STEPS}", f"{start}..{base}")
    for step in dict.fromkeys([*(await git.ask("rev-list", *options, "--", *only)).split(), base]):
        merged = await merges.apply(git, start, step, tree)
        if not merged.conflicts:
            start, tree = step, merged.tree
    if merged.conflicts:
        raise Clash(f"both change {paths.listed(merged.conflicts)}", parted)
    return tree


async def _replayed(git: Repository, tip: str, start: str, base: str, tree: str) -> str:
    """The landings again, on `base`, so that no commit that the user has removed stays below."""
    new, new_tree = base, await git.tree_of(base)
    for commit in (
        await git.ask("rev-list", "--first-parent", "--reverse", tip, f"^{start}")
    ).split():
        merged = merges.Merged(tree, [])
        if commit != tip:
            merged = await merges.apply(
                git, await git.merge_base(commit, start) or start, commit, base
            )
        # One that conflicts by itself becomes a part of the next.
        if not merged.conflicts and merged.tree != new_tree:
            message = await git.ask("log", "-1", "--format=%B", commit)
            author = await git.as_author_of(commit)
            new, new_tree = await author.commit(merged.tree, message, new), merged.tree
    return new
