"""A real Gitea on a loopback port, shared by the tests of one process, and a repository on it."""

import atexit
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from base64 import b64encode
from contextlib import closing
from functools import cache
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from unittest import SkipTest
from urllib.parse import quote

from twisted.internet import reactor
from twisted.internet.task import deferLater

from tests.support.http import fetch
from tests.support.waiting import PATIENCE

PASSWORD = "made-up-gitea-password"
LABEL = "bantou"
MOST_ON_A_PAGE = 10
"""Less than a client asks for, as an admin may set it."""
VERDICTS = {
    "approve": "APPROVED",
    "reject": "REQUEST_CHANGES",
    "comment": "COMMENT",
    "draft": "PENDING",
}
# Its input closes however the tests end, so the server never outlives them.
KEEPER = '"$@" & read -r _; kill -KILL $!; wait'
SETTINGS = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {root}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
PUBLIC_URL_DETECTION = auto
OFFLINE_MODE = true
DISABLE_SSH = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
PATH = {root}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
SUCCESSFUL_TOKENS_CACHE_SIZE = 0
[api]
MAX_RESPONSE_ITEMS = {most}
[oauth2]
ENABLED = false
[log]
LEVEL = Warn
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[mirror]
ENABLED = false
[packages]
ENABLED = false
[i18n]
LANGS = en-US
NAMES = English
"""


def program():
    """Skips the test where Gitea is not installed."""
    found = shutil.which("gitea", path=f"{sys.prefix}/gitea/bin:{os.environ['PATH']}")
    if not found:
        raise SkipTest("gitea is neither on the PATH nor in .venv/gitea; .ci/run installs it")
    return found


def login(by):
    return {"Authorization": f"Basic {b64encode(f'{by}:{PASSWORD}'.encode()).decode()}"}


class Server:
    """All of this blocks."""

    def __init__(self):
        gitea = program()
        self.names = count(1)
        self._root = Path(tempfile.mkdtemp(prefix="bantou-gitea-"))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        settings = SETTINGS.format(root=self._root, port=self.port, most=MOST_ON_A_PAGE)
        (self._root / "app.ini").write_text(settings)
        self._argv = [gitea, "--work-path", self._root, "--config", self._root / "app.ini"]
        env = {"PATH": os.environ["PATH"], "HOME": str(self._root), "TMPDIR": str(self._root)}
        self._as = {"cwd": self._root, "env": env}
        with open(self._root / "log", "ab") as log:
            self._keeper = subprocess.Popen(
                ["sh", "-c", KEEPER, "sh", *self._argv, "web"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._as,
            )

    def prepare(self):
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                self._request("GET", "/version")
                break
            except OSError:
                assert time.monotonic() < deadline, (self._root / "log").read_text()
                time.sleep(0.05)
        words = f"admin user create --admin --username root --password {PASSWORD} --email"
        argv = [*self._argv, *words.split(), "root@example.invalid"]
        subprocess.run(argv, check=True, capture_output=True, **self._as)
        for name in ("owner", "mate", "stranger"):
            account = {"username": name, "password": PASSWORD, "email": f"{name}@example.invalid"}
            account["must_change_password"] = False
            self._request("POST", "/admin/users", json.dumps(account), login("root"))

    def close(self):
        self._keeper.communicate(timeout=PATIENCE)
        # A git that the server has started may still be writing there.
        shutil.rmtree(self._root, ignore_errors=True)

    def change(self, sql, *values):
        """For what its API cannot do."""
        with closing(sqlite3.connect(self._root / "gitea.db", PATIENCE)) as store, store:
            store.execute(sql, values)

    def _request(self, method, path, body=None, headers=None):
        with closing(HTTPConnection("127.0.0.1", self.port, PATIENCE)) as connection:
            headers = {"Content-Type": "application/json", **(headers or {})}
            connection.request(method, f"/api/v1{path}", body, headers)
            answer = connection.getresponse()
            assert answer.status < 300, answer.read()


@cache
def shared_server():
    server = Server()
    atexit.register(server.close)
    server.prepare()
    return server


class GiteaSite:
    """A public repository. `by` is `owner`, `mate`, who may write, or `stranger`."""

    def __init__(self, server, organisation):
        self.server = server
        self.port = server.port
        self.url = f"http://127.0.0.1:{self.port}"
        self.repo = f"{organisation or 'owner'}/project{next(server.names)}"
        self._path = f"/repos/{self.repo}"

    @classmethod
    async def start(cls, case, organisation=None):
        """An `organisation` of that name is made, and has the repository and the label."""
        site = cls(shared_server(), organisation)
        home = f"/orgs/{organisation}" if organisation else "/user"
        if organisation:
            await site.call("owner", "POST", "/orgs", {"username": organisation})
        repository = {"name": site.repo.partition("/")[2], "default_branch": "main"}
        await site.call("owner", "POST", f"{home}/repos", repository)
        labels = f"{home if organisation else site._path}/labels"
        label = await site.call("owner", "POST", labels, {"name": LABEL, "color": "#00aabb"})
        site._label = label["id"]
        await site.api("owner", "PUT", "/collaborators/mate", {"permission": "write"})
        site._token = await site.new_token("owner", "write:repository", "write:issue")
        site.config = {"kind": "gitea", "url": site.url, "repo": site.repo, "token": site._token}
        return site

    async def new_token(self, by, *scopes):
        wish = {"name": f"token{next(self.server.names)}", "scopes": scopes}
        return (await self.call(by, "POST", f"/users/{by}/tokens", wish))["sha1"]

    async def call(self, by, method, path, body=None):
        reply = await self._fetch(by, method, path, body)
        assert reply.status < 300, (method, path, reply.status, reply.body)
        return reply.json if reply.body else None

    async def api(self, by, method, path, body=None):
        """`path` is below the repository's."""
        return await self.call(by, method, self._path + path, body)

    async def _fetch(self, by, method, path, body):
        headers = {"Content-Type": "application/json", **login(by)}
        return await fetch(f"{self.url}/api/v1{path}", body, method=method, headers=headers)

    def git_url(self, by):
        return f"http://{by}:{PASSWORD}@127.0.0.1:{self.port}/{self.repo}.git"

    async def open_issue(self, by, title, body, labels=()):
        assert set(labels) <= {LABEL}
        issue = {"title": title, "body": body, "labels": [self._label for _ in labels]}
        return (await self.api(by, "POST", "/issues", issue))["number"]

    async def edit(self, by, number, title=None, body=None):
        await self.api(by, "PATCH", f"/issues/{number}", {"title": title or "", "body": body})

    async def label(self, by, number):
        await self.api(by, "POST", f"/issues/{number}/labels", {"labels": [self._label]})

    async def unlabel(self, by, number):
        await self.api(by, "DELETE", f"/issues/{number}/labels/{self._label}")

    async def close(self, by, number):
        await self.api(by, "PATCH", f"/issues/{number}", {"state": "closed"})

    async def reopen(self, by, number):
        await self.api(by, "PATCH", f"/issues/{number}", {"state": "open"})

    async def comment(self, by, number, body):
        return (await self.api(by, "POST", f"/issues/{number}/comments", {"body": body}))["id"]

    async def edit_comment(self, by, id, body):
        await self.api(by, "PATCH", f"/issues/comments/{id}", {"body": body})

    async def delete_comment(self, by, id):
        await self.api(by, "DELETE", f"/issues/comments/{id}")

    async def review(self, by, number, verdict, body="", lines=()):
        comments = [{"path": path, "new_position": n, "body": text} for path, n, text in lines]
        review = {"event": VERDICTS[verdict], "body": body, "comments": comments}
        await self.api(by, "POST", f"/pulls/{number}/reviews", review)

    async def set_status(self, commit, state, name="ci", description="", log=None):
        status = {"state": state, "context": name, "description": description}
        await self.api("mate", "POST", f"/statuses/{commit}", status)

    async def merge(self, by, number, method):
        """After each push, Gitea takes a moment to find that it can be merged."""
        deadline, path = time.monotonic() + PATIENCE, f"{self._path}/pulls/{number}/merge"
        while (reply := await self._fetch(by, "POST", path, {"Do": method})).status != 200:
            assert b"try again" in reply.body, reply.body
            assert time.monotonic() < deadline, reply.body
            await deferLater(reactor, 0.1)

    async def issue(self, number):
        return await self.api("owner", "GET", f"/issues/{number}")

    async def comments(self, number):
        found = await self.api("owner", "GET", f"/issues/{number}/comments")
        return [{"id": c["id"], "author": c["user"]["login"], "body": c["body"]} for c in found]

    async def pulls(self):
        found = await self.api("owner", "GET", "/pulls?state=all")
        assert len(found) < MOST_ON_A_PAGE
        return [
            {
                **{key: pull[key] for key in ("number", "title", "body")},
                "url": pull["html_url"],
                "state": "merged" if pull["merged"] else pull["state"],
                "branch": pull["head"]["label"],
                "head": pull["head"]["sha"],
                "base": pull["base"]["ref"],
            }
            for pull in sorted(found, key=lambda pull: pull["number"])
        ]

    async def revoke_token(self):
        self._rename_token(self._token[-8:], f"-{self._token[-8:]}")

    async def restore_token(self):
        self._rename_token(f"-{self._token[-8:]}", self._token[-8:])

    def _rename_token(self, old, new):
        """Gitea finds a token by its last eight characters."""
        sql = "UPDATE access_token SET token_last_eight = ? WHERE token_last_eight = ?"
        self.server.change(sql, new, old)

    async def protect(self, pattern):
        await self.api("owner", "POST", "/branch_protections", {"rule_name": pattern})

    async def unprotect(self, pattern):
        await self.api("owner", "DELETE", f"/branch_protections/{quote(pattern, safe='')}")
