"""context.*"""

from typing import Annotated

from msgspec import Meta

from bantou_tx.agents.views import token_usage
from bantou_tx.board import context
from bantou_tx.errors import Conflict
from bantou_tx.operations.board_params import Name, Number, Signature
from bantou_tx.operations.declare import ANYONE, Caller, Params, Status, operation
from bantou_tx.operations.paging import Page, Paged
from bantou_tx.store import Transaction


class GetContext(Params):
    key: Annotated[Name, Meta(description="The entry's name.")]


class SetContext(GetContext):
    value: Annotated[str | int | float, Meta(description="Stored as text.")]
    expected_version: Annotated[
        Number | None, Meta(description="Refuse unless the entry has this version; 0 means unset.")
    ] = None
    expected_value: Annotated[
        str | None, Meta(description="Refuse unless the entry has this value.")
    ] = None
    agent: Signature = None


class Stored(Status):
    version: int


class Entries(Paged):
    entries: list[context.Entry]


@operation("context.get", callers=ANYONE, reads=True)
def get_context(tx: Transaction, caller: Caller, params: GetContext) -> context.Entry | None:
    """Read a shared value. The result is null if the key is unset."""
    return _entry(tx, params.key)


@operation("context.set", callers=ANYONE)
def set_context(tx: Transaction, caller: Caller, params: SetContext) -> Stored:
    """Store a value that every agent can read."""
    if params.expected_version is not None or params.expected_value is not None:
        _compare(_entry(tx, params.key), params)
    by = caller.signed(params.agent or "unknown")
    return Stored(status="ok", version=context.put(tx, params.key, str(params.value), by))


@operation("context.list", callers=ANYONE, reads=True)
def list_context(tx: Transaction, caller: Caller, params: Page) -> Entries:
    """List the shared values, in the order that their keys were first set."""
    entries, cursor = params.cut(context.page(tx, params.after, params.count))
    return Entries(entries=[token_usage.completed(tx, e) for e in entries], next_cursor=cursor)


def _entry(tx: Transaction, key: str) -> context.Entry | None:
    entry = context.get(tx, key)
    return token_usage.completed(tx, entry) if entry else None


def _compare(entry: context.Entry | None, params: SetContext) -> None:
    version, value = (entry.version, entry.value) if entry else (0, None)
    if params.expected_version not in (None, version) or params.expected_value not in (None, value):
        now = f'at version {version}, set by "{entry.updated_by}"' if entry else "unset"
        raise Conflict(f'Context "{params.key}" is not as expected: it is {now}. Read it again')
