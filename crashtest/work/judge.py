"""Holds what the daemon says against what git has. It uses none of the daemon's code."""

import hashlib
from itertools import pairwise

from crashtest.work.common import BRANCH

PROMISES = (
    THERE := "what is called landed is there",
    DROPPED := "what the user drops stays dropped",
    CHECKED := "each landing has passed the check in a fresh tree",
    BLAMED := "a flaky failure sends nothing back",
    KEPT := "no commit and no uncommitted file is lost",
    CURRENT := "the user's code reaches the team",
    MOVING := "all work ends, or reaches the operator",
)
FLAKE = "only-this-once"
"""What the check prints when it fails on a tree that it will pass."""


class Judge:
    def __init__(self, user, record, workspace):
        self.breaches = {}
        """The first of each promise."""
        self.landings = {}
        """By the commit that the branch moved to: how many capsules that landed."""
        self._user = user
        self._record = record
        self._workspace = workspace
        self._files_of = {}

    def broken(self, promise, how):
        self.breaches.setdefault(promise, how)

    def after_step(self, capsules, tasks):
        """The user is doing nothing, so what has landed can only grow meanwhile."""
        user = self._user
        there = user.files(user.tip() or "main")
        landed = [each for each in capsules if each["status"] == "merged"]
        for capsule in landed:
            if missing := self._own_files(capsule) - there:
                self.broken(THERE, f"capsule {capsule['id'][:8]} lacks {sorted(missing)}")
        finished = {each["taskId"] for each in landed}
        for task in tasks:
            if task["status"] == "done" and task["id"] not in finished:
                self.broken(THERE, f"{task['title']} is done, and none of it has landed")
        if back := user.dropped & there:
            self.broken(DROPPED, f"{sorted(back)} came back")
        for capsule in capsules:
            if FLAKE in capsule.get("feedback", "").splitlines():
                self.broken(BLAMED, f"capsule {capsule['id'][:8]} was")
        self._check_landings()

    def at_rest(self, tasks, problems, inbox):
        user = self._user
        for task in tasks:
            is_told = task["status"] == "blocked" and task["id"][:8] in inbox
            if task["status"] not in ("done", "failed") and not is_told:
                self.broken(MOVING, f"{task['title']} is still {task['status']}")
        ours = {name for name in user.files(user.tip() or "main") if name.startswith("user")}
        theirs = {name for name in user.files("main") if name.startswith("user")}
        if ours != theirs and "conflicts" not in problems:
            self.broken(CURRENT, f"{BRANCH} and main differ in {sorted(ours ^ theirs)}")
        objects = {line[:40] for line in user.git("rev-list", "--all", "--objects").splitlines()}
        on_disk = {path.name for path in self._workspace.glob("worktree/*/T*")}
        for name in (path.name for path in (self._record / "written").iterdir()):
            blob = hashlib.sha1(f"blob {len(name)}\0{name}".encode()).hexdigest()
            if blob not in objects and name not in on_disk:
                self.broken(KEPT, f"{name} is in no commit and no worktree")

    def _own_files(self, capsule):
        """Without those of its task's earlier capsule, which the user may have dropped."""
        head, number = capsule["headCommit"], capsule["goal"].split()[0]
        if head not in self._files_of:
            own = {name for name in self._user.files(head) if name.startswith(f"{number}.")}
            earlier = [files for other, (task, files) in self._files_of.items() if task == number]
            self._files_of[head] = number, own.difference(*earlier, self._user.dropped)
        return self._files_of[head][1]

    def _check_landings(self):
        log = self._user.git("reflog", "--format=%H|%T|%gs", BRANCH, "--", check=False) or ""
        passed = (self._record / "passed").read_text()
        seen = set()
        for old, new in pairwise(line.split("|") for line in reversed(log.splitlines())):
            commit, tree, mover = new
            seen.add(old[0])
            # A return to a commit that the user has merged follows their branch, and lands nothing.
            if commit in seen or commit in self.landings:
                continue
            if mover == "bantou" and (count := self._landed_between(old[0], commit)):
                self.landings[commit] = count
                if tree not in passed:
                    self.broken(CHECKED, f"{commit[:12]} has not")

    def _landed_between(self, old, new):
        """0 unless only landings lead from one to the other."""
        log = self._user.git("log", "--first-parent", "--format=%P|%s", new, f"^{old}", "--")
        steps = log.splitlines()
        is_landing = steps and steps[-1].startswith(old) and all("|Land:" in each for each in steps)
        return len(steps) if is_landing else 0
