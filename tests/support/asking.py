"""By runtime: how the model asks a question, or runs a command that needs permission."""

import json

_OPTIONS = [{"label": label, "description": label} for label in ("Red", "Blue")]
_OF_CLAUDE = {"question": "Which?", "header": "Hue", "options": _OPTIONS, "multiSelect": False}
_OF_CODEX = {"title": "Which?", "options": ["Red", "Blue"]}
_TO_HUMAN = {"to": "human", "type": "question", "payload": "Which?"}


def _escalated(command):
    call = {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "why"}
    return f"[[tool:exec_command {json.dumps(call)}]]"


QUESTION = {
    "claude": f"[[tool:AskUserQuestion {json.dumps({'questions': [_OF_CLAUDE]})}]]",
    "codex": f"[[tool:request_user_input_async {json.dumps({'questions': [_OF_CODEX]})}]]",
    # ACP has no questions, so it writes to the operator.
    "opencode": f"[[tool:bantou_agent_send {json.dumps(_TO_HUMAN)}]]",
}
COMMAND = {"claude": "[[bash:{}]]".format, "codex": _escalated, "opencode": "[[bash:{}]]".format}
