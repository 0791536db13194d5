"""The branches and tags of the user's repository, asked of git only when one has moved."""

import os
from pathlib import Path

from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread

from bantou_tx.git.repository import Repository
from bantou_tx.workspace.files import Stamp, are_unchanged, stamp

HEADS = "refs/heads/"
KINDS = ("refs/heads", "refs/remotes", "refs/tags")


class Refs:
    """The refs at one moment. There may be a hundred thousand, so parse them in a thread."""

    def __init__(self, listing: bytes = b"") -> None:
        # A name may hold what `splitlines` takes for the end of a line.
        rows = [line.split(" ") for line in os.fsdecode(listing).split("\n")[:-1]]
        self.commits = {name: commit for commit, name, _ in rows}
        self.symbolic = {name: target for _, name, target in rows if target}
        self.branches = {
            name.removeprefix(HEADS): commit for commit, name, _ in rows if name.startswith(HEADS)
        }
        self.tips = set(self.commits.values())
        self.packed = os.fsencode("".join(f"{commit} {name}\n" for commit, name, _ in rows))


class UsersRefs:
    def __init__(self, git: Repository, shared: Path) -> None:
        self._git = git
        self._shared = shared
        self._lock = DeferredLock()
        self._refs = Refs()
        self._stamps: dict[str, Stamp | None] = {}

    async def current(self) -> Refs:
        """It is the same object for as long as none has moved."""
        async with self._lock:
            if not (self._stamps and are_unchanged(self._stamps)):
                stamps = await deferToThread(self._look)
                form = "--format=%(objectname) %(refname) %(symref)"
                listing = await self._git.run("for-each-ref", form, *KINDS)
                self._refs, self._stamps = await deferToThread(Refs, listing), stamps
            return self._refs

    def _look(self) -> dict[str, Stamp | None]:
        """Git moves a ref by renaming a file, which shows on its directory."""
        paths = [found[0] for kind in KINDS for found in os.walk(self._shared / kind)]
        paths += (str(self._shared / each) for each in ("refs", "packed-refs", "reftable"))
        return {path: stamp(path) for path in paths}
