"""The HTTP of a stand-in GitHub Enterprise Server: tokens, limits, pages, ETags, git and logs."""

import json
import math
import re
import subprocess
import threading
import traceback
from base64 import b64decode
from dataclasses import dataclass
from hashlib import sha256
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, urlencode

from tests.support.forges import openapi
from tests.support.forges.github_operations import REPO, SIGNATURE, Operations
from tests.support.forges.github_repository import Denied
from tests.support.git import ISOLATED
from tests.support.waiting import PATIENCE

PASSWORD = "made-up-github-password"
ALLOWANCE = 5000
_PERMISSIONS = {
    "repos/get": "metadata",
    "repos/get-collaborator-permission-level": "metadata",
    "repos/get-combined-status-for-ref": "statuses",
    "repos/list-commits": "contents",
    "pulls/merge": "contents",
}
"""Any other operation needs the permission that is named like the first part of its id."""


@dataclass
class Token:
    by: str
    scopes: tuple | None = None
    """Of a classic token."""
    permissions: tuple | None = None
    """Of a fine-grained one."""
    is_revoked: bool = False


class Server(ThreadingTCPServer):
    """It answers one request at a time. Whoever else touches its state takes `lock`."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, repository):
        super().__init__(("127.0.0.1", 0), Handler)
        self.repository = repository
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.lock = threading.RLock()
        self.tokens = {}
        self.misfits = []
        self.requests = []
        """(account, operation id, status)"""
        self.limit = ("", 0)
        """Its kind, and when it ends."""
        self.after_request = lambda: None
        self.replies = {}
        """Checked before. An idle poll would otherwise spend its time on that."""

    def handle_error(self, request, client_address):
        """A client that was killed is no fault, and `Handler.serve` records what is."""

    def charged(self, by):
        return sum(who == by and status != 304 for who, _, status in self.requests)


class Handler(BaseHTTPRequestHandler):
    timeout = PATIENCE
    wbufsize = -1

    def serve(self):
        self.body = self._read_body()
        self.route, _, self.query = self.path.partition("?")
        self.extra = {}
        with self.server.lock:
            try:
                status, content = self._answer()
            except Exception:
                self.server.misfits.append(f"{self.command} {self.path}\n{traceback.format_exc()}")
                status, content = 500, b""
            self.send_response(status)
            self.server.after_request()
        for name, value in {**self.extra, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve

    def log_message(self, *_):
        pass

    def date_time_string(self, timestamp=None):
        return super().date_time_string(self.server.repository.now())

    def _read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            size = int(self.headers["Content-Length"] or 0)
            if len(body := self.rfile.read(size)) < size:
                raise ConnectionError
            return body
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def _answer(self):
        if self.route.startswith(f"/{REPO}.git/"):
            return self._git()
        if self.route.startswith("/logs/"):
            return self._log()
        if not self.route.startswith("/api/"):
            return 404, b""
        assert self.headers["User-Agent"], "GitHub demands a User-Agent"
        assert self.headers["X-GitHub-Api-Version"] in (None, "2022-11-28")
        self.token = self.server.tokens.get((self.headers["Authorization"] or "").split(" ")[-1])
        self.extra["Content-Type"] = "application/json; charset=utf-8"
        name, status, content = self._graphql() if self.route == "/api/graphql" else self._rest()
        by = self.token and self.token.by
        self.server.requests.append((by, name, status))
        self.extra.setdefault("X-RateLimit-Remaining", max(ALLOWANCE - self.server.charged(by), 1))
        self.extra.setdefault("X-RateLimit-Reset", self.server.repository.now() + 3600)
        return status, content

    def _admit(self, permission):
        if not self.token or self.token.is_revoked:
            raise Denied(401, "Bad credentials")
        kind, end = self.server.limit
        if (left := end - self.server.repository.now()) > 0:
            if kind == "primary":
                self.extra |= {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": end}
                raise Denied(403, "API rate limit exceeded for user ID 1.")
            self.extra["Retry-After"] = left
            raise Denied(403, "You have exceeded a secondary rate limit.")
        if self.token.scopes is not None:
            self.extra["X-OAuth-Scopes"] = ", ".join(self.token.scopes)
        elif permission not in ("metadata", *self.token.permissions):
            raise Denied(403, "Resource not accessible by personal access token")

    def _graphql(self):
        try:
            self._admit("issues")
        except Denied as denied:
            return "graphql", denied.status, json.dumps(denied.content).encode()
        operations = Operations(self.server.repository, self.server.url, self.token.by)
        answer = operations.history(json.loads(self.body)["variables"]["number"])
        return "graphql", 200, json.dumps(answer).encode()

    def _rest(self):
        operation, in_path = openapi.find(self.command, self.route.removeprefix("/api/v3"))
        query = operation.parameters("query", dict(parse_qsl(self.query, keep_blank_values=True)))
        body = json.loads(self.body or "null")
        operation.check_body(body)
        self.page_size, self.page = min(query.pop("per_page", 30), 100), query.pop("page", 1)
        try:
            self._admit(_PERMISSIONS.get(operation.id, operation.id.partition("/")[0]))
            if f"{in_path.pop('owner')}/{in_path.pop('repo')}".lower() != REPO:
                raise Denied(404, "Not Found")
            operations = Operations(
                self.server.repository, self.server.url, self.token.by, self._cut_page
            )
            perform = getattr(operations, re.sub("[/-]", "_", operation.id))
            status, content = perform(**in_path, **query, **(body or {}))
        except Denied as denied:
            status, content = denied.status, denied.content
        key = operation.id, status, sha256(json.dumps(content).encode()).hexdigest()
        if key not in self.server.replies:
            self.server.replies[key] = json.dumps(operation.reply(status, content)).encode()
        if status == 302:
            self.extra["Location"] = content
            return operation.id, status, b""
        if (self.command, status) == ("GET", 200):
            self.extra["ETag"] = f'W/"{key[2]}"'
            if self.headers["If-None-Match"] == self.extra["ETag"]:
                self.extra.pop("Link", None)
                return operation.id, 304, b""
        return operation.id, status, self.server.replies[key]

    def _cut_page(self, items):
        """As on GitHub, a link names the repository by its id."""
        last = math.ceil(len(items) / self.page_size)
        pages = {"prev": self.page - 1} if self.page > 1 else {}
        pages |= {"next": self.page + 1, "last": last} if self.page < last else {}
        address = self.server.url + self.route.replace(f"/repos/{REPO}", "/repositories/1")
        query = dict(parse_qsl(self.query))
        if pages:
            self.extra["Link"] = ", ".join(
                f'<{address}?{urlencode(query | {"page": page})}>; rel="{rel}"'
                for rel, page in pages.items()
            )
        return items[(self.page - 1) * self.page_size : self.page * self.page_size]

    def _log(self):
        """As Azure does, it ignores a range that has no start."""
        assert not self.headers["Authorization"], "the token was sent to the host of the logs"
        assert self.query == SIGNATURE
        [log] = [run.log for run in self.server.repository.runs if self.route == f"/logs/{run.id}"]
        if not (asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")):
            return 200, log
        start, end = int(asked[1]), min(int(asked[2] or len(log)), len(log) - 1)
        if start > end:
            return 416, b""
        self.extra["Content-Range"] = f"bytes {start}-{end}/{len(log)}"
        return 206, log[start : end + 1]

    def _git_account(self):
        login = b64decode(self.headers["Authorization"].split(" ")[-1]).decode()
        name, _, secret = login.partition(":")
        if token := self.server.tokens.get(secret):
            return None if token.is_revoked else token.by
        return name if secret == PASSWORD else None

    def _git(self):
        repository, is_push = self.server.repository, "git-receive-pack" in self.path
        by = self.headers["Authorization"] and self._git_account()
        if not by and (is_push or self.headers["Authorization"]):
            self.extra["WWW-Authenticate"] = 'Basic realm="GitHub"'
            return 401, b"Invalid username or token.\n"
        if is_push and repository.roles[by] in ("read", "triage"):
            return 403, f"Permission to {REPO}.git denied to {by}.\n".encode()
        env = ISOLATED | {
            "GIT_PROJECT_ROOT": str(repository.path),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": self.route.removeprefix(f"/{REPO}.git"),
            "QUERY_STRING": self.query,
            "REQUEST_METHOD": self.command,
            "REMOTE_USER": by or "",
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
        }
        done = subprocess.run(
            ["git", "http-backend"], input=self.body, env=env, capture_output=True
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        self.extra |= dict(line.split(": ", 1) for line in head.decode().splitlines())
        if is_push and self.command == "POST":
            repository.follow_branches(by)
        return int(self.extra.pop("Status", "200")[:3]), content
