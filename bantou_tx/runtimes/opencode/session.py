"""One `opencode acp` process."""

import uuid
from typing import Any

from bantou_tx import times
from bantou_tx.runtimes.acp import endings
from bantou_tx.runtimes.acp.session import AcpSession
from bantou_tx.runtimes.events import COMPACTED, Finished, Notice
from bantou_tx.runtimes.opencode import command, login
from bantou_tx.runtimes.opencode.spending import RequestMeter
from bantou_tx.runtimes.session import CannotStart, CliTurn
from bantou_tx.runtimes.wire import Json

LONGEST_RETRY = 2 * times.MINUTE
"""An API that asks for a longer wait has hit a usage limit. OpenCode would sit that out."""
NO_MODEL = "unknown/unknown"


class OpenCodeSession(AcpSession):
    """A team agent's session is known by the name of its database."""

    meter = RequestMeter
    _meter: RequestMeter

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._configured_model: str | None = None
        self._error = Json()
        self._limit = ""
        self._is_compacting = False

    def _command(self) -> tuple[list[str], dict[str, str]]:
        if self.launch.team:
            self.id = self.id or str(uuid.uuid4())
        settings = login.for_agent(self.launch)
        for key in login.keys_in(settings):
            self._mask.add(key)
        return command.command(self.launch, str(self.id), settings)

    def _has_instructions(self) -> bool:
        return bool(self.launch.team)

    async def _greet(self) -> None:
        await super()._greet()
        if self._meter.model == NO_MODEL:
            raise CannotStart(Finished("logged_out", error="It has no provider of models."))

    async def _open(self) -> None:
        if not self.launch.team:
            await super()._open()
        elif self._is_new:
            self._their_id = await self._opening.begin()
        elif kept := (await self._opening.call("session/list", "session_lost"))["sessions"].items:
            self._their_id = kept[0]["sessionId"].text
            await self._opening.resume(self._their_id)
        else:
            raise CannotStart(Finished("session_lost", error=f"There is no session {self.id}."))

    def _wanted_model(self) -> str | None:
        """Left alone, a resumed session keeps its last, and an unknown one becomes any other."""
        return super()._wanted_model() or self._configured_model

    def _blocks(self, prompt: str | None) -> list[str]:
        self._error, self._limit, self._is_compacting = Json(), "", prompt is None
        return ["/compact"] if prompt is None else super()._blocks(prompt)

    def _has_answered(self) -> bool:
        return self._meter.has_figures if self._is_compacting else super()._has_answered()

    @property
    def context_tokens(self) -> int:
        return self._meter.context_tokens

    def _receive(self, message: Json) -> None:
        kind, told = message["method"].text.removeprefix("_bantou/"), message["params"]
        if kind == "config":
            self._configured_model = told["model"].text or None
        elif message["method"].text.startswith("_bantou/") and self._turn:
            self._hear_plugin(self._turn, kind, told)
        elif not (self._is_compacting and kind == "session/update"):
            super()._receive(message)

    def _hear_plugin(self, turn: CliTurn, kind: str, told: Json) -> None:
        match kind:
            case "request":
                turn.retries.clear()
                self._meter.request_began(told["model"].text)
            case "usage":
                self._meter.read_request(told)
            case "error":
                self._error = told
            case "compacted":
                self._emit(turn, COMPACTED)
            case "retry":
                self._note_retry(turn, told)
        self._report_usage(turn)

    def _note_retry(self, turn: CliTurn, told: Json) -> None:
        said = told["message"].text
        if told["wait"].count > LONGEST_RETRY:
            turn.resets_at = round(told["at"].count / times.SECOND) * times.SECOND
        if turn.resets_at or endings.of_error(0, said).ending == "usage_limit":
            self._limit = said or "It has hit a usage limit."
            self.interrupt()
        else:
            self._emit(turn, Notice(f"The model's API failed, and is tried again: {said[:300]}"))
            self._retrying(turn, 0)

    def _ending(self, turn: CliTurn, reply: Json) -> Finished:
        finished = super()._ending(turn, reply)
        if self._limit:
            return Finished("usage_limit", error=self._limit)
        if not reply["error"] or finished.ending in ("interrupted", "logged_out"):
            return finished
        said, status = finished.error.removeprefix("Internal error: "), self._error["status"].count
        if self._error["name"].text == "ContextOverflowError":
            return Finished("rejected", error=said)
        if self._error["name"].text == "APIError" and not status:
            return Finished("overloaded", error=said)
        return endings.of_error(status, said)
