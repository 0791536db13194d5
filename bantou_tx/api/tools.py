"""Operations as MCP tools."""

from urllib.parse import parse_qs, urlsplit

from msgspec import Raw
from twisted.web.server import Request

from bantou_tx.operations.declare import Caller
from bantou_tx.operations.dispatch import Dispatcher
from bantou_tx.web.access import agent_of
from bantou_tx.web.mcp import McpServer, Tool


def server(dispatcher: Dispatcher) -> McpServer:
    # The model APIs allow no dot in a tool's name.
    offered = {op.name.replace(".", "_"): op for op in dispatcher.operations.values() if op.tool}
    tools = [Tool(name, " ".join(op.help.split()), op.params) for name, op in offered.items()]

    def listed(request: Request) -> list[Tool]:
        """`?load=a,b` marks all but those as deferred, and `?only=a,b` leaves them out."""
        query = parse_qs(urlsplit(request.uri.decode("latin-1")).query)
        asked = query.get("only") or query.get("load", ["*"])
        loaded = asked[0].replace(".", "_").split(",")
        if "*" in loaded:
            return tools
        if "only" in query:
            return [tool for tool in tools if tool.name in loaded]
        return [tool._replace(is_deferred=tool.name not in loaded) for tool in tools]

    async def call(request: Request, name: str, arguments: Raw) -> str:
        result = await dispatcher.call(Caller(agent_of(request)), offered[name].name, arguments)
        return bytes(result).decode()

    return McpServer("bantou", listed, call)
