"""From a process that has just started to a session that can take a prompt."""

import base64
import difflib
import shutil
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any

from bantou_tx import __version__
from bantou_tx.config.schema import McpServer
from bantou_tx.runtimes.acp import endings
from bantou_tx.runtimes.acp.settings import AcpSettings
from bantou_tx.runtimes.events import Ending, Finished, Trouble, server_failure
from bantou_tx.runtimes.launch import Launch
from bantou_tx.runtimes.session import SESSION_ID, CannotStart
from bantou_tx.runtimes.wire import Json

VERSION = 1
ENCODED = "b64-"
MOST_MODELS_SHOWN = 8
PASSING = ("logged_out", "usage_limit", "overloaded", "account_refused")


def our_id(theirs: str) -> str:
    """The protocol allows any text, and ours names a file."""
    if SESSION_ID.fullmatch(theirs) and not theirs.startswith(ENCODED):
        return theirs
    return ENCODED + base64.urlsafe_b64encode(theirs.encode()).decode().rstrip("=")


def their_id(ours: str) -> str:
    if not ours.startswith(ENCODED):
        return ours
    return base64.urlsafe_b64decode(ours.removeprefix(ENCODED) + "==").decode()


class Opening:
    """Each step raises `CannotStart`. It uses only what the agent says that it has."""

    def __init__(
        self, launch: Launch, send: Callable[[str, dict[str, Any]], Awaitable[Json]]
    ) -> None:
        self.troubles: list[Trouble] = []
        self._launch = launch
        self._send = send
        self._greeting = self._opened = Json()

    async def greet(self) -> str:
        """Returns the agent's version."""
        client = {"name": "bantou", "version": __version__}
        self._greeting = await self.call(
            "initialize", protocolVersion=VERSION, clientCapabilities={}, clientInfo=client
        )
        if (theirs := self._greeting["protocolVersion"].raw) != VERSION:
            error = f"It speaks version {theirs!r:.40} of ACP, and bantou speaks version {VERSION}."
            raise CannotStart(Finished("unusable", error=error))
        return self._greeting["agentInfo"]["version"].text

    async def begin(self) -> str:
        self._opened = await self.call("session/new", **self._place())
        id = self._opened["sessionId"].text
        if not (id and SESSION_ID.fullmatch(our_id(id))):
            error = f"It gave its session the id {id[:200]!r}, which is empty or too long."
            raise CannotStart(Finished("unusable", error=error))
        return id

    async def resume(self, id: str) -> None:
        abilities = self._greeting["agentCapabilities"]
        if abilities["sessionCapabilities"]["resume"].raw is not None:
            method = "session/resume"
        elif abilities["loadSession"]:
            method = "session/load"
        else:
            raise CannotStart(Finished("session_lost", error="This agent resumes no session."))
        # The protocol has no error of its own for a session that is gone.
        self._opened = await self.call(method, "session_lost", sessionId=id, **self._place())

    async def choose_model(self, session: str, wanted: str | None) -> str:
        """With none, it leaves the agent's own. Returns the one that is in use."""
        options = self._opened["configOptions"].items
        option = next((o for o in options if "model" in (o["category"].text, o["id"].text)), Json())
        older = self._opened["models"]
        current = option["currentValue"].text or older["currentModelId"].text
        if wanted in (None, current):
            return current
        assert wanted
        if option:
            value = _listed(wanted, option["options"])
            choice = {"sessionId": session, "configId": option["id"].raw, "value": value}
            await self.call("session/set_config_option", "unusable", **choice)
            return value
        if older:
            await self.call("session/set_model", "unusable", sessionId=session, modelId=wanted)
            return wanted
        advice = 'set "model" to "standard", and choose the model in its own settings'
        error = f"This agent offers no choice of model, so it cannot run {wanted}: {advice}."
        raise CannotStart(Finished("unusable", error=error))

    async def call(self, method: str, ending: Ending = "exited", /, **params: Any) -> Json:
        reply = await self._send(method, params)
        if endings.needs_login(reply["error"]) and method != "authenticate":
            await self._log_in(endings.text_of(reply["error"]))
            reply = await self._send(method, params)
        if error := reply["error"]:
            # A session is not given up for a fault that will pass.
            named = endings.of_reply(reply).ending
            ending = named if named in PASSING else ending
            raise CannotStart(Finished(ending, error=endings.text_of(error)))
        return reply["result"]

    async def _log_in(self, why: str) -> None:
        """Only by a method that the user has named, since one may wait for a browser."""
        methods = self._greeting["authMethods"].items
        offered = [each["id"].text for each in methods if each["type"].text in ("", "agent")]
        if (method := AcpSettings.of(self._launch.settings).acp_auth) not in offered:
            advice = f' "acpAuth" may name one of its methods: {", ".join(offered)}.'
            error = f"{why.rstrip('.')}.{advice * bool(offered)}"
            raise CannotStart(Finished("logged_out", error=error))
        await self.call("authenticate", "logged_out", methodId=method)

    def _place(self) -> dict[str, Any]:
        launch, team = self._launch, self._launch.team
        place: dict[str, Any] = {"cwd": str(launch.cwd.resolve()), "mcpServers": [*self._servers()]}
        abilities = self._greeting["agentCapabilities"]["sessionCapabilities"]
        if team and abilities["additionalDirectories"].raw is not None:
            place["additionalDirectories"] = list(map(str, team.writable))
        return place

    def _servers(self) -> Iterator[dict[str, Any]]:
        if not (team := self._launch.team):
            return
        transports = self._greeting["agentCapabilities"]["mcpCapabilities"]
        # An agent that lacks these tools has the `bantou` command, which does the same.
        own = {"bantou": McpServer(url=team.tools_url("only"))} if transports["http"] else {}
        for name, server in (own | team.mcp_servers).items():
            kind, search = server.type or "http", self._launch.env.get("PATH")
            if server.command:
                command = shutil.which(server.command, path=search) or server.command
                yield {
                    "name": name,
                    "command": command,
                    "args": server.args,
                    "env": _pairs(server.env),
                }
            elif transports[kind]:
                yield {
                    "name": name,
                    "type": kind,
                    "url": server.url,
                    "headers": _pairs(server.headers),
                }
            else:
                self.troubles.append(server_failure(name, f"this agent has no MCP over {kind}"))


def _pairs(named: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in named.items()]


def _listed(wanted: str, options: Json) -> str:
    """A name may leave out its provider, as in `provider/name`, if only one has it."""
    each = (one for group in options.items for one in group["options"].items or [group])
    values = [one["value"].text for one in each]
    found = [wanted] if wanted in values else [v for v in values if v.endswith(f"/{wanted}")]
    if len(found) == 1:
        return found[0]
    near = found or difflib.get_close_matches(wanted, values, MOST_MODELS_SHOWN, 0)
    what = f"several models called {wanted}" if found else f"no model {wanted}"
    error = f"It has {what}. The nearest that it lists: {', '.join(near) or 'none'}."
    raise CannotStart(Finished("unusable", error=error))
