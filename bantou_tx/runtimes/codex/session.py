"""One `codex app-server` process, which holds one thread."""

import hashlib
import itertools
from typing import Any

from msgspec import structs
from twisted.internet.defer import Deferred

from bantou_tx import __version__, times
from bantou_tx.runtimes.answers import paired
from bantou_tx.runtimes.codex import command, login, models, output
from bantou_tx.runtimes.codex.spending import Meter
from bantou_tx.runtimes.events import (
    Ending,
    Finished,
    PermissionRequest,
    Spend,
    Started,
    ToolResult,
    Trouble,
    server_failure,
)
from bantou_tx.runtimes.session import CannotStart, CliSession, CliTurn
from bantou_tx.runtimes.wire import Json
from bantou_tx.sandbox import advice

_NO_ANSWERS = ("userMessage", "contextCompaction")
_LOST = ("no rollout found", "invalid session id", "failed to read", "is empty", "is archived")


class CodexSession(CliSession):
    """Speaks the app server's JSON-RPC, and counts each turn's tokens."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._serial = itertools.count(1)
        self._model = self._prompt_request = ""
        self._meter = Meter()
        self._is_resumed, self._is_named = not self._is_new, False
        self._is_closing = False
        """The model's last answer called no tool, so no request follows it."""
        self._troubles: list[Trouble] = []
        """Those that came before its turn."""

    def _command(self) -> tuple[list[str], dict[str, str]]:
        return command.command(self.launch)

    def _terminal_command(self) -> tuple[list[str], dict[str, str]]:
        return command.in_a_terminal(self.launch, str(self.id))

    async def _greet(self) -> None:
        launch, team = self.launch, self.launch.team
        client = {"name": "bantou", "version": __version__}
        abilities = {"experimentalApi": True}
        greeting = await self._call("initialize", clientInfo=client, capabilities=abilities)
        self._require_version(greeting["userAgent"].text.partition(" ")[0])
        self._send({"method": "initialized"})
        await self._log_in()
        shares = team and login.uses_users_directory(launch)
        model, settings = launch.model, Json()
        if shares or model in self.runtime.tiers:
            settings = (await self._call("config/read"))["config"]
        if model and model in self.runtime.tiers:
            listed = (await self._reply_to(self._request("model/list")))["result"]["data"]
            model = models.for_tier(model, settings["model"].text, listed.items)
        if team:
            await self._call("skills/extraRoots/set", extraRoots=[str(team.skills)])
        servers = settings["mcp_servers"].fields if shares else {}
        thread = command.thread(launch, model, self._child.mark, servers)
        if self._is_new:
            opened = await self._call("thread/start", **thread)
            self.id = opened["thread"]["id"].text
        else:
            opened = await self._call(
                "thread/resume", threadId=self.id, excludeTurns=True, **thread
            )
            self._is_named = opened["thread"]["name"].text == self._title
            if not self._is_named:
                # codex ignores new instructions on resume. The title says which ones it has had.
                await self._reply_to(self._instruct(launch.instructions))
                self._name_thread()
        self._model = self._meter.model = opened["model"].text

    async def _log_in(self) -> None:
        # With a login this asks OpenAI too, and a turn is the better judge of any failure there.
        found = (await self._reply_to(self._request("account/read")))["result"]
        if not found["requiresOpenaiAuth"]:
            return
        if key := login.api_key(self.launch.env):
            await self._call("account/login/start", type="apiKey", apiKey=key)
        elif not found["account"]:
            error = "Not logged in. Run `codex login`, or set OPENAI_API_KEY."
            raise CannotStart(Finished("logged_out", error=error))

    @property
    def _title(self) -> str:
        instructions = self.launch.instructions.encode(errors="replace")
        return f"bantou {hashlib.sha256(instructions).hexdigest()[:12]}"

    def _send_prompt(self, turn: CliTurn, prompt: str | None) -> None:
        self._is_closing = False
        self._meter.begin_turn(len(self.launch.instructions) + len(prompt or ""))
        if prompt is None:
            self._prompt_request = self._request("thread/compact/start", threadId=self.id)
            return
        text = {"type": "text", "text": prompt.encode(errors="replace").decode()}
        self._prompt_request = self._request("turn/start", threadId=self.id, input=[text])

    def _name_thread(self) -> None:
        if not self._is_named:
            self._is_named = True
            self._request("thread/name/set", threadId=self.id, name=self._title)

    def _send_interrupt(self, turn: CliTurn) -> None:
        if turn.has_begun:
            self._request("turn/interrupt", threadId=self.id, turnId=turn.id)

    def _send_answer(self, turn: CliTurn, request: Json, allow: bool, message: str) -> None:
        params = request["params"]
        decision = "accept" if allow else "decline"
        pairs = paired(params["questions"], message)
        answers = {asked["id"].text: {"answers": [answer]} for asked, answer in pairs}
        results: dict[str, dict[str, Any]] = {
            output.GRANT_REQUEST: {"permissions": params["permissions"].fields if allow else {}},
            output.QUESTION_REQUEST: {"answers": answers if allow else {}},
            output.MCP_REQUEST: {"action": decision, "content": {} if allow else None},
        }
        if not allow:
            self._deny(turn, params["itemId"].text)
            if message:
                # A refusal has no field for its reason.
                self._instruct(f"The request for approval was declined: {message}")
        result = results.get(request["method"].text, {"decision": decision})
        self._send({"id": request["id"].raw, "result": result})

    def _spends(self) -> tuple[Spend, ...]:
        return self._meter.spends()

    @property
    def context_tokens(self) -> int:
        return self._meter.context_tokens

    def _is_worth_keeping(self, message: Json) -> bool:
        return not message["method"].text.lower().endswith("delta")

    def _receive(self, message: Json) -> None:
        method, turn = message["method"].text, self._turn
        if not method:
            self._receive_reply(message)
        elif method == "thread/tokenUsage/updated":
            self._count(message["params"])
        elif method == "mcpServer/startupStatus/updated":
            self._note_server(message["params"])
        elif message["id"].raw is not None:
            self._receive_request(message)
        elif turn:
            self._note(turn, method, message["params"])
            if not method.startswith("turn/"):
                for event in output.translate(message):
                    self._emit(turn, event)
                    if isinstance(event, ToolResult) and event.is_error:
                        Deferred.fromCoroutine(self._advise(event.text))
            elif method == "turn/completed" and message["params"]["turn"]["id"].text == turn.id:
                self._receive_result(turn, message)

    async def _advise(self, failure: str) -> None:
        """Codex does not wait, so the model may read this one step later."""
        if text := await advice.about(self.launch.sandbox, failure):
            self._instruct(text)

    def _receive_reply(self, reply: Json) -> None:
        request = reply["id"].text
        if self._turn and request == self._prompt_request and reply["error"]:
            self._finish(self._turn, output.refusal(reply["error"]["message"].text))
        self._replied(request, reply)

    def _receive_request(self, message: Json) -> None:
        request, turn = next(output.translate(message), None), self._turn
        if turn and isinstance(request, PermissionRequest):
            # A request to edit names its files only through the call that it belongs to.
            call = turn.calls.get(message["params"]["itemId"].text)
            if call and call.tool == request.tool:
                request = structs.replace(request, input=call.input | request.input)
            self._ask(turn, request, message)
        else:
            error = {"code": -32601, "message": "Nobody is here to answer this."}
            self._send({"id": message["id"].raw, "error": error})

    def _receive_result(self, turn: CliTurn, message: Json) -> None:
        finished = next(output.translate(message))
        assert isinstance(finished, Finished)
        if turn.is_interrupted:
            # An interrupt alone leaves the command running.
            self._request("thread/backgroundTerminals/clean", threadId=self.id)
        if finished.ending != "interrupted":
            self._meter.nothing_under_way()
        self._finish(turn, finished)

    def _note(self, turn: CliTurn, method: str, params: Json) -> None:
        match method:
            case "turn/started" if params["threadId"].text == self.id and not turn.has_begun:
                turn.id, turn.has_begun = params["turn"]["id"].text, True
                if turn.is_interrupted:
                    self._send_interrupt(turn)
                self._emit(turn, Started(params["threadId"].text, self._model))
                self._tell_troubles()
            case "item/completed" if params["item"]["type"].text == "userMessage":
                # A new thread cannot be named before it has this.
                self._name_thread()
                self._meter.request_sent()
                self._report_usage(turn)
            case "item/started" if params["item"]["type"].text not in _NO_ANSWERS:
                turn.retries.clear()
                self._meter.request_answered()
                item = params["item"]
                self._is_closing = item["type"].text == "agentMessage" and not item["delivery"]
            case "item/completed" if output.was_denied(params["item"]):
                self._deny(turn, params["item"]["id"].text)
            case "error" if params["willRetry"]:
                self._meter.nothing_under_way()
                self._retrying(turn, output.http_status(params["error"]))
            case "account/rateLimits/updated":
                windows = [params["rateLimits"][name] for name in ("primary", "secondary")]
                resets = [w["resetsAt"].count for w in windows if w["usedPercent"].amount >= 100]
                turn.resets_at = max(resets, default=0) * times.SECOND or None
            case "serverRequest/resolved":
                self._withdraw(turn, str(params["requestId"].raw))

    def _note_server(self, params: Json) -> None:
        if params["status"].text == "failed":
            self._troubles.append(server_failure(params["name"].text, params["error"].text))
        self._tell_troubles()

    def _tell_troubles(self) -> None:
        while self._turn and self._troubles:
            self._emit(self._turn, self._troubles.pop(0))

    def _count(self, params: Json) -> None:
        turn, thread = self._turn, params["threadId"].text
        is_new = not self._is_resumed or thread != self.id
        if self._meter.read_totals(thread, params["tokenUsage"], is_new) and turn:
            turn.retries.clear()
            if turn.is_interrupted or self._is_closing:
                self._meter.nothing_under_way()
            else:
                self._meter.request_sent()
            self._is_closing = False
            self._report_usage(turn)

    def _death(self, has_begun: bool) -> Finished:
        finished = super()._death(has_begun)
        # It takes our `agents.enabled` for a role's name, and ends before it tells its version.
        return self._too_old("This") if "struct AgentRoleToml" in finished.error else finished

    def _instruct(self, text: str) -> str:
        content = [{"type": "input_text", "text": text}]
        item = {"type": "message", "role": "developer", "content": content}
        return self._request("thread/inject_items", threadId=self.id, items=[item])

    def _request(self, method: str, **params: Any) -> str:
        request = str(next(self._serial))
        self._send({"id": request, "method": method, "params": params})
        return request

    async def _call(self, method: str, **params: Any) -> Json:
        reply = await self._reply_to(self._request(method, **params))
        if error := reply["error"]["message"].text:
            is_lost = method == "thread/resume" and any(sign in error for sign in _LOST)
            ending: Ending = "session_lost" if is_lost else "exited"
            raise CannotStart(Finished(ending, error=error))
        return reply["result"]
