"""Adds `/ws` to the RPC port."""

from typing import Any

from klein import Klein
from twisted.web.server import Request

from bantou_tx.api.websocket.feeds import Feeds
from bantou_tx.operations.declare import Caller
from bantou_tx.operations.dispatch import Dispatcher
from bantou_tx.times import Clock
from bantou_tx.web.access import agent_of
from bantou_tx.web.errors import Rejection


def add_route(app: Klein, clock: Clock, dispatcher: Dispatcher, feeds: Feeds) -> None:
    @app.route("/ws", methods=["GET"])
    def websocket(request: Request) -> Any:
        if (request.getHeader(b"upgrade") or b"").lower() != b"websocket":
            raise Rejection(426, "bad_request", "/ws is a WebSocket: for plain HTTP, POST to /rpc")
        # autobahn costs 100 ms and 6 MB, which a daemon that nobody watches is spared.
        from bantou_tx.api.websocket import connection

        return connection.resource(clock, dispatcher, feeds, Caller(agent_of(request)))
