"""Adds `/ws` to the RPC port."""

from collections.abc import Callable
from typing import Any

from klein import Klein
from twisted.web.http_headers import Headers
from twisted.web.server import Request

from bantou_tx.api.websocket.feeds import Feeds
from bantou_tx.operations.declare import Caller
from bantou_tx.operations.dispatch import Dispatcher
from bantou_tx.times import Clock
from bantou_tx.web.access import Lifeline, agent_of
from bantou_tx.web.errors import Rejection


def add_route(
    app: Klein,
    clock: Clock,
    dispatcher: Dispatcher,
    feeds: Feeds,
    lifeline_of: Callable[[Headers], Lifeline | None],
) -> None:
    @app.route("/ws", methods=["GET"])
    def websocket(request: Request) -> Any:
        if (request.getHeader(b"upgrade") or b"").lower() != b"websocket":
            raise Rejection(426, "bad_request", "/ws is a WebSocket: for plain HTTP, POST to /rpc")
        # autobahn costs 100 ms and 6 MB, which a daemon that nobody watches is spared.
        from bantou_tx.api.websocket import connection

        caller, lifeline = Caller(agent_of(request)), lifeline_of(request.requestHeaders)
        return connection.resource(clock, dispatcher, feeds, caller, lifeline)
