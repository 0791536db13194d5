"""What a branch would add to the integration branch, without what it merely started from."""

from collections.abc import Sequence

from msgspec import Struct

from bantou_tx.board import accounted
from bantou_tx.git import merges
from bantou_tx.git.repository import Repository
from bantou_tx.store import Store


class OwnChange(Struct, frozen=True):
    tip: str
    onto: str
    """What to merge it with: see `target`."""
    tree: str
    conflicts: list[str]
    paths: list[str]

    def merge_command(self, branch: str) -> str:
        return f"git merge {branch if self.onto == self.tip else self.onto[:12]}"


async def target(
    store: Store, git: Repository, head: str, tip: str, also: Sequence[str] = ()
) -> str:
    """`tip`, unless `head` has commits that were once accounted for and are no longer in `tip`.

    Then it is a commit with the files of `tip` that descends from those too. A merge with that
    leaves their changes out, as the user did.
    """
    lacking = (await git.ask("rev-list", head, f"^{tip}", "--")).split()
    foreign = [*await store.read(accounted.among, lacking), *set(also).intersection(lacking)]
    if not foreign:
        return tip
    newest = (await git.ask("merge-base", "--independent", *foreign)).split()
    stand_in = await merges.stand_in(git, tip, tip, *sorted(newest))
    await store.write(accounted.add, stand_in)
    return stand_in


async def of(
    store: Store, git: Repository, head: str, tip: str, also: Sequence[str] = ()
) -> OwnChange:
    """`also` are commits that are about to be accounted for."""
    onto = await target(store, git, head, tip, also)
    if await git.contains(onto, head):
        return OwnChange(tip, onto, tip, [], [])
    merged = await merges.merge(git, onto, head)
    paths = sorted({*await git.changed_paths(tip, merged.tree), *merged.conflicts})
    return OwnChange(tip, onto, merged.tree, merged.conflicts, paths)
