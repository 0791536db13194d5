"""The branches and tags of the user's repository, asked of git only when one has moved."""

import os
from pathlib import Path

from twisted.internet.defer import DeferredLock

from bantou_tx.git.repository import Repository
from bantou_tx.workspace.files import Stamp, stamp

KINDS = ("refs/heads", "refs/remotes", "refs/tags")


class UsersRefs:
    def __init__(self, git: Repository, shared: Path) -> None:
        self._git = git
        self._shared = shared
        self._lock = DeferredLock()
        self._refs: dict[str, str] = {}
        self._stamps: dict[str, Stamp | None] = {}

    async def current(self) -> dict[str, str]:
        """The commit of each. It is the same object for as long as none has moved."""
        async with self._lock:
            if not self._stamps or any(stamp(path) != seen for path, seen in self._stamps.items()):
                # Git moves a ref by renaming a file, which shows on its directory.
                walks = (os.walk(self._shared / kind) for kind in KINDS)
                paths = [directory for walk in walks for directory, _, _ in walk]
                paths += (str(self._shared / each) for each in ("refs", "packed-refs", "reftable"))
                stamps = {path: stamp(path) for path in paths}
                form = "--format=%(refname) %(objectname)"
                words = os.fsdecode(await self._git.run("for-each-ref", form, *KINDS)).splitlines()
                self._refs = dict(line.rpartition(" ")[::2] for line in words)
                self._stamps = stamps
            return self._refs
