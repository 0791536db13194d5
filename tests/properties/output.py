"""One line of each kind that we read from the CLIs, with the fields that we read."""

CALL = {"id": "c", "name": "Bash", "input": {"command": "ls"}}
QUESTIONS = [{"id": "q", "question": "Which?"}]
TOKENS = {"inputTokens": 7, "outputTokens": 3, "cachedInputTokens": 1, "costUSD": 0.25}
STREAMED = {"input_tokens": 7, "output_tokens": 3}
RESULT = {"type": "result", "subtype": "success", "result": "done", "modelUsage": {"m": TOKENS}}

CLAUDE = [
    {"type": "system", "subtype": "init", "session_id": "s", "mcp_servers": [{"status": "failed"}]},
    {"type": "system", "subtype": "api_retry", "error_status": 401, "attempt": 1},
    {"type": "system", "subtype": "permission_denied", "tool_use_id": "c"},
    {"type": "assistant", "message": {"content": [{"type": "text", "text": "番頭😀"}]}},
    {"type": "assistant", "message": {"content": [{"type": "tool_use", **CALL}]}},
    {"type": "user", "message": {"content": [{"type": "tool_result", "content": [{"text": "t"}]}]}},
    {"type": "stream_event", "event": {"type": "message_start", "message": {"usage": STREAMED}}},
    {"type": "stream_event", "event": {"delta": {"stop_reason": "tool_use"}, "usage": STREAMED}},
    {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1}},
    {
        "type": "control_request",
        "request_id": "r",
        "request": {
            "subtype": "can_use_tool",
            "tool_name": "AskUserQuestion",
            "input": {"questions": QUESTIONS},
        },
    },
    {
        "type": "control_response",
        "response": {
            "request_id": "get_usage",
            "response": {"session": {"model_usage": {"m": TOKENS}}},
        },
    },
    {**RESULT, "is_error": True, "api_error_status": 429, "errors": ["no"]},
    {**RESULT, "permission_denials": [{"tool_use_id": "c", "tool_input": {}}]},
]


def note(method, **params):
    return {"method": method, "params": {"threadId": "s", **params}}


COMMAND = {"type": "commandExecution", "id": "c", "command": "/bin/bash -lc 'ls'"}
ERROR = {"message": "no", "codexErrorInfo": {"httpConnectionFailed": {"httpStatusCode": 401}}}
STARTED = note("turn/started", turn={"id": "t"})
COMPLETED = note(
    "turn/completed", turn={"id": "t", "status": "completed", "items": [{"text": "done"}]}
)

CODEX = [
    STARTED,
    note("item/started", item=COMMAND),
    note("item/started", item={"type": "fileChange", "id": "c", "changes": [{"path": "a"}]}),
    note("item/completed", item={**COMMAND, "status": "declined", "aggregatedOutput": "o"}),
    note("item/completed", item={"type": "mcpToolCall", "result": {"content": [{"text": "t"}]}}),
    note("item/completed", item={"type": "agentMessage", "text": "番頭😀"}),
    note("error", willRetry=True, error=ERROR),
    note("thread/tokenUsage/updated", tokenUsage={"total": TOKENS, "last": TOKENS}),
    note("account/rateLimits/updated", rateLimits={"primary": {"usedPercent": 100, "resetsAt": 1}}),
    {"id": 0, **note("item/commandExecution/requestApproval", itemId="c", command="ls")},
    {"id": 1, **note("item/permissions/requestApproval", permissions={"network": True})},
    {"id": 2, **note("item/tool/requestUserInput", questions=QUESTIONS)},
    {"id": "1", "error": {"message": "no"}},
    note("turn/completed", turn={"id": "", "status": "failed", "error": ERROR}),
    COMPLETED,
]


def update(kind, /, **fields):
    return note("session/update", update={"sessionUpdate": kind, **fields})


TOOL = {"toolCallId": "c", "kind": "execute", "title": "ls", "rawInput": {"command": "ls -l"}}
EDIT = {"toolCallId": "e", "kind": "edit", "content": [{"type": "diff", "path": "a"}]}
SAID = update("agent_message_chunk", content={"type": "text", "text": "done"})
ANSWER = {"id": 1, "result": {"stopReason": "end_turn", "usage": TOKENS}}

ACP = [
    SAID,
    update("tool_call", **TOOL, status="in_progress"),
    update("tool_call_update", **EDIT, status="completed", locations=[{"path": "b"}]),
    update("usage_update", used=7, cost={"amount": 0.25, "currency": "USD"}),
    {
        "id": 0,
        **note("session/request_permission", toolCall=TOOL, options=[{"kind": "allow_once"}]),
    },
    {"id": 2, **note("session/request_permission", toolCall=EDIT, options=[])},
    note("_bantou/usage", model="m", tokens={"input": 7, "cache": {"read": 1}}, cost=0.25),
    note("_bantou/retry", message="no", wait=1, at=1),
    # Its log has our own events.
    {"type": "text", "text": "番頭😀"},
    {"id": 1, "error": {"code": -32603, "message": "no", "data": {"details": "at all"}}},
    ANSWER,
]
OVER_ACP = ("acp", "opencode", "gemini")

LINES = {"claude": CLAUDE, "codex": CODEX} | dict.fromkeys(OVER_ACP, ACP)
LAST_LINES = {"claude": [RESULT], "codex": [STARTED, COMPLETED]}
LAST_LINES |= {runtime: [SAID, ANSWER] for runtime in OVER_ACP}
