"""Merges that need no worktree and move no branch."""

from msgspec import Struct

from bantou_tx.git.repository import GitFailed, Repository

_NO_DATE = "@946684800 +0000"


class Merged(Struct, frozen=True):
    tree: str
    """With conflict markers, if there are conflicts."""
    conflicts: list[str]


async def merge(git: Repository, ours: str, theirs: str) -> Merged:
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    output = await git.run("merge-tree", *options, ours, theirs, may_say_no=True)
    if not output:
        raise GitFailed("merge-tree", "failed", f"{ours} or {theirs} is not a commit here")
    tree, *conflicts = output.decode(errors="replace").split("\0")[:-1]
    return Merged(tree, conflicts)


async def apply(git: Repository, before: str, after: str, onto: str) -> Merged:
    """What `git cherry-pick` would give. Each of the three is a commit or a tree."""
    root = await stand_in(git, before)
    return await merge(git, await stand_in(git, onto, root), await stand_in(git, after, root))


async def is_applied(git: Repository, before: str, after: str, onto: str) -> bool:
    merged = await apply(git, before, after, onto)
    return not merged.conflicts and merged.tree == await git.tree_of(onto)


async def stand_in(git: Repository, tree: str, *parents: str) -> str:
    """A commit that only steers a merge. It has the same id each time, and on every host."""
    dateless = git.with_variables(GIT_AUTHOR_DATE=_NO_DATE, GIT_COMMITTER_DATE=_NO_DATE)
    return await dateless.commit(tree, "The integration branch as it is now", *parents)
