"""How an operation is declared. JSON-RPC, the WebSocket, MCP and the docs all read these."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Annotated, Any, Literal, get_type_hints

from msgspec import Meta, Struct

Callers = Literal["anyone", "operator"]
ANYONE: Callers = "anyone"
OPERATOR: Callers = "operator"

Text = Annotated[str, Meta(min_length=1)]


class Caller(Struct, frozen=True):
    agent: str | None = None
    """The name that an agent's credential fixes. The operator has none."""

    def signed(self, claimed: str) -> str:
        """The name to record: only the operator may choose one."""
        return self.agent or claimed


class Params(Struct, rename="camel", kw_only=True):
    """Unknown parameters are ignored, as wanman's clients expect."""


class Result(Struct, rename="camel", kw_only=True, omit_defaults=True):
    """A field that has its default is left out."""


class Status(Result):
    status: str


OK = Status(status="ok")


@dataclass(frozen=True)
class Operation:
    name: str
    help: str
    params: type[Params]
    callers: Callers
    reads: bool
    """It changes nothing, so it need not wait for the writer."""
    tool: bool
    """Agents are offered it as an MCP tool."""
    handler: Callable[..., Any]
    """`(tx, caller, params)`, or `async (part, …, caller, params)` if it needs more."""
    needs: tuple[type, ...]
    """The types of those parts."""
    is_rule: bool
    """The handler is a plain function of a transaction."""
    first: Callable[..., Awaitable[None]] | None
    """For a rule that depends on git: `async (part, …, caller, params)`, which may refuse."""
    first_needs: tuple[type, ...]


def operation(
    name: str,
    *,
    callers: Callers,
    reads: bool = False,
    tool: bool = True,
    first: Callable[..., Awaitable[None]] | None = None,
) -> Callable[[Callable[..., Any]], Operation]:
    def declare(handler: Callable[..., Any]) -> Operation:
        return Operation(
            name=name,
            help=inspect.getdoc(handler) or "",
            params=get_type_hints(handler)["params"],
            callers=callers,
            reads=reads,
            tool=tool and callers == ANYONE,
            handler=handler,
            needs=_parts_of(handler),
            is_rule=not inspect.iscoroutinefunction(handler),
            first=first,
            first_needs=_parts_of(first) if first else (),
        )

    return declare


def _parts_of(function: Callable[..., Any]) -> tuple[type, ...]:
    types, names = get_type_hints(function), list(inspect.signature(function).parameters)[:-2]
    return tuple(types[name] for name in names if name != "tx")


def declared_in(*modules: ModuleType) -> dict[str, Operation]:
    values = (value for module in modules for value in vars(module).values())
    return {value.name: value for value in values if isinstance(value, Operation)}
