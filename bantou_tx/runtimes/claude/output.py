"""What claude's lines mean."""

from collections.abc import Iterator

from bantou_tx.runtimes.events import (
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
    status = result["api_error_status"].count
    if result["startup_failure_reason"].text.startswith("resume_") or error.startswith(_LOST):
        return "session_lost"
    if result["startup_failure_reason"]:
        return "exited"
    if result["api_error"].text == "usage_limit_reached" or api_error in ("limit", "billing_error"):
        return "usage_limit"
    if status == 401 or api_error == "authentication_failed":
        return "logged_out"
    if status == 429 or status >= 500 or api_error in ("rate_limit", "server_error"):
        return "overloaded"
    return "failed"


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
            yield Notice("The conversation was compacted.")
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
