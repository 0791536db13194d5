"""Makes a tree of a directory's files. One that git cannot take is named, and stops no other."""

from collections import deque
from pathlib import Path

from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.sandbox.untrusted import Untrusted

LeftBehind = dict[bytes, str]
"""The reason, by path. A path need not be UTF-8, so it stays as git gave it."""

NESTED = "a repository of its own"
REFUSED = "git cannot add it"
MOST_FAILURES = 200
"""After these, a group of files that fails is not searched for the one to blame."""


async def tree_of(git: Repository, scratch: Path, *exclusions: str) -> tuple[str, LeftBehind]:
    """This changes the index, so give it one of its own."""
    refused: list[bytes] = []
    try:
        await git.run("add", "--update")
    except GitFailed as error:
        if error.kind != "failed":
            raise
        refused = await _add(git, scratch, "--update", await _listed(git, "--modified"))
    new = await _listed(git, "--others", *exclusions)
    # A name that ends in a slash is another repository, of which git would keep only an id.
    left = {name[:-1]: NESTED for name in new if name.endswith(b"/")}
    if failed := await _add(git, scratch, "--force", [n for n in new if not n.endswith(b"/")]):
        # A file that has gone meanwhile is no loss.
        refused += set(failed).intersection(await _listed(git, "--others", *exclusions))
    return await git.ask("write-tree"), left | dict.fromkeys(refused, REFUSED)


async def _listed(git: Repository, *options: str) -> list[bytes]:
    return (await git.run("ls-files", "-z", *options)).split(b"\0")[:-1]


async def _add(git: Repository, scratch: Path, how: str, names: list[bytes]) -> list[bytes]:
    """Returns those that it could not add, which it finds by halving."""
    literal = git.with_variables(GIT_LITERAL_PATHSPECS=1).reading(scratch)
    listing = scratch / "names"
    options = (how, "--ignore-errors", f"--pathspec-from-file={listing}", "--pathspec-file-nul")
    groups, failures = deque([names] if names else []), 0
    refused: list[bytes] = []
    while groups:
        group = groups.popleft()
        Untrusted(scratch).write(listing.name, b"\0".join(group))
        try:
            await literal.run("add", *options)
        except GitFailed as error:
            if error.kind != "failed":
                raise
            failures += 1
            if (half := len(group) // 2) and failures < MOST_FAILURES:
                groups += (group[:half], group[half:])
            else:
                refused += group
    return refused
