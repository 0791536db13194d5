"""What the user does with git, at any moment. Each step says nothing to the daemon."""

from itertools import count

from crashtest.work.common import BRANCH, git, resolve


class User:
    def __init__(self, repo):
        self.repo = repo
        self.dropped = set()
        """The files that they have taken off the integration branch."""
        self._numbers = count(1)
        repo.mkdir()
        self.git("init", "--initial-branch=main")
        (repo / ".gitignore").write_text("built\n")
        (repo / "shared").write_text("start\n")
        self._commit("Begin")

    def git(self, *arguments, check=True):
        return git(self.repo, *arguments, check=check)

    def tip(self):
        return self.git("rev-parse", "--verify", "--quiet", f"refs/heads/{BRANCH}", check=False)

    def files(self, commit):
        return set(self.git("ls-tree", "--name-only", commit).split())

    def commit(self):
        (self.repo / f"user{next(self._numbers)}").touch()
        self._commit("Own work")

    def clash(self):
        with open(self.repo / "shared", "a") as shared:
            shared.write(f"user{next(self._numbers)}\n")
        self._commit("Shared")

    def merge(self, *options):
        if tip := self.tip():
            self.git("merge", "--no-edit", *options, tip, check=False)
            resolve(self.repo)

    def squash(self):
        self.merge("--squash")

    def amend(self):
        """Their last commit turns out to have a file that must go."""
        if self.git("log", "-1", "--format=%s") == "Own work":
            gone = self.files("HEAD") - self.files("HEAD~")
            self.git("rm", *gone)
            (self.repo / f"user{next(self._numbers)}").touch()
            self._commit("Own work", "--amend")

    def drop_last(self):
        tip = self.tip()
        if tip and self.git("log", "-1", "--format=%s", tip).startswith("Land:"):
            self._move(tip, f"{tip}~")

    def revert_last(self):
        tip = self.tip()
        if tip and self.git("log", "-1", "--format=%s", tip).startswith("Land:"):
            self._move(tip, self.git("commit-tree", "-p", tip, "-m", "Revert", f"{tip}~^{{tree}}"))

    def drop_all(self):
        if tip := self.tip():
            self._move(tip, "main")

    def _move(self, old, new):
        gone = self.files(old) - self.files(new) - self.files("main")
        if self.git("update-ref", f"refs/heads/{BRANCH}", new, old, check=False) is not None:
            self.dropped |= {name for name in gone if name.startswith("T")}

    def _commit(self, message, *options):
        self.git("add", "--all")
        self.git("commit", "-m", message, *options)
