"""A repository's last commit, which is what its agents will see. Reading it blocks."""

from pathlib import Path

from bantou_tx.concurrency.blocking import block_on
from bantou_tx.errors import StartupError
from bantou_tx.git.repository import GitFailed, Repository

MOST_READ = 256 * 1024


class NoCommit(StartupError):
    """The path is in no repository, or in one with no commit."""


class Tree:
    """The paths in HEAD, whose files are read from git when they are asked for."""

    def __init__(self, git: Repository, only_folder: bool = False) -> None:
        """Reads the repository that contains `git.path`, or only that folder of it."""
        try:
            self.root: Path = block_on(git.place("--show-toplevel"))
            self.git = git.at(self.root)
            if only_folder:
                self.root, self.git = git.path, git
            if not block_on(git.head()):
                raise NoCommit(f"{self.root} has no commit for the agents to start from; make one")
            listing = block_on(self.git.ask("ls-tree", "-r", "-z", "--name-only", "HEAD"))
        except GitFailed as error:
            said = error.stderr.partition("\n")[0]
            text = f"{git.path} is not the checkout of a git repository ({said})"
            raise NoCommit(text if said else str(error)) from None
        self.paths = listing.split("\0")[:-1]
        self._known = set(self.paths)

    def lines(self, *arguments: str) -> list[str]:
        return block_on(self.git.ask(*arguments)).splitlines()

    def __contains__(self, path: str) -> bool:
        return path in self._known

    def first(self, *paths: str) -> str | None:
        return next((path for path in paths if path in self), None)

    def text(self, *paths: str) -> str:
        """The contents of those of these files that exist, joined."""
        return "\n".join(self._text(path) for path in paths if path in self)

    def _text(self, path: str) -> str:
        try:
            blob = block_on(self.git.run("cat-file", "blob", f"HEAD:./{path}"))
        except GitFailed:
            # It is a submodule.
            return ""
        return blob[:MOST_READ].decode("utf-8-sig", "replace")
