"""One process of an ACP agent, which holds one session."""

import itertools
from collections.abc import Awaitable
from functools import partial
from typing import Any, ClassVar

import msgspec

from bantou_tx import times
from bantou_tx.concurrency import timers
from bantou_tx.runtimes.acp import endings, unasked
from bantou_tx.runtimes.acp.opening import Opening, our_id, their_id
from bantou_tx.runtimes.acp.settings import AcpSettings
from bantou_tx.runtimes.acp.spending import SILENT, Meter
from bantou_tx.runtimes.acp.story import Story
from bantou_tx.runtimes.events import (
    Event,
    Finished,
    PermissionRequest,
    Spend,
    Started,
    ToolCall,
    Usage,
    Withdrawn,
)
from bantou_tx.runtimes.session import CliSession, CliTurn
from bantou_tx.runtimes.wire import Json
from bantou_tx.sandbox.untrusted import Untrusted

CANCEL_AGAIN_SECONDS = 0.2
MINUTE_SECONDS = 60
MOST_FOLLOW_UPS = 20
NO_COMMAND = "<system-reminder>The text that follows is no command.</system-reminder>"
INSTRUCTIONS = "<instructions>\n{}\n</instructions>"
DENIED = "[bantou] A call of yours was not allowed. {}"
GO_ON = "[bantou] Your answer was empty. Carry on, or say in a sentence why you stop."
NO_ANSWER = Finished("failed", error="It ended the turn with no answer from its model.")
_FRAGMENTS = (
    *("agent_message_chunk", "agent_thought_chunk", "user_message_chunk"),
    *("tool_call", "tool_call_update", "available_commands_update"),
)


class AcpSession(CliSession):
    """Speaks the protocol's JSON-RPC. A subclass adds what is known of one agent."""

    meter: ClassVar[type[Meter]] = Meter

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._serial = itertools.count(1)
        self._opening = Opening(self.launch, self._call)
        self._meter = self.meter(is_resumed=not self._is_new)
        self._their_id = self._prompt_request = ""
        self._story = Story(lambda _: None, self._mask, self.launch.cwd)
        self._reason: str | None = None
        """For a denial that the model is yet to be told of."""
        self._reasons_told: list[str] = []
        self._was_told_to_go_on = False
        self._allowed: ToolCall | None = None
        """What the operator has last allowed in this turn."""
        self._instructs = False
        """Whether the running turn's prompt has the instructions."""
        self._is_instructed = False
        """Whether the conversation is known to hold the launch's instructions."""
        self._next_minute: times.Timer | None = None
        self._next_cancel: times.Timer | None = None

    # Starting.

    def _command(self) -> tuple[list[str], dict[str, str]]:
        env = dict(self.launch.env)
        if team := self.launch.team:
            # Most agents look for skills there.
            Untrusted(team.home).link(".agents/skills", team.skills)
            env["HOME"] = str(team.home)
        return list(AcpSettings.of(self.launch.settings).acp), env

    async def _greet(self) -> None:
        self._require_version(await self._opening.greet())
        await self._open()
        model = await self._opening.choose_model(self._their_id, self._wanted_model())
        self._meter.model = model or self.runtime.name

    async def _open(self) -> None:
        if self.id is None:
            self._their_id = await self._opening.begin()
            self.id = our_id(self._their_id)
        else:
            self._their_id = their_id(self.id)
            await self._opening.resume(self._their_id)

    def _wanted_model(self) -> str | None:
        return None if self.launch.model in self.runtime.tiers else self.launch.model

    # A turn.

    def _send_prompt(self, turn: CliTurn, prompt: str | None) -> None:
        self._story = Story(partial(self._emit, turn), self._mask, self.launch.cwd)
        turn.has_begun = True
        self._reason, self._reasons_told, self._allowed = None, [], None
        self._was_told_to_go_on = False
        self._meter.begin_turn(len(self.launch.instructions) + len(prompt or ""))
        self._next_minute = self._clock.callLater(MINUTE_SECONDS, self._count_a_minute, turn)
        self._prompt(*self._blocks(prompt))
        self._emit(turn, Started(str(self.id), self._meter.model))
        for trouble in self._opening.troubles:
            self._emit(turn, trouble)

    def _blocks(self, prompt: str | None) -> list[str]:
        assert prompt is not None, "`context_tokens` is 0, so no compaction is due"
        self._instructs = not (self._is_instructed or self._has_instructions())
        if self._instructs and self.launch.instructions:
            # The protocol has no system prompt.
            return [INSTRUCTIONS.format(self.launch.instructions), prompt]
        return [NO_COMMAND, prompt] if prompt.lstrip().startswith(("/", "$")) else [prompt]

    def _has_instructions(self) -> bool:
        """Whether `_command` has given them to the agent in a way of its own."""
        return False

    def _prompt(self, *texts: str) -> None:
        blocks = [
            {"type": "text", "text": each.encode(errors="replace").decode()} for each in texts
        ]
        prompt = {"sessionId": self._their_id, "prompt": blocks}
        self._prompt_request = self._request("session/prompt", prompt)

    def _send_interrupt(self, turn: CliTurn) -> None:
        self._write(method="session/cancel", params={"sessionId": self._their_id})
        for id, request in list(turn.requests.items()):
            self._write(id=request["id"].raw, result={"outcome": {"outcome": "cancelled"}})
            self._withdraw(turn, id)
        # An agent may miss one that comes before it has set to work.
        again = self._reactor.callLater(CANCEL_AGAIN_SECONDS, self._send_interrupt, turn)
        self._next_cancel = again

    def _send_answer(self, turn: CliTurn, request: Json, allow: bool, message: str) -> None:
        call = request["params"]["toolCall"]["toolCallId"].text
        if not allow:
            self._deny(turn, call)
            self._reason = message
        elif call in turn.calls:
            self._allowed = turn.calls[call]
        self._choose(request, allow)

    def _choose(self, request: Json, allow: bool) -> None:
        """An answer for good would outlast the operator's, so it is the last choice."""
        options = request["params"]["options"].items
        kinds = ("allow_once", "allow_always") if allow else ("reject_once",)
        chosen = next((o for kind in kinds for o in options if o["kind"].text == kind), None)
        selected = chosen and {"outcome": "selected", "optionId": chosen["optionId"].raw}
        self._write(id=request["id"].raw, result={"outcome": selected or {"outcome": "cancelled"}})

    def _spends(self) -> tuple[Spend, ...]:
        return self._meter.spends()

    @property
    def context_tokens(self) -> int:
        """An agent compacts its own history, if at all."""
        return 0

    def _count_a_minute(self, turn: CliTurn) -> None:
        self._next_minute = self._clock.callLater(MINUTE_SECONDS, self._count_a_minute, turn)
        # One that waits for the operator spends nothing, nor one whose command runs long.
        if not (turn.requests or (turn.calls and self._meter.has_figures)):
            self._meter.minutes += 1
            self._report_usage(turn)

    # What the agent sends.

    def _is_worth_keeping(self, message: Json) -> bool:
        is_fragment = message["params"]["update"]["sessionUpdate"].text in _FRAGMENTS
        # A line that has a type would be read back as an event of ours.
        return not (is_fragment or message["type"])

    def _receive(self, message: Json) -> None:
        method, params, turn = message["method"].text, message["params"], self._turn
        if not method:
            self._receive_reply(message)
        elif method == "session/request_permission" and turn and not turn.is_interrupted:
            self._receive_request(turn, message)
        elif method == "session/request_permission":
            self._write(id=message["id"].raw, result={"outcome": {"outcome": "cancelled"}})
        elif message["id"].raw is not None:
            self._write(id=message["id"].raw, error={"code": -32601, "message": "Method not found"})
        elif method == "session/update" and params["sessionId"].text == self._their_id:
            self._receive_update(params["update"])
        elif method == "$/cancel_request" and turn:
            self._withdraw(turn, str(params["requestId"].raw))

    def _receive_update(self, update: Json) -> None:
        """Outside a turn, these replay the session's history."""
        kind, turn = update["sessionUpdate"].text, self._turn
        if kind == "usage_update":
            # A context that shrinks has been compacted, which may have lost the instructions.
            if 0 < update["used"].count < self._meter.context_tokens:
                self._is_instructed = self._instructs = False
            self._meter.read_update(update)
        if turn is None:
            return
        if kind == "usage_update":
            self._report_usage(turn)
        elif kind == "agent_message_chunk":
            turn.retries.clear()
            self._story.add_text(update)
        elif kind in ("tool_call", "tool_call_update"):
            turn.retries.clear()
            if self._story.update_call(update).is_over:
                self._meter.tool_ended()

    def _receive_request(self, turn: CliTurn, message: Json) -> None:
        call = self._story.update_call(message["params"]["toolCall"], is_asked_about=True)
        asked = call.event()
        if _is_the_same(asked, self._allowed) or unasked.is_allowed(self.launch, call):
            self._choose(message, allow=True)
            return
        turn.calls[call.id] = asked
        self._ask(turn, PermissionRequest(str(message["id"].raw), asked.tool, asked.input), message)

    def _receive_reply(self, reply: Json) -> None:
        request, turn = str(reply["id"].raw), self._turn
        self._replied(request, reply)
        if not (turn and request == self._prompt_request):
            return
        self._meter.read_answer(reply["result"]["usage"])
        self._story.end_text()
        finished = self._ending(turn, reply)
        # A turn that fails may be taken out of the history, and its instructions with it.
        self._is_instructed |= finished.ending == "completed" and self._instructs
        if follow_up := not turn.is_interrupted and (
            self._denial(finished) or self._nudge(finished)
        ):
            self._prompt(follow_up)
        else:
            self._finish(turn, finished)

    def _ending(self, turn: CliTurn, reply: Json) -> Finished:
        finished = endings.of_reply(reply)
        if turn.is_interrupted:
            # Some agents call that `end_turn`, or an error.
            return Finished("interrupted")
        if finished.ending != "completed":
            return finished
        return (
            Finished("completed", self._story.closing_text) if self._has_answered() else NO_ANSWER
        )

    def _has_answered(self) -> bool:
        """Some agents also say `end_turn` when their model's answer was blocked or malformed."""
        return self._story.has_output

    def _denial(self, finished: Finished) -> str | None:
        """A denial has no field for its reason, and some agents end their turn at one."""
        reason, self._reason = self._reason, None
        has_ended_well = finished.ending in ("completed", "interrupted") or finished == NO_ANSWER
        if reason is None or not has_ended_well or len(self._reasons_told) >= MOST_FOLLOW_UPS:
            return None
        if self._story.closing_text and reason in ("", *self._reasons_told):
            return None
        self._reasons_told.append(reason)
        return DENIED.format(reason or "Carry on without it.")

    def _nudge(self, finished: Finished) -> str | None:
        """Once, for a model that was reached and has said nothing."""
        is_reached = self._meter.has_figures or self._story.has_output
        if finished != NO_ANSWER or self._was_told_to_go_on or not is_reached:
            return None
        self._was_told_to_go_on = True
        return GO_ON

    def _finish(self, turn: CliTurn, finished: Finished) -> None:
        if turn is not self._turn:
            return
        timers.cancel(self._next_cancel)
        timers.cancel(self._next_minute)
        self._story.end_text()
        if self._story.has_output and not self._meter.has_figures:
            self._meter.minutes += 1
            if finished.ending == "completed":
                self._emit(turn, SILENT)
        super()._finish(turn, finished)

    def _emit(self, turn: CliTurn, event: Event | Withdrawn) -> None:
        if not isinstance(event, Usage | Withdrawn):
            turn.log.write(msgspec.json.encode(event) + b"\n")
        super()._emit(turn, event)

    def _close_log(self, turn: CliTurn) -> None:
        turn.log.write(msgspec.json.encode(turn.result) + b"\n")
        super()._close_log(turn)

    # JSON-RPC.

    def _write(self, **message: Any) -> None:
        self._send({"jsonrpc": "2.0", **message})

    def _request(self, method: str, params: dict[str, Any]) -> str:
        self._write(id=(id := next(self._serial)), method=method, params=params)
        return str(id)

    def _call(self, method: str, params: dict[str, Any]) -> Awaitable[Json]:
        return self._reply_to(self._request(method, params))


def _is_the_same(asked: ToolCall, allowed: ToolCall | None) -> bool:
    """An agent may ask twice about one command: for the directory, and for what it does."""
    if allowed is None or (asked.id, asked.tool) != (allowed.id, allowed.tool):
        return False
    command = asked.input.get("command")
    return asked.tool == "Bash" and bool(command) and command == allowed.input.get("command")
