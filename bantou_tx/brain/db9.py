"""Asks db9's API where a database is. It loads treq, so nothing imports it at start-up."""

from typing import Any
from urllib.parse import quote

from msgspec import DecodeError, Struct, json

from bantou_tx.brain.problems import BrainUnavailable
from bantou_tx.config.places import Environ
from bantou_tx.config.schema import Brain
from bantou_tx.text.masking import passwords_in
from bantou_tx.times import Clock
from bantou_tx.web.outgoing import HttpClient, RequestFailed
from bantou_tx.web.routing import Route

USABLE = ("ready", "active")
GONE = ("delet", "disabl", "fail", "error")
"""With one of these in its state, a database is not worth waiting for."""


class Db9Database(Struct):
    id: str
    name: str = ""
    state: str = "active"
    connection_string: str | None = None
    admin_password: str | None = None
    """At most in the answer to its creation."""


class Db9Listing(Struct):
    databases: list[Db9Database]


class Db9Login(Struct):
    """Its token is a password for some minutes. A connection outlasts it."""

    user: str
    token: str
    host: str
    port: int | str
    database: str | None = None


class Db9Error(Struct):
    error: str = ""
    message: str = ""


async def locate(
    reactor: Any, clock: Clock, seconds: int, brain: Brain, environ: Environ
) -> dict[str, Any]:
    """Arguments of `psycopg.connect`. Creates the database if there is none of that name."""
    client = HttpClient(reactor, clock, seconds, Route(reactor, environ))
    listed = await _call(client, brain, list[Db9Database] | Db9Listing)
    named = [
        each
        for each in (listed.databases if isinstance(listed, Db9Listing) else listed)
        if each.name == brain.db_name and not any(word in each.state.lower() for word in GONE)
    ] or [await _call(client, brain, Db9Database, body={"name": brain.db_name})]
    found = next((each for each in named if each.state.lower() in USABLE), None)
    if not found:
        raise BrainUnavailable(f"db9's database {brain.db_name} is {named[0].state[:80]}")
    if (url := found.connection_string) and (found.admin_password or passwords_in(url)):
        return {"conninfo": url, "password": found.admin_password}
    path = f"/{quote(found.id, safe='')}/connect-token"
    login: Db9Login = await _call(client, brain, Db9Login, path, {"role": "admin"})
    where = {"host": login.host, "port": login.port, "dbname": login.database or "postgres"}
    return {**where, "user": login.user, "password": login.token}


async def _call(
    client: HttpClient, brain: Brain, shape: Any, path: str = "", body: object = None
) -> Any:
    url, token = f"{brain.base_url.rstrip('/')}/customer/databases{path}", brain.token.strip()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    method, sent = ("POST", json.encode(body)) if body else ("GET", b"")
    try:
        status, _, data = await client.request(method, url, headers, sent)
    except RequestFailed as error:
        raise BrainUnavailable(f"cannot reach db9's API: {error}") from None
    if not 200 <= status < 300:
        advice = "; check brain.token" if status in (401, 403) else ""
        words = _error_text(data).replace(token, "***")[:200]
        raise BrainUnavailable(f"db9's API answered {status} {words}".strip() + advice)
    try:
        return json.decode(data, type=shape)
    except (DecodeError, UnicodeError):
        raise BrainUnavailable("what answers at brain.baseUrl is not db9's API") from None


def _error_text(data: bytes) -> str:
    try:
        error = json.decode(data, type=Db9Error)
    except (DecodeError, UnicodeError):
        return ""
    return error.message or error.error
