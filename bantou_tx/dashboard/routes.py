"""Serves the page's files, and trades the token or a link for a cookie."""

import hashlib
import hmac
from functools import cache
from pathlib import Path
from typing import NamedTuple

from klein import Klein
from msgspec import Struct
from twisted.web.server import Request

from bantou_tx.dashboard import links
from bantou_tx.dashboard.cookies import Cookies
from bantou_tx.dashboard.sessions import Sessions
from bantou_tx.errors import Missing
from bantou_tx.store import Store
from bantou_tx.times import Clock
from bantou_tx.web.bodies import read_json, reply_json
from bantou_tx.web.errors import Rejection

STATIC = Path(__file__).with_name("static")
OPEN_ROUTES = ("GET /login", "POST /login", "POST /logout", "GET /static/*")
"""The package's own files hold nothing of the user's, and signing in needs them."""
TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
        " require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class SignIn(Struct):
    """With neither, it only asks whether the browser has a cookie."""

    token: str = ""
    code: str = ""


class File(NamedTuple):
    body: bytes
    type: str
    tag: str


class Dashboard:
    """The dashboard's routes, with the token and cookies that signing in needs."""

    def __init__(self, clock: Clock, store: Store, token: str) -> None:
        self._cookies = Cookies(token, clock)
        self.sessions = Sessions(clock, store, self._cookies)
        self._store = store
        self._token = token

    def add_routes(self, app: Klein) -> None:
        @app.route("/", methods=["GET"])
        def page(request: Request) -> bytes:
            return _serve(request, "index.html")

        @app.route("/login", methods=["GET"])
        def login_page(request: Request) -> bytes:
            return _serve(request, "login.html")

        @app.route("/static/<path:name>", methods=["GET"])
        def static(request: Request, name: str) -> bytes:
            return _serve(request, name)

        @app.route("/login", methods=["POST"])
        async def sign_in(request: Request) -> bytes:
            asked = read_json(request, SignIn)
            if not (asked.token or asked.code):
                return reply_json(
                    request, {"signedIn": self.sessions.admit(request.requestHeaders)}
                )
            await self._check(asked)
            # Once the new cookie has replaced it, nothing could sign the old one out.
            await self.sessions.end(request.requestHeaders)
            is_secure = (request.getHeader(b"origin") or b"").startswith(b"https:")
            request.setHeader("Set-Cookie", self._cookies.issue(is_secure))
            return reply_json(request, {"signedIn": True})

        @app.route("/logout", methods=["POST"])
        async def sign_out(request: Request) -> bytes:
            await self.sessions.end(request.requestHeaders)
            request.setHeader("Set-Cookie", self._cookies.withdraw())
            return reply_json(request, {"signedIn": False})

    async def _check(self, asked: SignIn) -> None:
        if asked.code:
            if not await self._store.write(links.redeem, asked.code):
                text = "This link is used up or too old. `bantou open --qr` makes another."
                raise Rejection(401, "unauthorized", text)
        elif not hmac.compare_digest(asked.token.strip().encode(), self._token.encode()):
            raise Rejection(401, "unauthorized", "That is not this daemon's token.")


@cache
def _files() -> dict[str, File]:
    found = {}
    for path in STATIC.rglob("*"):
        if path.suffix in TYPES:
            body = path.read_bytes()
            tag = f'"{hashlib.sha256(body).hexdigest()[:16]}"'
            found[path.relative_to(STATIC).as_posix()] = File(body, TYPES[path.suffix], tag)
    return found


def _serve(request: Request, name: str) -> bytes:
    if (file := _files().get(name)) is None:
        raise Missing("Not found")
    for header, value in HEADERS.items():
        request.setHeader(header, value)
    request.setHeader("ETag", file.tag)
    if request.getHeader("If-None-Match") == file.tag:
        request.setResponseCode(304)
        return b""
    request.setHeader("Content-Type", f"{file.type}; charset=utf-8")
    request.setHeader("Content-Length", str(len(file.body)))
    return file.body
