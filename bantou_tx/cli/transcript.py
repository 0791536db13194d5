"""A turn's events, as a person would read them."""

from collections.abc import Mapping
from typing import Any

from bantou_tx.cli.output import as_json, gist, indented

SUBJECTS = ("command", "file_path", "url", "pattern", "query", "description")


def call(tool: str, arguments: Mapping[str, Any]) -> str:
    subject = next((arguments[key] for key in SUBJECTS if key in arguments), None)
    return f"{tool}: {gist(subject if isinstance(subject, str) else as_json(arguments), 200)}"


def describe(event: Mapping[str, Any]) -> str | None:
    """None for an event that would tell a reader nothing."""
    match event["type"]:
        case "text":
            return f"  {indented(event['text'])}"
        case "tool_call":
            return f"  > {call(event['tool'], event['input'])}"
        case "tool_result" if event["text"].strip():
            return f"    {'failed: ' if event['isError'] else ''}{gist(event['text'], 200)}"
        case "permission_request":
            return f"  ? {call(event['tool'], event['input'])}"
        case "notice":
            return f"  ! {gist(event['text'], 300)}"
    return None
