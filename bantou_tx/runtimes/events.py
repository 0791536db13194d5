"""What a turn does, in the same words for every CLI."""

from typing import Any, Literal

from msgspec import Struct, structs

QUESTION = "AskUserQuestion"
"""The tool of a permission request that is really a question, whichever CLI asks."""
CHARACTERS_PER_TOKEN = 4
"""For a guess at a request that was never reported."""

Ending = Literal[
    "completed",
    "interrupted",
    # The CLI gave a result that says it failed, for none of the reasons below.
    "failed",
    # The prompt ran into a limit of its own, such as `--max-turns`.
    "exhausted",
    # The model will not take this conversation: it is too long, damaged or declined.
    "rejected",
    "usage_limit",
    "logged_out",
    # The login is known, and may not be used: its organization is disabled, say.
    "account_refused",
    "overloaded",
    # No prompt can run as the CLI is installed or set up: it is too old, or lacks the model.
    "unusable",
    # The session cannot be resumed, and the prompt never reached the model.
    "session_lost",
    # The executable could not be run.
    "cannot_start",
    # The process ended by itself before it began the turn: a bad flag, say.
    "exited",
    # The process died after it began the turn, with no result.
    "crashed",
]


class _Event(Struct, frozen=True, rename="camel", tag_field="type"):
    pass


class Started(_Event, frozen=True, tag="started"):
    session_id: str
    model: str


class Text(_Event, frozen=True, tag="text"):
    text: str


class ToOperator(Text, frozen=True):
    """The model says it to its user in mid-turn, and does not wait for an answer."""

    is_question: bool = False


class ToolCall(_Event, frozen=True, tag="tool_call"):
    """A shell command is `tool="Bash"` with `input["command"]`, on every runtime."""

    id: str
    tool: str
    input: dict[str, Any]


class ToolResult(_Event, frozen=True, tag="tool_result"):
    id: str
    text: str
    is_error: bool


class PermissionRequest(_Event, frozen=True, tag="permission_request"):
    """The turn waits until `Session.answer` is called with this id, or until it ends."""

    id: str
    tool: str
    input: dict[str, Any]


class Withdrawn(Struct, frozen=True):
    """The CLI no longer waits for the answer to a request. It is no part of a transcript."""

    request: str


class Notice(_Event, frozen=True, tag="notice"):
    """Something that a person would want to see, such as a retry of the model's API."""

    text: str


COMPACTED = Notice("The conversation was compacted.")


class Trouble(Notice, frozen=True):
    """One that the operator must hear of."""


def server_failure(name: str, why: str = "") -> Trouble:
    advice = "Check its entry in mcpServers. In the sandbox, its files may need sandbox.read."
    return Trouble(
        f"The MCP server {name} could not be reached{why and f' ({why[:300]})'}. {advice}"
    )


class Spend(Struct, frozen=True, rename="camel"):
    model: str
    input_tokens: int
    """Those that were not read from or written to a cache."""
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    usd: float | None = None
    """None where the CLI gives no price."""


def summed(spends: tuple[Spend, ...]) -> tuple[Spend, ...]:
    """One for each model."""
    by_model: dict[str, Spend] = {}
    for new in spends:
        old = by_model.get(new.model, Spend(new.model, 0, 0))
        tokens = zip(structs.astuple(old)[1:-1], structs.astuple(new)[1:-1], strict=True)
        fresh, made, read, written = map(sum, tokens)
        usd = None if old.usd is new.usd is None else (old.usd or 0) + (new.usd or 0)
        by_model[new.model] = Spend(new.model, fresh, made, read, written, usd)
    return tuple(by_model.values())


class Usage(_Event, frozen=True, tag="usage"):
    """All that this turn has spent so far, per model. Each replaces the one before."""

    spends: tuple[Spend, ...]


class Finished(_Event, frozen=True, tag="finished"):
    ending: Ending
    text: str = ""
    error: str = ""
    """The CLI's own words: the result's error, or its trimmed stderr."""
    exit_code: int | None = None
    """For `exited` and `crashed`; minus the signal's number if a signal ended it."""
    resets_at: int | None = None
    """For `usage_limit`, if the CLI says."""
    denied: tuple[ToolCall, ...] = ()


Event = Started | Text | ToolCall | ToolResult | PermissionRequest | Notice | Usage | Finished
