"""One `gemini --acp` process."""

import re

from bantou_tx.runtimes.acp.session import AcpSession
from bantou_tx.runtimes.events import Finished, Notice
from bantou_tx.runtimes.gemini import command
from bantou_tx.runtimes.session import CliTurn
from bantou_tx.runtimes.wire import Json


class GeminiSession(AcpSession):
    def _command(self) -> tuple[list[str], dict[str, str]]:
        argv, env = command.command(self.launch)
        self._mask.learn(env)
        return argv, env

    def _has_instructions(self) -> bool:
        return command.has_instructions_in_a_file(self.launch)

    def _receive(self, message: Json) -> None:
        update = message["params"]["update"]
        for call in (update, message["params"]["toolCall"]):
            # It gives no call's input, but a command's title is that command.
            if call["kind"].text == "execute" and call["title"]:
                call.fields["rawInput"] = {"command": call["title"].text}
        thought = update["content"]["text"].text
        is_thought = update["sessionUpdate"].text == "agent_thought_chunk"
        if self._turn and is_thought and re.match(r"\[Retry \d+/\d+\]", thought):
            self._emit(self._turn, Notice(thought[:300]))
            self._retrying(self._turn, 0)
        super()._receive(message)

    def _has_answered(self) -> bool:
        """Only its last words tell a turn that is done from one that has broken off."""
        return bool(self._story.closing_text)

    def _ending(self, turn: CliTurn, reply: Json) -> Finished:
        if reply["result"]["stopReason"].text == "max_tokens" and not turn.is_interrupted:
            return Finished("rejected", error="The conversation is too long for the model.")
        return super()._ending(turn, reply)
