"""Operations as JSON-RPC 2.0 methods. It knows no HTTP, so any transport can use it."""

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
    message = jsonrpc.parse(text)
    outcomes = await dispatcher.batch(caller, [(c.method, c.params) for c in message.calls])
    replies = jsonrpc.replies(
        message, [fault_of(each) if isinstance(each, errors.Refusal) else each for each in outcomes]
    )
    return None if replies is None else json.encode(replies)


def fault_of(refusal: errors.Refusal) -> jsonrpc.Fault:
    code = next(CODES[kind] for kind in type(refusal).__mro__ if kind in CODES)
    return jsonrpc.Fault(code, str(refusal), refusal.reason)
