"""One claude process."""

import uuid
from contextlib import suppress
from typing import Any

from msgspec import structs
from twisted.internet import defer

from bantou_tx import times
from bantou_tx.concurrency import timers
from bantou_tx.runtimes.answers import paired
from bantou_tx.runtimes.claude import command, output
from bantou_tx.runtimes.claude.settings import ClaudeSettings
from bantou_tx.runtimes.claude.spending import Meter
from bantou_tx.runtimes.events import QUESTION, Finished, PermissionRequest, Spend, Started, Trouble
from bantou_tx.runtimes.session import CannotStart, CliSession, CliTurn
from bantou_tx.runtimes.wire import Json
from bantou_tx.sandbox import advice

# With a subscription login, each reading of the totals is also a request to Anthropic.
READING_SECONDS = 10
# A stand-in for claude need not answer the greeting, and a slow claude still reads it first.
GREETING_SECONDS = 3
AFTER_A_FAILURE = "PostToolUseFailure"
NO_AUTO = (
    "Claude has no `auto` mode with {model}. It may edit its own directory, and must ask before"
    ' most commands. Choose a newer model, or set "permissionMode".'
)
UNCHECKED = (
    "Claude's `auto` mode denies commands unasked, since its model's API does not check them."
    ' Set "permissionMode" to "acceptEdits", which asks you.'
)


class ClaudeSession(CliSession):
    """Speaks stream-json, and meters what each turn spends."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._meter = Meter(is_resumed=not self._is_new)
        self._system_prompt = self._api_error = ""
        self._is_reading_meter = self._is_meter_stale = False
        self._next_reading = 0.0

    def _command(self) -> tuple[list[str], dict[str, str]]:
        self.id = self.id or str(uuid.uuid4())
        self._system_prompt = command.system_prompt(self.launch)
        return command.command(self.launch, self.id, self._is_new)

    def _terminal_command(self) -> tuple[list[str], dict[str, str]]:
        return command.in_a_terminal(self.launch, str(self.id))

    async def _greet(self) -> None:
        with suppress(timers.NoAnswer):
            greeting = defer.Deferred.fromCoroutine(self._initialize())
            await timers.within(self._clock, GREETING_SECONDS, greeting)

    async def _initialize(self) -> None:
        hooks = (
            {AFTER_A_FAILURE: [{"hookCallbackIds": ["advise"]}]} if self.launch.sandbox else None
        )
        self._control("initialize", appendSystemPrompt=self._system_prompt, hooks=hooks)
        if not self._is_new:
            # A resumed session's totals start from whatever its last process saved.
            self._read_meter()
        reply = await self._reply_to("initialize")
        if reply["subtype"].text == "error":
            raise CannotStart(Finished("exited", error=reply["error"].text))
        self._require_version(reply["response"]["claude_code_version"].text)
        if self._is_reading_meter:
            await self._reply_to("get_usage")

    def _send_prompt(self, turn: CliTurn, prompt: str | None) -> None:
        # claude drops a prompt whose uuid it has seen, so each gets a new one.
        turn.id, self._api_error = str(uuid.uuid4()), ""
        self._meter.begin_turn()
        # Without `client_composed`, it would run a `/command` and inline an `@file`.
        composed = {} if prompt is None else {"client_composed": True}
        message = {"role": "user", "content": "/compact" if prompt is None else prompt}
        self._send({"type": "user", "uuid": turn.id, **composed, "message": message})

    def _send_interrupt(self, turn: CliTurn) -> None:
        self._control("interrupt", cancel_queued=True)

    def _send_answer(self, turn: CliTurn, request: Json, allow: bool, message: str) -> None:
        call = request["request"]
        decision: dict[str, Any] = {"behavior": "allow"}
        if not allow:
            self._deny(turn, call["tool_use_id"].text)
            decision = {"behavior": "deny", "message": message or "Not allowed."}
        elif call["tool_name"].text == QUESTION:
            pairs = paired(call["input"]["questions"], message)
            answers = {asked["question"].text: answer for asked, answer in pairs}
            decision["updatedInput"] = call["input"].fields | {"answers": answers}
        self._respond(request, subtype="success", response=decision)

    def _spends(self) -> tuple[Spend, ...]:
        return self._meter.spends()

    @property
    def context_tokens(self) -> int:
        return self._meter.context_tokens

    def _is_worth_keeping(self, message: Json) -> bool:
        return message["type"].text not in ("stream_event", "control_response")

    def _receive(self, message: Json) -> None:
        kind, turn = message["type"].text, self._turn
        if kind == "control_response":
            self._receive_reply(message["response"])
        elif kind == "result":
            self._receive_result(message)
        elif kind == "control_request" and message["request"]["subtype"].text == "hook_callback":
            defer.Deferred.fromCoroutine(self._advise(message))
        elif kind == "control_request" and not (
            turn and message["request"]["subtype"].text == "can_use_tool"
        ):
            self._respond(message, subtype="error", error="Nobody is here to answer this.")
        elif turn and kind == "stream_event":
            self._receive_stream(turn, message["event"])
        elif turn:
            self._note(turn, message)
            for event in output.translate(message):
                turn.has_begun |= isinstance(event, Started)
                if isinstance(event, PermissionRequest):
                    self._ask(turn, event, message)
                else:
                    self._emit(turn, event)

    async def _advise(self, request: Json) -> None:
        """Claude waits for this, so the model reads it together with the failure."""
        text = await advice.about(self.launch.sandbox, request["request"]["input"]["error"].text)
        more = {"hookEventName": AFTER_A_FAILURE, "additionalContext": text}
        self._respond(
            request, subtype="success", response={"hookSpecificOutput": more} if text else {}
        )

    def _receive_reply(self, reply: Json) -> None:
        request = reply["request_id"].text
        if request == "get_usage":
            self._is_reading_meter = False
            if self._turn and reply["response"]["rate_limits_available"]:
                self._next_reading = self._reactor.seconds() + READING_SECONDS
            self._meter.read_totals(reply["response"]["session"]["model_usage"])
            if self._turn:
                self._report_usage(self._turn)
            if self._turn and self._is_meter_stale:
                self._read_meter()
        self._replied(request, reply)

    def _receive_stream(self, turn: CliTurn, event: Json) -> None:
        turn.retries.clear()
        self._meter.read_stream(event)
        if event["type"].text == "message_start":
            # The input is spent from here on, even if the daemon dies before the answer.
            self._report_usage(turn)
        if event["delta"]["stop_reason"].text not in ("", "end_turn"):
            self._read_meter()

    def _receive_result(self, result: Json) -> None:
        finished, turn = output.finished(result, self._api_error), self._turn
        prompts = [prompt.text for prompt in result["user_message_uuids"].items]
        if turn is None:
            self._fail_start(finished)
        elif turn.id in prompts or not (prompts or result["origin"]):
            self._meter.read_result(result)
            if "[auto_mode_unchecked]" in finished.error:
                self._emit(turn, Trouble(UNCHECKED))
            if (
                self.launch.team
                and result["terminal_reason"].text == "completed"
                and finished.denied
            ):
                # `auto` calls it an error when it could not check a call. A retry would only
                # repeat the rest of the turn's work.
                finished = structs.replace(finished, ending="completed")
            self._finish(turn, finished)

    def _note(self, turn: CliTurn, message: Json) -> None:
        match message["type"].text, message["subtype"].text:
            case "command_lifecycle", _ if message["command_uuid"].text == turn.id:
                turn.has_begun |= message["state"].text == "started"
                if message["state"].text == "cancelled" and not turn.has_begun:
                    self._finish(turn, Finished("interrupted"))
            case "assistant", _ if message["error"] and not turn.resets_at:
                self._api_error = message["error"].text
            case "rate_limit_event", _:
                limit = message["rate_limit_info"]
                is_hit = limit["status"].text == "rejected" and not limit["isUsingOverage"]
                turn.resets_at = (is_hit and limit["resetsAt"].count * times.SECOND) or None
                self._api_error = "limit" if is_hit else ""
            case "system", "init" if message["permissionMode"].text in ("default", "manual"):
                is_chosen = "--permission-mode" in " ".join(
                    ClaudeSettings.of(self.launch.settings).extra_args
                )
                if command.permission_mode(self.launch) == "auto" and not is_chosen:
                    self._emit(turn, Trouble(NO_AUTO.format(model=message["model"].text)))
            case "system", "api_retry":
                self._retrying(turn, message["error_status"].count)
            case "system", "permission_denied":
                self._deny(turn, message["tool_use_id"].text)
            case "control_cancel_request", _:
                self._withdraw(turn, message["request_id"].text)
            case _ if message["parent_tool_use_id"] or message["subtype"].text == "task_progress":
                # A subagent's requests are not streamed.
                self._read_meter()

    def _death(self, has_begun: bool) -> Finished:
        finished = super()._death(has_begun)
        if "unknown option '--system-prompt-snapshot'" in finished.error:
            # It ends before it can tell its version.
            return self._too_old("This")
        return finished

    def _read_meter(self) -> None:
        self._is_meter_stale = self._is_reading_meter
        if not self._is_reading_meter and self._reactor.seconds() >= self._next_reading:
            self._is_reading_meter = True
            self._control("get_usage", skip_behaviors=True, detached=True)
        elif self._turn:
            self._report_usage(self._turn)

    def _control(self, subtype: str, **fields: Any) -> None:
        request = {"subtype": subtype, **fields}
        self._send({"type": "control_request", "request_id": subtype, "request": request})

    def _respond(self, request: Json, **fields: Any) -> None:
        response = {"request_id": request["request_id"].text, **fields}
        self._send({"type": "control_response", "response": response})
