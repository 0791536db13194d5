"""JSON-RPC 2.0 messages, whatever carries them and whatever answers them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType

from bantou_tx.web.bodies import TooLarge, check_nesting, why_unreadable
from bantou_tx.web.limits import MOST_PER_BATCH

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

Id = str | int | float | None

NO_PARAMS = Raw(b"{}")


class Fault(Exception):
    """A JSON-RPC error. `data.reason` names its kind in a word."""

    def __init__(self, code: int, message: str, reason: str, **data: object) -> None:
        super().__init__(message)
        self.code = code
        self.data = {"reason": reason, **data}


class Call(Struct):
    jsonrpc: Literal["2.0"]
    method: str
    params: Raw = NO_PARAMS
    id: Id | UnsetType = UNSET
    """Without one it is a notification, and gets no answer."""


class Malformed(NamedTuple):
    """Stands in for something that is not a call."""

    id: Id
    fault: Fault


class RpcMessage(NamedTuple):
    parts: Sequence[Call | Malformed]
    is_batch: bool = False

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]


class _Identified(Struct):
    id: Id = None


class _Success(Struct, tag_field="jsonrpc", tag="2.0"):
    id: Id
    result: object


_well_formed = msgspec.json.Decoder(Call | list[Call])


def parse(text: bytes) -> RpcMessage:
    """Never raises: what is wrong with the text becomes a `Malformed` part."""
    try:
        check_nesting(text)
        # Nothing else would look at the bytes of a payload that is passed on as it is.
        text.decode()
        parts = _split(text)
        if not isinstance(parts, list):
            return RpcMessage([parts])
        if len(parts) > MOST_PER_BATCH:
            raise TooLarge(f"the batch is too long: the limit is {MOST_PER_BATCH:,} calls")
        if parts:
            return RpcMessage([_call_in(part) for part in parts], is_batch=True)
        fault = Fault(INVALID_REQUEST, "the batch is empty", "invalid_request")
    except TooLarge as refusal:
        fault = Fault(INVALID_REQUEST, str(refusal), refusal.reason)
    except (msgspec.DecodeError, UnicodeError) as error:
        fault = Fault(PARSE_ERROR, f"Parse error: {why_unreadable(text, error)}", "parse_error")
    return RpcMessage([Malformed(None, fault)])


def replies(message: RpcMessage, outcomes: Sequence[object]) -> object | None:
    """Takes a result or a Fault for each of `message.calls`. None means: send nothing."""
    remaining = iter(outcomes)
    answers = []
    for part in message.parts:
        outcome = part.fault if isinstance(part, Malformed) else next(remaining)
        if part.id is not UNSET:
            answers.append(_reply(part.id, outcome))
    if not answers:
        return None
    return answers if message.is_batch else answers[0]


def _reply(call_id: Id, outcome: object) -> object:
    if isinstance(outcome, Fault):
        error = {"code": outcome.code, "message": str(outcome), "data": outcome.data}
        return {"jsonrpc": "2.0", "id": call_id, "error": error}
    return _Success(call_id, outcome)


def _split(text: bytes) -> Call | Malformed | list[Call] | list[Raw]:
    with suppress(msgspec.ValidationError):
        parts: Call | list[Call] = _well_formed.decode(text)
        return parts
    if text.lstrip().startswith(b"["):
        return msgspec.json.decode(text, type=list[Raw])
    return _call_in(msgspec.json.decode(text, type=Raw))


def _call_in(part: Call | Raw) -> Call | Malformed:
    if isinstance(part, Call):
        return part
    try:
        return msgspec.json.decode(part, type=Call)
    except msgspec.ValidationError as error:
        text = f'Invalid request: it needs "jsonrpc": "2.0" and a "method" ({str(error)[:200]})'
    call_id = None
    with suppress(msgspec.ValidationError):
        call_id = msgspec.json.decode(part, type=_Identified).id
    return Malformed(call_id, Fault(INVALID_REQUEST, text, "invalid_request"))
