"""What codex's lines mean."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from bantou_tx.runtimes import faults
from bantou_tx.runtimes.events import (
    COMPACTED,
    QUESTION,
    Ending,
    Event,
    Finished,
    Notice,
    PermissionRequest,
    Text,
    ToolCall,
    ToolResult,
    ToOperator,
)
from bantou_tx.runtimes.wire import Json, decode, joined

COMMAND_REQUEST = "item/commandExecution/requestApproval"
EDIT_REQUEST = "item/fileChange/requestApproval"
GRANT_REQUEST = "item/permissions/requestApproval"
QUESTION_REQUEST = "item/tool/requestUserInput"
MCP_REQUEST = "mcpServer/elicitation/request"

_ENDINGS: dict[str, Ending] = {
    "usageLimitExceeded": "usage_limit",
    "apiKeySpendLimitExceeded": "usage_limit",
    "projectSpendLimitExceeded": "usage_limit",
    "organizationSpendLimitExceeded": "usage_limit",
    "unauthorized": "logged_out",
    "rateLimitExceeded": "overloaded",
    "serverOverloaded": "overloaded",
    "flexUnavailable": "overloaded",
    "internalServerError": "overloaded",
    "policyCapacityUnavailable": "overloaded",
    "modelNotFound": "unusable",
    "sandboxError": "unusable",
    "contextWindowExceeded": "rejected",
    "sessionBudgetExceeded": "rejected",
    "cyberPolicy": "rejected",
    "bioPolicy": "rejected",
    "misalignmentPolicyViolation": "rejected",
    "inferenceHookDenied": "rejected",
    "tooManyDenials": "exhausted",
}
# The sandbox reports nothing itself: a command that it stops fails with one of these.
_SANDBOX_ERRORS = re.compile("Read-only file system|Operation not permitted")


def translate(message: Json) -> Iterator[Event]:
    params = message["params"]
    item = params["item"]
    match message["method"].text:
        case "item/started" if call := _call(item):
            yield ToolCall(item["id"].text, *call)
        case "item/completed" if _call(item):
            failed = item["status"].text in ("failed", "declined")
            yield ToolResult(item["id"].text, _output(item), failed)
        case "item/completed" if item["delivery"].text == "async":
            yield ToOperator(item["text"].text, is_question=bool(item["questions"]))
        case "item/completed" if item["type"].text == "agentMessage":
            yield Text(item["text"].text)
        case "item/completed" if item["type"].text == "contextCompaction":
            yield COMPACTED
        case "error" if params["willRetry"]:
            yield Notice(params["error"]["message"].text)
        case "warning":
            yield Notice(params["message"].text)
        case "turn/completed":
            yield _finished(params["turn"])
        case method if request := _request(method, params):
            yield PermissionRequest(str(message["id"].raw), *request)


def was_denied(item: Json) -> bool:
    status = item["status"].text
    return status == "declined" or (
        status == "failed" and bool(_SANDBOX_ERRORS.search(item["aggregatedOutput"].text))
    )


def refusal(error: str) -> Finished:
    """Of a prompt that codex would not even start on."""
    return Finished("exhausted" if "exceeds the maximum length" in error else "failed", error=error)


def http_status(error: Json) -> int:
    causes = error["codexErrorInfo"]
    return max((causes[cause]["httpStatusCode"].count for cause in causes.fields), default=0)


def _finished(turn: Json) -> Finished:
    status, error = turn["status"].text, turn["error"]
    if status == "completed":
        texts = [item["text"].text for item in turn["items"].items if item["text"]]
        return Finished("completed", texts[-1] if texts else "")
    if status == "interrupted":
        return Finished("interrupted")
    cause, said, code = error["codexErrorInfo"], error["message"].text, http_status(error)
    if cause.fields and not code:
        return Finished("overloaded", error=said)
    ending = _ENDINGS.get(cause.text) or faults.ending_of(code, said)
    # After a 400, what it says is the whole body of the response.
    return Finished(ending, error=decode(said.encode())["error"]["message"].text or said)


def _call(item: Json) -> tuple[str, dict[str, Any]] | None:
    match item["type"].text:
        case "commandExecution":
            return "Bash", {"command": _script(item["command"].text)}
        case "fileChange":
            return "Edit", {"changes": item["changes"].raw}
        case "mcpToolCall":
            return f"mcp__{item['server'].text}__{item['tool'].text}", item["arguments"].fields
        case "webSearch":
            return "WebSearch", {"query": item["query"].text}
        case "collabAgentToolCall":
            return "Task", {"action": item["tool"].text, "prompt": item["prompt"].text}
    return None


def _request(method: str, params: Json) -> tuple[str, dict[str, Any]] | None:
    reason = {"description": params["reason"].text} if params["reason"] else {}
    requests: dict[str, tuple[str, dict[str, Any]]] = {
        COMMAND_REQUEST: ("Bash", {"command": _script(params["command"].text), **reason}),
        EDIT_REQUEST: ("Edit", reason),
        GRANT_REQUEST: ("Permissions", params["permissions"].fields | reason),
        QUESTION_REQUEST: (QUESTION, {"questions": params["questions"].raw}),
        MCP_REQUEST: (f"mcp__{params['serverName'].text}", {"message": params["message"].text}),
    }
    return requests.get(method)


def _output(item: Json) -> str:
    return (
        item["aggregatedOutput"].text
        or joined(item["result"]["content"])
        or item["error"]["message"].text
    )


def _script(command: str) -> str:
    """What the model wrote, without the `/bin/bash -c` around it."""
    shell = re.match(r"(?:/usr|/opt/homebrew|/usr/local)?/bin/(?:ba|z)?sh -l?c ", command)
    try:
        words = shlex.split(command[shell.end() :]) if shell else []
    except ValueError:
        return command
    return words[0] if len(words) == 1 else command
