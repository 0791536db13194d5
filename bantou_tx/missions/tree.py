"""A repository's last commit, which is what its agents will see. Reading it blocks."""

import os
import subprocess
from pathlib import Path

from bantou_tx.config.places import Environ
from bantou_tx.errors import StartupError
from bantou_tx.workspace.git import REPOSITORY_VARIABLES

MOST_READ = 256 * 1024


class Unusable(StartupError):
    """The path is in no repository, or in one with no commit."""


class Tree:
    def __init__(self, path: Path, environ: Environ) -> None:
        """Of the repository that `path` is in."""
        self._env = {name: environ[name] for name in environ if name not in REPOSITORY_VARIABLES}
        self.root = path
        top = self._git("rev-parse", "--show-toplevel")
        if top.returncode:
            said = top.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise Unusable(f"{path} is not the checkout of a git repository ({said})")
        self.root = Path(os.fsdecode(top.stdout.removesuffix(b"\n")))
        listing = self._git("ls-tree", "-r", "-z", "--name-only", "HEAD")
        if listing.returncode:
            raise Unusable(f"{self.root} has no commit for the agents to start from; make one")
        self.paths = listing.stdout.decode(errors="replace").split("\0")[:-1]
        self._known = set(self.paths)

    def __contains__(self, path: str) -> bool:
        return path in self._known

    def first(self, *paths: str) -> str | None:
        return next((path for path in paths if path in self), None)

    def text(self, *paths: str) -> str:
        """Of those that exist, one after the other."""
        blobs = (self._git("cat-file", "blob", f"HEAD:{path}") for path in paths if path in self)
        return "\n".join(blob.stdout[:MOST_READ].decode("utf-8-sig", "replace") for blob in blobs)

    def has_branch(self, name: str) -> bool:
        return not self._git("show-ref", "--verify", f"refs/heads/{name}").returncode

    def has_remote(self, name: str) -> bool:
        return not self._git("remote", "get-url", name).returncode

    def _git(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        argv = ["git", "-C", str(self.root), *arguments]
        try:
            return subprocess.run(
                argv, env=self._env, capture_output=True, stdin=subprocess.DEVNULL
            )
        except FileNotFoundError:
            raise Unusable("git is not on the PATH; install it") from None
