"""Operations as JSON-RPC 2.0 methods. It knows no HTTP, so any transport can use it."""

from collections.abc import Sequence
from itertools import islice

from msgspec import json

from bantou_tx import errors
from bantou_tx.operations.declare import Caller
from bantou_tx.operations.dispatch import Dispatcher, UnknownOperation
from bantou_tx.web import jsonrpc

CODES: dict[type, int] = {
    # wanman's clients know a missing record by the code of an internal error.
    errors.Refusal: jsonrpc.INTERNAL_ERROR,
    UnknownOperation: jsonrpc.METHOD_NOT_FOUND,
    errors.Invalid: jsonrpc.INVALID_PARAMS,
    errors.Conflict: jsonrpc.INVALID_PARAMS,
    errors.UnknownAgent: -32000,
    errors.NotRunning: -32001,
    errors.Forbidden: -32003,
    errors.OverLimit: -32004,
    errors.StoreUnavailable: -32005,
}


async def answer(dispatcher: Dispatcher, caller: Caller, text: bytes) -> bytes | None:
    """The reply to one call or one batch. Notifications have none."""
    (reply,) = await answer_each(dispatcher, caller, [jsonrpc.parse(text)])
    return reply


async def answer_each(
    dispatcher: Dispatcher, caller: Caller, messages: Sequence[jsonrpc.RpcMessage]
) -> list[bytes | None]:
    """Runs all their calls as one batch."""
    calls = [message.calls for message in messages]
    done = await dispatcher.batch(caller, [(c.method, c.params) for each in calls for c in each])
    outcomes = (fault_of(each) if isinstance(each, errors.Refusal) else each for each in done)
    replies = (
        jsonrpc.replies(message, list(islice(outcomes, len(each))))
        for message, each in zip(messages, calls, strict=True)
    )
    return [None if reply is None else json.encode(reply) for reply in replies]


def fault_of(refusal: errors.Refusal) -> jsonrpc.Fault:
    code = next(CODES[kind] for kind in type(refusal).__mro__ if kind in CODES)
    return jsonrpc.Fault(code, str(refusal), refusal.reason)
