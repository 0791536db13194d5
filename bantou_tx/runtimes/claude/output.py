"""What claude's lines mean."""

from collections.abc import Iterator

from bantou_tx.runtimes import faults
from bantou_tx.runtimes.events import (
    COMPACTED,
    Ending,
    Event,
    Finished,
    Notice,
    PermissionRequest,
    Started,
    Text,
    ToolCall,
    ToolResult,
    server_failure,
)
from bantou_tx.runtimes.wire import Json, joined

_LOST = ("No conversation found with session ID", "Error: --resume requires a valid session")
# By the result's `api_error`, the assistant line's `error`, or the result's `terminal_reason`.
_ENDINGS: dict[str, Ending] = {
    "limit": "usage_limit",
    "usage_limit_reached": "usage_limit",
    "billing_error": "usage_limit",
    "five_hour_line_reached": "usage_limit",
    "authentication_failed": "logged_out",
    "cloud_credential_error": "account_refused",
    "oauth_org_not_allowed": "account_refused",
    "org_disabled_credential": "account_refused",
    "account_on_hold": "account_refused",
    "verification_required": "account_refused",
    "request_forbidden": "account_refused",
    "rate_limit": "overloaded",
    "overloaded": "overloaded",
    "server_error": "overloaded",
    "model_not_found": "unusable",
    "prompt_too_long": "rejected",
    "blocking_limit": "rejected",
    "rapid_refill_breaker": "rejected",
    "image_error": "rejected",
    "tool_history_mismatch": "rejected",
    "max_output_tokens": "rejected",
    "conversation_ended": "rejected",
    # The model has finished, and calls were denied. Another try would repeat the rest of its work.
    "completed": "exhausted",
    "max_turns": "exhausted",
    "budget_exhausted": "exhausted",
    "structured_output_retry_exhausted": "exhausted",
}
_OF_THE_ACCOUNT = ("org_", "gateway_", "consumer_terms_")
_OF_THE_SESSION = ("resume_", "session_held_", "worktree_resume_")


def translate(message: Json) -> Iterator[Event]:
    match message["type"].text:
        case "system":
            yield from _system(message)
        case "assistant" | "user":
            yield from _blocks(message)
        case "control_request" if message["request"]["subtype"].text == "can_use_tool":
            request = message["request"]
            tool = request["tool_name"].text
            yield PermissionRequest(message["request_id"].text, tool, request["input"].fields)
        case "result":
            yield finished(message)


def finished(result: Json, api_error: str = "") -> Finished:
    """`api_error` is the `error` of the assistant line before it."""
    denied = tuple(
        ToolCall(call["tool_use_id"].text, call["tool_name"].text, call["tool_input"].fields)
        for call in result["permission_denials"].items
    )
    text, reason = result["result"].text, result["terminal_reason"].text
    lines = (error.text for error in result["errors"].items)
    errors = "\n".join(line for line in lines if not line.startswith("[ede_diagnostic]"))
    if reason.startswith("aborted"):
        return Finished("interrupted", error=errors, denied=denied)
    # An API error has the subtype `success` too.
    if not result["is_error"] and result["subtype"].text == "success":
        return Finished("completed", text, denied=denied)
    error = errors or text or reason or result["subtype"].text
    return Finished(
        _failure(result, api_error, error), text if errors else "", error, denied=denied
    )


def _failure(result: Json, api_error: str, error: str) -> Ending:
    at_start = result["startup_failure_reason"].text
    if at_start.startswith(_OF_THE_SESSION) or error.startswith(_LOST):
        return "session_lost"
    if at_start:
        return "account_refused" if at_start.startswith(_OF_THE_ACCOUNT) else "unusable"
    reason = result["terminal_reason"].text
    # An older claude calls an API's error `completed` too.
    is_plain = reason != "completed" or result["permission_denials"]
    names = (result["api_error"].text, api_error, reason if is_plain else "")
    if named := next(filter(None, map(_ENDINGS.get, names)), None):
        return named
    if result["stop_reason"].text == "refusal":
        return "rejected"
    return faults.ending_of(result["api_error_status"].count, error)


def _system(message: Json) -> Iterator[Event]:
    match message["subtype"].text:
        case "init":
            yield Started(message["session_id"].text, message["model"].text)
            for server in message["mcp_servers"].items:
                if server["status"].text == "failed":
                    yield server_failure(server["name"].text)
        case "api_retry":
            cause = message["error_status"].count or "no answer"
            yield Notice(f"The model's API failed ({cause}); retry {message['attempt'].count}.")
        case "compact_boundary":
            yield COMPACTED
        case "informational" | "model_fallback" if message["content"].text:
            yield Notice(message["content"].text)


def _blocks(message: Json) -> Iterator[Event]:
    is_speech = message["type"].text == "assistant" and not message["is_api_error_message"]
    for block in message["message"]["content"].items:
        match block["type"].text:
            case "text" if is_speech and block["text"].text:
                yield Text(block["text"].text)
            case "tool_use":
                yield ToolCall(block["id"].text, block["name"].text, block["input"].fields)
            case "tool_result":
                text = joined(block["content"])
                yield ToolResult(block["tool_use_id"].text, text, bool(block["is_error"]))
