"""A stateless MCP server over Streamable HTTP. It offers tools and answers in plain JSON.

Up to revision 2025-11-25 a client starts with `initialize`. From 2026-07-28 on, each request
carries its revision instead. The `MCP-Protocol-Version` header tells the two eras apart.
"""

import base64
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET, Raw, Struct, field
from twisted.web.server import Request

from bantou_tx import __version__
from bantou_tx.errors import did_you_mean
from bantou_tx.web import jsonrpc
from bantou_tx.web.bodies import read_body, reply_json
from bantou_tx.web.errors import Rejection, as_refusal
from bantou_tx.web.jsonrpc import Call, Fault, Malformed, RpcMessage
from bantou_tx.web.tool_schema import input_schema

HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
MODERN_REVISION = "2026-07-28"

HEADER_MISMATCH = -32020
UNSUPPORTED_REVISION = -32022

REVISION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
SERVER_KEY = "io.modelcontextprotocol/serverInfo"

CAPABILITIES: dict[str, object] = {"tools": {}}
UNCACHED = {"ttlMs": 0, "cacheScope": "private"}


class Tool(NamedTuple):
    name: str
    description: str
    params: type[Struct]
    is_deferred: bool = False
    """Claude is told only its name, until it searches for it."""


class _Params(Struct, rename="camel"):
    """The parameters of all our methods together."""

    meta: dict[str, Any] = field(name="_meta", default_factory=dict)
    protocol_version: str = ""
    name: str = ""
    arguments: Raw = jsonrpc.NO_PARAMS


class McpServer:
    """Answers MCP requests for one set of tools."""

    def __init__(
        self,
        name: str,
        tools: Callable[[Request], Sequence[Tool]],
        call: Callable[[Request, str, Raw], Awaitable[str]],
    ) -> None:
        """`call` is given only the name of a listed tool, and checks the arguments itself."""
        self._info = {"name": name, "version": __version__}
        self._tools = tools
        self._call = call

    async def serve(self, request: Request) -> bytes:
        if request.method != b"POST":
            request.setHeader(b"allow", b"POST")
            raise Rejection(405, "bad_method", "this MCP server has no stream or session: POST")
        message = jsonrpc.parse(read_body(request))
        is_modern = _header(request, "mcp-protocol-version") not in (None, *HANDSHAKE_REVISIONS)
        if is_modern and message.is_batch:
            fault = Fault(jsonrpc.INVALID_REQUEST, "MCP has no batches now", "invalid_request")
            message = RpcMessage([Malformed(None, fault)])
        status = 200 if message.calls else 400
        outcomes: list[object] = []
        for call in message.calls:
            try:
                # None of a client's notifications matters to a server without state.
                answer = self._answer_modern if is_modern else self._answer_handshake_era
                outcomes.append(None if call.id is UNSET else await answer(request, call))
            except Fault as fault:
                outcomes.append(fault)
                status = _status_of(fault) if is_modern else 200
        if (replies := jsonrpc.replies(message, outcomes)) is not None:
            return reply_json(request, replies, status)
        request.setResponseCode(202)
        request.setHeader(b"content-length", b"0")
        return b""

    async def _answer_handshake_era(self, request: Request, call: Call) -> dict[str, object]:
        params = _params_of(call)
        if call.method == "ping":
            return {}
        if call.method != "initialize":
            return await self._answer_tools(request, call.method, params)
        asked = params.protocol_version
        return {
            "protocolVersion": asked if asked in HANDSHAKE_REVISIONS else HANDSHAKE_REVISIONS[-1],
            "capabilities": CAPABILITIES,
            "serverInfo": self._info,
        }

    async def _answer_modern(self, request: Request, call: Call) -> dict[str, object]:
        params = _params_of(call)
        _check_envelope(request, call.method, params)
        result: dict[str, object]
        if call.method == "server/discover":
            result = {"supportedVersions": [MODERN_REVISION], "capabilities": CAPABILITIES}
        else:
            result = await self._answer_tools(request, call.method, params)
        if call.method != "tools/call":
            result |= UNCACHED
        return {**result, "resultType": "complete", "_meta": {SERVER_KEY: self._info}}

    async def _answer_tools(
        self, request: Request, method: str, params: _Params
    ) -> dict[str, object]:
        if method == "tools/list":
            return {"tools": [_listed(tool) for tool in self._tools(request)]}
        if method != "tools/call":
            text = f"Unknown method: {method[:200]}"
            raise Fault(jsonrpc.METHOD_NOT_FOUND, text, "unknown_method")
        names = [tool.name for tool in self._tools(request)]
        if params.name not in names:
            text = f"Unknown tool: {params.name[:200]}{did_you_mean(params.name, names)}"
            raise Fault(jsonrpc.INVALID_PARAMS, text, "unknown_tool")
        try:
            text = await self._call(request, params.name, params.arguments)
        except Exception as error:
            # Sent as a result, the refusal reaches the model, which can then correct its call.
            return {"content": [{"type": "text", "text": str(as_refusal(error))}], "isError": True}
        return {"content": [{"type": "text", "text": text}]}


def _listed(tool: Tool) -> dict[str, object]:
    schema = input_schema(tool.params)
    listed = {"name": tool.name, "description": tool.description, "inputSchema": schema}
    return {**listed, **({"_meta": {"anthropic/alwaysLoad": False}} if tool.is_deferred else {})}


def _params_of(call: Call) -> _Params:
    try:
        params: _Params | None = msgspec.json.decode(call.params, type=_Params | None)
    except msgspec.DecodeError as error:
        raise Fault(jsonrpc.INVALID_PARAMS, f"bad params: {error}", "invalid") from error
    return params or _Params()


def _check_envelope(request: Request, method: str, params: _Params) -> None:
    """The headers repeat parts of the body for proxies, so the two must agree."""
    for key in (REVISION_KEY, CAPABILITIES_KEY):
        if key not in params.meta:
            raise Fault(jsonrpc.INVALID_PARAMS, f'params._meta lacks "{key}"', "invalid")
    revision = params.meta[REVISION_KEY]
    repeated = {"mcp-protocol-version": revision, "mcp-method": method}
    if method == "tools/call" and params.name:
        repeated["mcp-name"] = params.name
    for name, value in repeated.items():
        sent = _header(request, name)
        if sent != value and not (name == "mcp-name" and sent == _wrapped(value)):
            text = f"the {name} header does not match the body"
            raise Fault(HEADER_MISMATCH, text, "header_mismatch")
    if revision != MODERN_REVISION:
        versions = {"supported": [MODERN_REVISION], "requested": revision}
        raise Fault(UNSUPPORTED_REVISION, "Unsupported protocol version", "unsupported", **versions)


def _wrapped(name: str) -> str:
    """The form in which a client sends a name that a header cannot hold."""
    return f"=?base64?{base64.b64encode(name.encode()).decode()}?="


def _header(request: Request, name: str) -> str | None:
    values = request.requestHeaders.getRawHeaders(name.encode())
    return None if values is None else b",".join(values).decode("latin-1")


def _status_of(fault: Fault) -> int:
    """In the modern era a request that reached no method fails as HTTP too."""
    if fault.data["reason"] == "unknown_tool":
        return 200
    return 404 if fault.code == jsonrpc.METHOD_NOT_FOUND else 400
