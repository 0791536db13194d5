"""What an agent's answer to a prompt says of how the turn has ended."""

import re

from bantou_tx.runtimes import faults, wire
from bantou_tx.runtimes.events import Ending, Finished
from bantou_tx.runtimes.wire import Json

AUTH_REQUIRED = -32000
STOPS: dict[str, Finished] = {
    "end_turn": Finished("completed"),
    "cancelled": Finished("interrupted"),
    "max_tokens": Finished("exhausted", error="It has reached its limit of tokens."),
    "max_turn_requests": Finished("exhausted", error="It has reached its limit of requests."),
    "refusal": Finished("rejected", error="The model has declined to go on."),
}
# Most agents pass on only the API's words, and not its status.
_BY_WORDS: dict[Ending, str] = {
    "logged_out": r"invalid.{0,12}api.key|api.key.{0,20}(invalid|not valid|expired)|unauthorized",
    "usage_limit": r"(exhausted|exceeded) your .{0,12}(quota|capacity)",
    "unusable": r"models/\S+ is not found",
    "overloaded": r"rate.limit|overloaded",
}


def needs_login(error: Json) -> bool:
    return error["code"].count == AUTH_REQUIRED


def text_of(error: Json) -> str:
    said = error["message"].text
    # At times that is the whole body of the API's response.
    said = wire.decode(said.encode())["error"]["message"].text or said
    more = error["data"].text or error["data"]["details"].text or error["data"]["message"].text
    return ": ".join(filter(None, (said, more))) or f"error {error['code'].count}"


def of_error(status: int, text: str) -> Finished:
    """`status` is the API's, or 0."""
    named = (ending for ending, words in _BY_WORDS.items() if re.search(words, text[:2000], re.I))
    return Finished(next(named, faults.ending_of(status, text)), error=text)


def of_reply(reply: Json) -> Finished:
    if error := reply["error"]:
        if needs_login(error):
            return Finished("logged_out", error=text_of(error))
        code = error["code"].count
        return of_error(code if 400 <= code < 600 else 0, text_of(error))
    reason = reply["result"]["stopReason"].text
    return STOPS.get(reason) or Finished("failed", error=f"It stopped with {reason[:100]!r}.")
