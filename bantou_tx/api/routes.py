"""The RPC port's routes."""

from klein import Klein
from msgspec import Raw, json
from twisted.web.server import Request

from bantou_tx.api import rpc, tools
from bantou_tx.errors import Invalid
from bantou_tx.operations.declare import Caller
from bantou_tx.operations.dispatch import Dispatcher
from bantou_tx.web.access import agent_of
from bantou_tx.web.bodies import read_body, read_json, reply_json
from bantou_tx.web.errors import new_app

DELIVERY_HEADERS = (b"x-delivery-id", b"x-github-delivery", b"webhook-id", b"idempotency-key")


def resource(dispatcher: Dispatcher) -> Klein:
    """The dashboard, hooks and others add their routes to this app before it is served."""
    app = new_app("Not found")
    mcp_server = tools.server(dispatcher)

    @app.route("/health", methods=["GET"])
    async def health(request: Request) -> bytes:
        return reply_json(request, await dispatcher.call(_caller(request), "health.check"))

    @app.route("/rpc", methods=["POST"])
    async def json_rpc(request: Request) -> bytes:
        reply = await rpc.answer(dispatcher, _caller(request), read_body(request))
        if reply is None:
            request.setResponseCode(204)
            return b""
        # wanman's CLI takes any other status for a broken connection.
        return reply_json(request, Raw(reply), 200)

    @app.route("/events", methods=["POST"])
    async def events(request: Request) -> bytes:
        result = await dispatcher.call(_caller(request), "event.push", _event_in(request))
        return reply_json(request, result)

    @app.route("/mcp")
    async def mcp(request: Request) -> bytes:
        return await mcp_server.serve(request)

    return app


def _caller(request: Request) -> Caller:
    return Caller(agent_of(request))


def _event_in(request: Request) -> bytes:
    event: dict[str, object] = {**read_json(request, dict[str, Raw])}
    # `event.push` has a default, but a body without a type is more likely some other format.
    if event.get("type") in (None, Raw(b"null"), Raw(b'""')):
        raise Invalid('Missing "type": an event is {"type": …, "source": …, "payload": {…}}')
    if delivery := next(filter(None, map(request.getHeader, DELIVERY_HEADERS)), None):
        event["deliveryId"] = delivery.decode("latin-1")
    return json.encode(event)
