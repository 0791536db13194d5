"""Holds the landed capsules against the integration branch, after someone has moved it."""

from collections.abc import Sequence

from bantou_tx.board.capsules import Capsule
from bantou_tx.git import merges
from bantou_tx.git.repository import Repository

MOST_CAPSULES = 1000
"""The latest that are looked at."""
MOST_SEARCHED = 50
MOST_STEPS = 1000
TRAILER = "Capsule"


async def findings(
    git: Repository, old: str, new: str, capsules: Sequence[Capsule]
) -> dict[str, str | None]:
    """By capsule: the commit that now holds it, or None if it is gone. Most are not mentioned."""
    if not capsules:
        return {}
    if not await git.has(old):
        # The repository is a fresh clone, and only its history can vouch for a landing.
        there = set((await git.ask("rev-list", new, "--")).split())
        return {each.id: None for each in capsules if each.landed_commit not in there}
    way = ("--ancestry-path", "--topo-order", "--reverse", f"--max-count={MOST_STEPS}")
    steps = (await git.ask("rev-list", *way, new, f"^{old}", "--")).split()[:-1]
    move = _Move(git, old, new, await git.changed_paths(old, new), await _paths_of(git, steps))
    left = set((await git.ask("rev-list", old, f"^{new}", "--")).split())
    carriers = await _carriers(git, old, new) if left else {}
    paths_of = await _paths_of(git, [change_of(capsule) for capsule in capsules])
    found: dict[str, str | None] = {}
    touched = []
    for capsule in capsules:
        change, has_left = change_of(capsule), capsule.landed_commit in left
        paths = paths_of.get(change, set())
        if has_left and capsule.stage == "landed":
            found[capsule.id] = carriers.get(capsule.id, new)
        if paths.isdisjoint(move.changed):
            continue
        if capsule.stage == "dropped":
            if await move.has_restored(change):
                found[capsule.id] = change if await git.contains(new, change) else new
        elif await move.has_undone(change, paths) or (
            has_left and not await move.has_kept(change, paths)
        ):
            found[capsule.id] = None
        else:
            touched.append((capsule, paths))
    for gone in [capsule for capsule in capsules if found.get(capsule.id, new) is None]:
        # One that built on it cannot be looked for by itself.
        differing = await git.changed_paths(f"{change_of(gone)}^", new)
        for capsule, paths in touched:
            is_earlier = await git.contains(str(gone.landed_commit), str(capsule.landed_commit))
            if paths.isdisjoint(differing) and not is_earlier:
                found[capsule.id] = None
    return found


def change_of(capsule: Capsule) -> str:
    """A commit whose diff from its first parent is what landed."""
    return capsule.landed_change or capsule.landed_commit or ""


class _Move:
    """The branch's move from `old` to `new`."""

    def __init__(
        self, git: Repository, old: str, new: str, changed: list[str], steps: dict[str, set[str]]
    ) -> None:
        """`steps` are the commits on the way, oldest first, with the paths that each changes."""
        self.changed = set(changed)
        self._steps = steps
        self._git, self._old, self._new = git, old, new

    async def has_undone(self, change: str, paths: set[str]) -> bool:
        """All of it, as by a revert. An edit to a part of it is not that."""
        git, old, new = self._git, self._old, self._new
        reverted = await merges.apply(git, change, f"{change}^", old)
        if not reverted.conflicts and reverted.tree == await git.tree_of(old):
            return False

        async def is_undone_at(commit: str) -> bool:
            # Seen from the change, a later landing's similar file looks like a rename of its own.
            return await self._is_absent(change, commit) or (
                not reverted.conflicts and await merges.is_applied(git, old, reverted.tree, commit)
            )

        if await is_undone_at(new):
            return True
        # An edit to the same lines may have followed the revert, and hides it.
        suspects = [commit for commit, changed in self._steps.items() if paths <= changed]
        if not suspects or await merges.is_applied(git, f"{change}^", change, new):
            return False
        for commit in reversed(suspects[-MOST_SEARCHED:]):
            if await merges.is_applied(git, f"{change}^", change, commit):
                return False
            if await is_undone_at(commit):
                return True
        return False

    async def has_kept(self, change: str, paths: set[str]) -> bool:
        """Whether a new history has had it at some point, as after a squash and a later edit."""
        git, before = self._git, f"{change}^"
        only = [f":(top,literal){path}" for path in sorted(paths)[:MOST_SEARCHED]]
        options = (f"--max-count={MOST_SEARCHED}", self._new, f"^{self._old}", "--", *only)
        for commit in dict.fromkeys([self._new, *(await git.ask("rev-list", *options)).split()]):
            if (
                paths.isdisjoint(await git.changed_paths(self._old, commit))
                or await merges.is_applied(git, before, change, commit)
                or await merges.is_applied(git, before, self._old, commit)
            ):
                return True
        fork = await git.merge_base(self._old, self._new)
        return fork is not None and await merges.is_applied(git, before, change, fork)

    async def has_restored(self, change: str) -> bool:
        git = self._git
        if await git.contains(self._new, change) and not await git.contains(self._old, change):
            return not await self._is_absent(change, self._new)
        return await merges.is_applied(git, f"{change}^", change, self._new)

    async def _is_absent(self, change: str, commit: str) -> bool:
        return await merges.is_applied(self._git, change, f"{change}^", commit)


async def _carriers(git: Repository, old: str, new: str) -> dict[str, str]:
    """By capsule, the new commit that a rebase has made of its landing."""
    form = f"--format=%H %(trailers:key={TRAILER},valueonly,separator=%x20)"
    lines = (await git.ask("log", form, new, f"^{old}", "--")).splitlines()
    return {id: commit for commit, *ids in map(str.split, lines) for id in ids}


async def _paths_of(git: Repository, commits: list[str]) -> dict[str, set[str]]:
    """Without the commits that git has pruned since."""
    if not any(commits):
        return {}
    options = (
        "--no-walk=unsorted",
        "--ignore-missing",
        "--diff-merges=first-parent",
        "--format=%x01%H",
    )
    listing = ("--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none", "-z")
    text = await git.ask("log", *options, *listing, *filter(None, commits), "--")
    entries = (entry.partition("\0") for entry in text.split("\x01")[1:])
    return {commit: set(names.lstrip("\n").split("\0")) - {""} for commit, _, names in entries}
