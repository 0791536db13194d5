"""A repository on a stand-in GitHub, which GitHub's own OpenAPI description keeps honest."""

import functools
import threading
import time

from tests.support.forges import openapi
from tests.support.forges.github_operations import REPO, Operations
from tests.support.forges.github_repository import Repository
from tests.support.forges.github_server import PASSWORD, Server, Token
from tests.support.store import scratch

LABEL = "bantou"
VERDICTS = {
    "approve": "APPROVED",
    "reject": "CHANGES_REQUESTED",
    "comment": "COMMENTED",
    "draft": "PENDING",
}


def _between_requests(method):
    @functools.wraps(method)
    async def locked(self, *arguments, **options):
        with self.server.lock:
            return method(self, *arguments, **options)

    return locked


class GitHubSite:
    """A public repository. `by` is `owner`, `mate`, who may write, or `stranger`."""

    def __init__(self, directory, clock):
        self._seconds, self._skipped = clock.seconds if clock else time.time, 0
        self.repo = REPO
        self.repository = Repository(directory / "project.git", self._now)
        self.server = Server(self.repository)
        self.url, self.port = self.server.url, self.server.server_address[1]
        token = self._add_token(Token("owner", scopes=("repo",)))
        self._token = self.server.tokens[token]
        self.config = {"kind": "github", "url": self.url, "repo": REPO, "token": token}

    @classmethod
    async def start(cls, case, clock=None):
        """Its time is that of `clock`, if one is given."""
        openapi.operations()
        site = cls(scratch(case), clock)
        threading.Thread(target=site.server.serve_forever, args=(0.02,), daemon=True).start()
        case.addCleanup(site._stop)
        return site

    def _stop(self):
        self.server.shutdown()
        self.server.server_close()
        with self.server.lock:
            assert not self.server.misfits, "\n".join(self.server.misfits[:3])

    def _now(self):
        return int(self._seconds() + self._skipped)

    def _add_token(self, token):
        text = f"made-up-github-token-{len(self.server.tokens)}"
        self.server.tokens[text] = token
        return text

    def git_url(self, by):
        return f"http://{by}:{PASSWORD}@127.0.0.1:{self.port}/{REPO}.git"

    @_between_requests
    def skip(self, seconds):
        """Moves the site's time on."""
        self._skipped += seconds

    @_between_requests
    def new_token(self, by, *scopes, permissions=None):
        """A classic one, or with `permissions` a fine-grained one."""
        return self._add_token(Token(by, scopes if permissions is None else None, permissions))

    @_between_requests
    def open_issue(self, by, title, body, labels=()):
        return self.repository.open_issue(by, title, body, labels).number

    @_between_requests
    def edit(self, by, number, title=None, body=None):
        self.repository.edit(by, number, title, body)

    @_between_requests
    def label(self, by, number, name=LABEL):
        self.repository.label(by, number, name)

    @_between_requests
    def unlabel(self, by, number, name=LABEL):
        self.repository.unlabel(by, number, name)

    @_between_requests
    def close(self, by, number):
        self.repository.set_state(by, number, "closed")

    @_between_requests
    def reopen(self, by, number):
        self.repository.set_state(by, number, "open")

    @_between_requests
    def comment(self, by, number, body):
        return self.repository.comment(by, number, body).id

    @_between_requests
    def edit_comment(self, by, id, body):
        self.repository.edit_comment(int(id), body)

    @_between_requests
    def delete_comment(self, by, id):
        self.repository.delete_comment(int(id))

    @_between_requests
    def review(self, by, number, verdict, body="", lines=()):
        return self.repository.review(by, number, VERDICTS[verdict], body, lines)

    @_between_requests
    def set_status(self, commit, state, name="ci", description="", log=None, workflow=None):
        """Each name of a job is in a workflow of its own, unless `workflow` gives an id."""
        workflow = workflow or int.from_bytes(name.encode()) % 1_000_000_007
        self.repository.set_status(commit, state, name, description, log, workflow)

    @_between_requests
    def merge(self, by, number, method):
        self.repository.merge(by, number, method)

    @_between_requests
    def issue(self, number):
        issue = self.repository.issue(number)
        return {"state": issue.state, "title": issue.title, "body": issue.body or ""}

    @_between_requests
    def comments(self, number):
        return [
            {"id": comment.id, "author": comment.author, "body": comment.body}
            for comment in self.repository.comments.values()
            if comment.number == number and (comment.reply_to or not comment.review)
        ]

    @_between_requests
    def pulls(self):
        return [
            {key: getattr(pull, key) for key in ("number", "title", "branch", "head", "base")}
            | {"url": Operations(self.repository, self.url, "owner").address(pull)}
            | {"body": pull.body or "", "state": "merged" if pull.merged_at else pull.state}
            for pull in self.repository.pulls()
        ]

    @_between_requests
    def revoke_token(self):
        self._token.is_revoked = True

    @_between_requests
    def restore_token(self):
        self._token.is_revoked = False

    @_between_requests
    def protect(self, pattern):
        self.repository.protect(pattern, True)

    @_between_requests
    def unprotect(self, pattern):
        self.repository.protect(pattern, False)

    @_between_requests
    def counted(self):
        """The owner's API requests, and how many of them were not answered 304."""
        return sum(by == "owner" for by, *_ in self.server.requests), self.server.charged("owner")

    @_between_requests
    def limit(self, kind, seconds):
        assert kind in ("primary", "secondary")
        self.server.limit = kind, self._now() + seconds
