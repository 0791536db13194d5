"""Knows a removed commit again after a rebase has given it a new id.

A rebase keeps a commit's author, date and subject. Those and each of its paths make its marks.
"""

import hashlib

from bantou_tx.board import accounted, paths
from bantou_tx.git.repository import Repository
from bantou_tx.store import Store
from bantou_tx.work.own_change import OwnChange

MOST_COMMITS = 1000
MOST_PATHS = 20


async def marks(git: Repository, head: str, besides: str) -> dict[str, tuple[str, str]]:
    """Of the commits that only `head` has, the newest first. Each leads to its commit and path."""
    options = ("--no-merges", f"--max-count={MOST_COMMITS}", "--format=%x01%H %ae %at %s")
    listing = ("--name-only", "--no-renames", "--no-relative", "-z", head, f"^{besides}", "--")
    found = {}
    for entry in (await git.ask("log", *options, *listing)).split("\x01")[1:]:
        heading, _, names = entry.partition("\0")
        commit, _, identity = heading.partition(" ")
        for path in names.lstrip("\n").split("\0")[:-1][:MOST_PATHS]:
            found[hashlib.sha256(f"{identity}\0{path}".encode()).hexdigest()[:24]] = commit, path
    return found


async def objection(store: Store, git: Repository, head: str, change: OwnChange) -> str | None:
    """What to tell the owner of a change that would bring a removed commit back."""
    own = await marks(git, head, change.onto)
    known = set(await store.read(accounted.among, list(own)))
    if not (copies := [copy for mark, copy in own.items() if mark in known]):
        return None
    commits = list(dict.fromkeys(commit[:12] for commit, _ in copies))
    return (
        f"A rebase has brought back what the user removed: {paths.listed(commits)}, in"
        f" {paths.listed(sorted({path for _, path in copies}))}. Take that off your branch. If your"
        f" own commits all come after it, run `git rebase --onto {change.tip[:12]} {commits[0]}`."
    )
