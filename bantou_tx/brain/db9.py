"""Asks db9's API where a database is. It loads treq, so nothing imports it at start-up."""

from typing import Any, TypeVar

from msgspec import DecodeError, Struct, json

from bantou_tx.brain.problems import BrainUnavailable
from bantou_tx.config.places import Environ
from bantou_tx.config.schema import Brain
from bantou_tx.times import Clock
from bantou_tx.web.outgoing import HttpClient, RequestFailed
from bantou_tx.web.routing import Route

T = TypeVar("T")

USABLE = ("ready", "active")
GONE = ("delet", "fail", "error")
"""With one of these in its state, a database is not worth waiting for."""


class Db9Database(Struct):
    name: str = ""
    state: str = ""
    connection_string: str | None = None
    host: str | None = None
    port: int | str | None = None
    username: str | None = None
    password: str | None = None
    database: str | None = None


class Db9Error(Struct):
    error: str = ""
    message: str = ""


async def locate(
    reactor: Any, clock: Clock, seconds: int, brain: Brain, environ: Environ
) -> dict[str, Any]:
    """Arguments of `psycopg.connect`. Creates the database if there is none of that name."""
    client = HttpClient(reactor, clock, seconds, Route(reactor, environ))
    listed = await _call(client, brain, list[Db9Database])
    named = [
        each
        for each in listed
        if each.name == brain.db_name and not any(word in each.state.lower() for word in GONE)
    ]
    found = next((each for each in named if each.state.lower() in USABLE), None)
    if named and not found:
        raise BrainUnavailable(f"db9's database {brain.db_name} is {named[0].state[:80]}")
    found = found or await _call(client, brain, Db9Database, json.encode({"name": brain.db_name}))
    if found.connection_string:
        return {"conninfo": found.connection_string, "password": found.password}
    if not found.host:
        raise BrainUnavailable(f"db9 gave no connection string for {brain.db_name}")
    login = {"user": found.username, "password": found.password}
    return {"host": found.host, "port": found.port, "dbname": found.database, **login}


async def _call(client: HttpClient, brain: Brain, shape: type[T], body: bytes = b"") -> T:
    url, token = f"{brain.base_url.rstrip('/')}/customer/databases", brain.token.strip()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    try:
        status, _, data = await client.request("POST" if body else "GET", url, headers, body)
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
