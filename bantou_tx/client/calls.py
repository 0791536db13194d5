"""JSON-RPC calls, batches and pages. `methods` adds a typed method for each operation."""

from __future__ import annotations

import json
import os

from bantou_tx.client.address import Address
from bantou_tx.client.connection import Connection
from bantou_tx.client.errors import ClientError, Disconnected, Refused

# Importing `typing` would add a tenth to every command.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping
    from pathlib import Path
    from typing import Any, Self

    Params = Mapping[str, Any]

PAGE = 500


class Calls:
    """Keeps one connection, so each thread needs a client of its own."""

    READS: frozenset[str] = frozenset()
    """The operations that change nothing."""
    KEYED: frozenset[str] = frozenset()
    """Those that honour an `idempotencyKey`."""

    def __init__(
        self,
        url: str | None = None,
        *,
        config: str | os.PathLike[str] | None = None,
        token: str | None = None,
        ca: str | os.PathLike[str] | None = None,
        timeout: float = 90,
    ) -> None:
        """The first call finds the daemon: at `url` or WANMAN_URL, or by a workspace.

        That is `config`'s, the nearest project's, or the default config's. Last comes port 3120.
        `token` or BANTOU_TOKEN goes only to a daemon that is named by its URL.
        `ca` or BANTOU_CA is the PEM file that signs an `https` daemon's certificate.
        """
        self.timeout = timeout
        self._url = url or os.environ.get("WANMAN_URL")
        self._token = (token or os.environ.get("BANTOU_TOKEN", "")).strip() if self._url else ""
        self._ca = os.fspath(ca or os.environ.get("BANTOU_CA", ""))
        self._config = config
        self.workspace: Path | None = None
        """Known after the first call, unless the daemon was named by its URL."""
        self._connection: Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def address(self) -> Address:
        """Always the same daemon's, but a restart may move that daemon to another port."""
        if self._url:
            return Address(self._url, self._token, self._ca)
        from bantou_tx.client import discovery

        self.workspace = self.workspace or discovery.choose_workspace(self._config)
        if self.workspace:
            address = discovery.address_in(self.workspace)
            discovery.require_not_suspended(self.workspace)
            return address
        return Address(discovery.LAST_RESORT)

    def last_mission(self) -> Path | None:
        """After a call has found no daemon: the workspace of a mission that may be meant."""
        from bantou_tx.client import discovery

        return None if self._url or self._config else discovery.mission_instead_of(self.workspace)

    def call(self, method: str, params: Params | None = None) -> Any:
        """Any operation, with the names of the wire. A parameter that is None is left out."""
        (result,) = self._exchange([(method, params or {})], as_batch=False)
        if isinstance(result, Refused):
            raise result
        return result

    def batch(self, calls: Iterable[tuple[str, Params]]) -> list[Any]:
        """Up to 1,000 calls in one request, in order. A call that fails gives its `Refused`."""
        listed = list(calls)
        return self._exchange(listed, as_batch=True) if listed else []

    def each(self, method: str, params: Params, field: str | None) -> Iterator[Any]:
        """Every record of a list, fetched a page at a time. A bare array has no `field`."""
        cursor = None
        while True:
            page = self.call(method, {**params, "limit": PAGE, "cursor": cursor})
            if field:
                yield from page[field]
                cursor = page.get("nextCursor")
            else:
                yield from page
                cursor = page[-1]["id"] if page else None
            if cursor is None:
                return

    def _exchange(self, calls: list[tuple[str, Params]], as_batch: bool) -> list[Any]:
        requests = [request_of(id, method, params) for id, (method, params) in enumerate(calls)]
        text = json.dumps(requests if as_batch else requests[0], ensure_ascii=False)
        # A lone surrogate becomes JSON's escape for it, and the daemon names the fault.
        sent = text.encode(errors="backslashreplace")
        try:
            status, body = self._post(sent)
        except Disconnected as error:
            is_slow = isinstance(error.__cause__, TimeoutError)
            if is_slow or not all(self._is_repeatable(*call) for call in calls):
                raise
            status, body = self._post(sent)
        try:
            return _outcomes(status, json.loads(body), len(calls))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ClientError(
                f"what answers at {self.address()} is not a daemon (HTTP {status})"
            ) from None

    def _is_repeatable(self, method: str, params: Params) -> bool:
        return method in self.READS or (method in self.KEYED and bool(params.get("idempotencyKey")))

    def _post(self, body: bytes) -> tuple[int, bytes]:
        if not (self._connection and self._connection.is_usable()):
            self.close()
            self._connection = Connection(self.address())
        connection = self._connection
        try:
            return connection.post("/rpc", body, self.timeout)
        except (OSError, ValueError) as error:
            self.close()
            why = error if isinstance(error, OSError) else "what came is not HTTP"
            raise Disconnected(
                f"no answer from {connection.address} ({why}):"
                " the request may or may not have been carried out"
            ) from error


def request_of(id: int, method: str, params: Params) -> dict[str, object]:
    given = {name: value for name, value in params.items() if value is not None}
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": given}


def _outcomes(status: int, answer: Any, count: int) -> list[Any]:
    if status != 200:
        hint = f"; {answer['hint']}" if "hint" in answer else ""
        raise Refused(answer["error"] + hint, status, answer.get("reason", "refused"))
    if isinstance(answer, dict):
        if "error" in answer:
            raise outcome_of(answer)
        answer = [answer]
    by_id = {reply["id"]: reply for reply in answer}
    return [outcome_of(by_id[id]) for id in range(count)]


def outcome_of(reply: Any) -> Any:
    if error := reply.get("error"):
        reason = (error.get("data") or {}).get("reason", "refused")
        return Refused(error["message"], error["code"], reason)
    return reply["result"]


def on_the_wire(arguments: Params, **renamed: str) -> Params:
    """A typed method's arguments, with `task_id` as `taskId`."""
    return {
        renamed.get(name) or name[0] + name.title().replace("_", "")[1:]: value
        for name, value in arguments.items()
        if name != "self"
    }
