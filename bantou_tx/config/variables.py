"""The environment variables of wanman and the messenger, applied to a checked document."""

import base64
import os
import pwd
import shlex
from typing import Any, get_origin

import msgspec

from bantou_tx.config import of_runtimes, schema, shape, spelling
from bantou_tx.config.places import Document, Environ

KEYS = {
    "WANMAN_PORT": "rpc.port",
    "WANMAN_DB": "dbPath",
    "WANMAN_WORKSPACE": "workspaceRoot",
    "WANMAN_GIT_ROOT": "gitRoot",
    "WANMAN_HEADLESS": "headless",
    "WANMAN_SKILLS": "roleGuides",
    "WANMAN_SHARED_SKILLS": "skills",
    "WANMAN_SKILL_SNAPSHOTS_DIR": "skillSnapshots",
    "WANMAN_TIME_BUDGET_MS": "session.timeoutMs",
    "WANMAN_TOKEN_BUDGET": "budget.perDay.tokens",
    "WANMAN_AGENT_TOKEN_BUDGET": "budget.perAgentPerDay.tokens",
    **of_runtimes.OVERRIDES,
    "WANMAN_LOG_LEVEL": "log.level",
}
"""Each of these variables outranks that key."""

UNUSED = ("WANMAN_SYNC_URL", "WANMAN_SYNC_SECRET", "WANMAN_STORY_ID", "CLAUDE_CREDENTIALS")


def apply(document: Document, environ: Environ) -> list[str]:
    """Returns warnings. Raises ValueError, naming the variable, for a bad value."""
    _refuse_other_user(environ)
    for name, key in KEYS.items():
        # To wanman, a budget of 0 is no budget.
        if (text := environ.get(name)) and not (text == "0" and "BUDGET" in name):
            _override(document, key, _value(name, text, key))
    _force_models(document.get("agents", ()), environ)
    _supply_defaults(document, environ)
    return [
        f"{name} is for wanman's hosted service and has no effect here"
        for name in UNUSED
        if environ.get(name)
    ]


def _refuse_other_user(environ: Environ) -> None:
    if not (user := environ.get("WANMAN_AGENT_USER")):
        return
    try:
        is_that_user = pwd.getpwnam(user).pw_uid == os.geteuid()
    except KeyError:
        is_that_user = False
    if not is_that_user:
        raise ValueError(
            "WANMAN_AGENT_USER is set, but agents always run as the daemon's own user;"
            f" run the daemon as {shape.quoted(user)}"
        )


def _value(name: str, text: str, key: str) -> object:
    annotation: Any = schema.Config
    for part in key.split("."):
        fields = msgspec.structs.fields(shape.bare(annotation))
        annotation = next(field.type for field in fields if field.encode_name == part)
    is_command = get_origin(shape.bare(annotation)) is tuple
    try:
        value = spelling.respelled(shlex.split(text) if is_command else text, annotation, {})
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    shape.check(value, annotation, name)
    return value


def _override(document: Document, key: str, value: object) -> None:
    *sections, last = key.split(".")
    section = document
    for name in sections:
        if section.get(name) == "none":
            del section[name]
        section = section.setdefault(name, {})
    section[last] = value
    if sections == ["session"]:
        for agent in document.get("agents", ()):
            agent[last] = value


def _force_models(agents: list[Document], environ: Environ) -> None:
    if runtime := environ.get("WANMAN_RUNTIME"):
        runtime = spelling.respelled(runtime, of_runtimes.RuntimeName, {})
        shape.check(runtime, of_runtimes.RuntimeName, "WANMAN_RUNTIME")
    for agent in agents:
        agent["runtime"] = runtime or agent.get("runtime", of_runtimes.DEFAULT_RUNTIME)
        variable = of_runtimes.DECLARED[agent["runtime"]].model_variable
        agent["model"] = spelling.model(
            environ.get(variable) or environ.get("WANMAN_MODEL") or agent["model"]
        )
        if (fallback := agent.get("fallback") or {}).get("model"):
            fallback["model"] = spelling.model(fallback["model"])


def _supply_defaults(document: Document, environ: Environ) -> None:
    if not document.get("goal"):
        document["goal"] = environ.get("WANMAN_GOAL") or _encoded_goal(environ)
        shape.check(document["goal"], str, "WANMAN_GOAL")
    if environ.get("WANMAN_OUTPUT_LANG"):
        document["goalLanguage"] = True
    name = "AGENT_MESSENGER_DISCOVERY_PORT"
    if text := environ.get(name):
        port = _value(name, text, "broker.discoveryPort")
        document.setdefault("broker", {}).setdefault("discoveryPort", port)


def _encoded_goal(environ: Environ) -> str:
    encoded = "".join(environ.get("WANMAN_GOAL_B64", "").split()).rstrip("=")
    try:
        padded = encoded + "=" * (-len(encoded) % 4)
        return base64.b64decode(padded, altchars="-_", validate=True).decode()
    except ValueError:
        raise ValueError("WANMAN_GOAL_B64 must be UTF-8 text in base64") from None
