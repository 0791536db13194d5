"""Asks db9's API where a database is. It loads treq, so nothing imports it at start-up."""

from typing import Any, TypeVar

from msgspec import DecodeError, Struct, json
from treq.client import HTTPClient
from twisted.web.client import Agent
from twisted.web.http_headers import Headers

from bantou_tx.brain.problems import BrainUnavailable
from bantou_tx.config.schema import Brain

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


class Complaint(Struct):
    error: str = ""
    message: str = ""


async def locate(reactor: Any, brain: Brain) -> dict[str, Any]:
    """Arguments of `psycopg.connect`. Creates the database if there is none of that name."""
    listed = await _call(reactor, brain, "GET", list[Db9Database])
    named = [
        each
        for each in listed
        if each.name == brain.db_name and not any(word in each.state.lower() for word in GONE)
    ]
    found = next((each for each in named if each.state.lower() in USABLE), None)
    if named and not found:
        raise BrainUnavailable(f"db9's database {brain.db_name} is {named[0].state[:80]}")
    found = found or await _call(reactor, brain, "POST", Db9Database, json={"name": brain.db_name})
    if found.connection_string:
        return {"conninfo": found.connection_string, "password": found.password}
    if not found.host:
        raise BrainUnavailable(f"db9 gave no connection string for {brain.db_name}")
    login = {"user": found.username, "password": found.password}
    return {"host": found.host, "port": found.port, "dbname": found.database, **login}


async def _call(reactor: Any, brain: Brain, method: str, shape: type[T], **body: Any) -> T:
    try:
        response: Any = await HTTPClient(Agent(reactor)).request(  # type: ignore[arg-type]
            method,
            f"{brain.base_url.rstrip('/')}/customer/databases",
            headers=Headers({"Authorization": [f"Bearer {brain.token.strip()}"]}),
            # A redirect would carry the token elsewhere.
            allow_redirects=False,
            reactor=reactor,
            **body,
        )
        data = await response.content()
    except Exception as error:
        causes = [cause.value for cause in getattr(error, "reasons", [])] or [error]
        raise BrainUnavailable(f"cannot reach db9's API: {type(causes[0]).__name__}") from None
    if not 200 <= response.code < 300:
        advice = "; check brain.token" if response.code in (401, 403) else ""
        words = _complaint(data).replace(brain.token.strip(), "***")[:200]
        raise BrainUnavailable(f"db9's API answered {response.code} {words}".strip() + advice)
    try:
        return json.decode(data, type=shape)
    except (DecodeError, UnicodeError):
        raise BrainUnavailable("what answers at brain.baseUrl is not db9's API") from None


def _complaint(data: bytes) -> str:
    try:
        complaint = json.decode(data, type=Complaint)
    except (DecodeError, UnicodeError):
        return ""
    return complaint.message or complaint.error
