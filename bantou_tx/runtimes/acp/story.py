"""Puts the fragments that an agent sends of a turn together as whole events."""

from collections.abc import Callable
from pathlib import Path

from bantou_tx.runtimes.acp.calls import Call
from bantou_tx.runtimes.events import Event, Text
from bantou_tx.runtimes.lines import LONGEST_STRING
from bantou_tx.runtimes.wire import Json


class Story:
    """Of one turn. `mask` hides a secret that is whole only once its fragments are joined."""

    def __init__(
        self, emit: Callable[[Event], None], mask: Callable[[bytes], bytes], cwd: Path
    ) -> None:
        self.closing_text = ""
        """What the model has said since its last call."""
        self.has_output = False
        self._emit = emit
        self._mask = mask
        self._cwd = cwd
        self._calls: dict[str, Call] = {}
        self._ended: set[str] = set()
        self._text = bytearray()
        self._message = ""

    def add_text(self, chunk: Json) -> None:
        if chunk["messageId"].text != self._message or len(self._text) > LONGEST_STRING:
            self.end_text()
        self._message = chunk["messageId"].text
        self._text += chunk["content"]["text"].text.encode()

    def end_text(self) -> None:
        if self._text.strip():
            self.closing_text, self.has_output = self._mask(bytes(self._text)).decode(), True
            self._emit(Text(self.closing_text))
        self._text.clear()

    def update_call(self, update: Json, is_asked_about: bool = False) -> Call:
        id, self.has_output = update["toolCallId"].text, True
        if update["sessionUpdate"].text == "tool_call":
            self._ended.discard(id)
        call = self._calls.setdefault(id, Call(id, self._cwd))
        call.update(update)
        if id in self._ended:
            return self._calls.pop(id)
        if not call.is_told and (call.has_begun or is_asked_about):
            self.end_text()
            call.is_told, self.closing_text = True, ""
            self._emit(call.event())
        if call.is_over:
            self._ended.add(id)
            self._emit(self._calls.pop(id).result())
        return call
