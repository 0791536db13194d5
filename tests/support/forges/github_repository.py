"""What a stand-in GitHub knows of its one repository, and what people can do to it."""

import re
import shlex
import subprocess
from dataclasses import dataclass, field
from itertools import count

from tests.support.git import ISOLATED, git

_CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)\b", re.I)
_HOOK = """#!/bin/sh
while read -r old new ref; do
  case "${{ref#refs/heads/}}" in {patterns})
    echo "error: GH006: Protected branch update failed for $ref." >&2; exit 1
  esac
done
"""


class Denied(Exception):
    def __init__(self, status, message, **more):
        self.status, self.content = status, {"message": message, **more}


def invalid(message):
    return Denied(422, "Validation Failed", errors=[{"code": "custom", "message": message}])


@dataclass
class Issue:
    """Or a pull request, if it has a `branch`. Times are whole seconds."""

    number: int
    author: str | None
    title: str
    body: str | None
    created_at: int
    updated_at: int
    state: str = "open"
    labels: list = field(default_factory=list)
    events: list = field(default_factory=list)
    versions: list = field(default_factory=list)
    """(time, body) from the first on, once it has been edited. None is a deleted version."""
    branch: str = ""
    base: str = ""
    head: str = ""
    merged_at: int | None = None
    merge_commit: str | None = None


@dataclass
class Comment:
    id: int
    number: int
    author: str | None
    body: str
    created_at: int
    updated_at: int
    review: "Review | None" = None
    """Only one on a line has this, and what follows."""
    path: str = ""
    line: int = 0
    hunk: str = ""
    reply_to: int | None = None


@dataclass
class Review:
    id: int
    number: int
    author: str
    state: str
    body: str
    submitted_at: int


@dataclass
class Run:
    """A commit status or, with a `log`, a workflow's run that has one job."""

    id: int
    commit: str
    name: str
    state: str
    description: str
    log: bytes | None
    workflow: int


class Repository:
    def __init__(self, path, now):
        self.path, self.now = path, now
        self.roles = {"owner": "admin", "mate": "write", "stranger": "read"}
        self.is_private = False
        self.issues, self.comments, self.reviews, self.runs = {}, {}, [], []
        self.ids = count(1001)
        self._numbers = count(1)
        self._protected = set()
        path.mkdir(parents=True)
        git(path, "init", "--bare", "--template=", "--initial-branch=main")
        with open(path / "config", "a") as config:
            config.write("[receive]\nhideRefs = refs/pull\nautogc = false\n")

    def issue(self, number):
        if number not in self.issues:
            raise Denied(404, "Not Found")
        return self.issues[number]

    def pull(self, number):
        if not self.issue(number).branch:
            raise Denied(404, "Not Found")
        return self.issues[number]

    def pulls(self):
        return [issue for issue in self.issues.values() if issue.branch]

    def open_issue(self, by, title, body, labels=()):
        issue = Issue(next(self._numbers), by, title, body or None, self.now(), self.now())
        self.issues[issue.number] = issue
        for name in labels:
            self.label(by, issue.number, name)
        return issue

    def edit(self, by, number, title=None, body=None):
        issue = self.issue(number)
        if title not in (None, issue.title):
            self._record(by, issue, "renamed", rename={"from": issue.title, "to": title})
            issue.title = title
        if body not in (None, issue.body or ""):
            issue.versions = issue.versions or [(issue.created_at, issue.body or "")]
            issue.versions.append((self.now(), body))
            issue.body, issue.updated_at = body or None, self.now()

    def label(self, by, number, name):
        if name not in (issue := self.issue(number)).labels:
            issue.labels.append(name)
            self._record(by, issue, "labeled", label={"name": name})

    def unlabel(self, by, number, name):
        self.issue(number).labels.remove(name)
        self._record(by, self.issue(number), "unlabeled", label={"name": name})

    def set_state(self, by, number, state):
        issue = self.issue(number)
        if issue.state != state:
            if issue.merged_at:
                raise invalid("state cannot be changed. The pull request has been merged.")
            issue.state = state
            self._record(by, issue, "closed" if state == "closed" else "reopened")
            if issue.branch and state == "open":
                self.follow_branches(by)

    def _record(self, by, issue, event, **more):
        issue.updated_at = self.now()
        issue.events.append({"id": next(self.ids), "event": event, "by": by, "at": self.now()})
        issue.events[-1]["more"] = more

    def comment(self, by, number, body, **on_line):
        if len(body) > 65536:
            raise invalid("Body is too long (maximum is 65536 characters)")
        comment = Comment(next(self.ids), number, by, body, self.now(), self.now(), **on_line)
        if not comment.review or comment.review.state != "PENDING":
            self.issue(number).updated_at = self.now()
        self.comments[comment.id] = comment
        return comment

    def find_comment(self, id):
        if id not in self.comments:
            raise Denied(404, "Not Found")
        return self.comments[id]

    def edit_comment(self, id, body):
        comment = self.find_comment(id)
        comment.body = body
        comment.updated_at = self.issue(comment.number).updated_at = self.now()
        return comment

    def delete_comment(self, id):
        self.issue(self.comments.pop(id).number).updated_at = self.now()

    def review(self, by, number, state, body="", lines=()):
        pull = self.pull(number)
        review = Review(next(self.ids), number, by, state, body, self.now())
        self.reviews.append(review)
        if state != "PENDING":
            pull.updated_at = self.now()
        for path, line, text in lines:
            hunk = self._hunk(pull, path, line)
            self.comment(by, number, text, review=review, path=path, line=line, hunk=hunk)
        return review

    def reply(self, by, number, id, body):
        first = self.find_comment(id)
        if first.number != number or not first.review or first.reply_to:
            raise Denied(404, "Parent comment not found")
        place = {"path": first.path, "line": first.line, "hunk": first.hunk, "reply_to": id}
        return self.comment(by, number, body, review=self.review(by, number, "COMMENTED"), **place)

    def _hunk(self, pull, path, line):
        """From the hunk's heading down to that line of the new file."""
        hunk, reached = [], None
        for text in git(self.path, "diff", f"{pull.base}...{pull.head}", "--", path).split("\n"):
            if heading := re.match(r"@@ \S+ \+(\d+)", text):
                hunk, reached = [text], int(heading[1]) - 1
            elif hunk:
                hunk.append(text)
                reached += text[:1] in " +"
                if reached == line:
                    return "\n".join(hunk)
        raise invalid(f"line {line} of {path} is not part of the diff")

    def branches(self):
        listed = git(self.path, "branch", "--format=%(refname:lstrip=2) %(objectname)")
        return dict(line.split() for line in listed.splitlines())

    def _holds(self, branch, commit):
        asked = ["git", "merge-base", "--is-ancestor", commit, f"refs/heads/{branch}"]
        return subprocess.run(asked, cwd=self.path, env=ISOLATED).returncode == 0

    def open_pull(self, by, branch, base, title, body):
        tips = self.branches()
        for name, wanted in (("head", branch), ("base", base)):
            if wanted not in tips:
                raise Denied(422, "Validation Failed", errors=[{"field": name, "code": "invalid"}])
        if any((p.branch, p.base, p.state) == (branch, base, "open") for p in self.pulls()):
            raise invalid(f"A pull request already exists for owner:{branch}.")
        if self._holds(base, tips[branch]):
            raise invalid(f"No commits between {base} and {branch}")
        pull = self.open_issue(by, title, body)
        pull.branch, pull.base = branch, base
        self._move_head(pull, tips[branch])
        return pull

    def _move_head(self, pull, commit):
        pull.head, pull.updated_at = commit, self.now()
        git(self.path, "update-ref", f"refs/pull/{pull.number}/head", commit)

    def follow_branches(self, by):
        """After a push. A base that has moved leaves `updated_at` as it is."""
        pulls = [pull for pull in self.pulls() if pull.state == "open"]
        tips = self.branches() if pulls else {}
        for pull in pulls:
            if pull.branch not in tips or pull.base not in tips:
                self.set_state(by, pull.number, "closed")
            elif tips[pull.branch] != pull.head:
                self._move_head(pull, tips[pull.branch])
            elif self._holds(pull.base, pull.head):
                self._merged(by, pull, tips[pull.base])

    def merge(self, by, number, method, head=None):
        pull = self.pull(number)
        if pull.state != "open":
            raise Denied(405, "Pull Request is not mergeable")
        if head not in (None, pull.head):
            raise Denied(409, "Head branch was modified. Review and try the merge again.")
        tree, base = self.path.with_name("merging"), f"refs/heads/{pull.base}"
        start = pull.head if method == "rebase" else base
        git(self.path, "worktree", "add", "--detach", tree, start)
        try:
            if method == "rebase":
                git(tree, "rebase", "--force-rebase", base)
            elif method == "merge":
                git(tree, "merge", "--no-ff", "-m", f"Merge pull request #{number}", pull.head)
            else:
                git(tree, "merge", "--squash", pull.head)
                git(tree, "commit", "--allow-empty", "-m", f"{pull.title} (#{number})")
            commit = git(tree, "rev-parse", "HEAD")
        except AssertionError:
            raise Denied(405, "Pull Request has merge conflicts") from None
        finally:
            git(self.path, "worktree", "remove", "--force", tree)
        git(self.path, "update-ref", base, commit)
        self._merged(by, pull, commit)
        return commit

    def _merged(self, by, pull, commit):
        self.set_state(by, pull.number, "closed")
        pull.merged_at, pull.merge_commit = self.now(), commit
        if pull.base == "main":
            for number in map(int, _CLOSES.findall(pull.body or "")):
                if number in self.issues:
                    self.set_state(by, number, "closed")

    def set_status(self, commit, state, name, description, log, workflow):
        log = log.encode() if isinstance(log, str) else log
        self.runs.append(Run(next(self.ids), commit, name, state, description, log, workflow))

    def protect(self, pattern, is_protected):
        (self._protected.add if is_protected else self._protected.discard)(pattern)
        globs = ["*".join(map(shlex.quote, each.split("*"))) for each in self._protected]
        hook = self.path / "hooks" / "pre-receive"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(_HOOK.format(patterns="|".join(globs) or "''"))
        hook.chmod(0o755)
