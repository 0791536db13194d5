"""From a file and the environment to a checked `Config`."""

import os
from collections.abc import Callable
from pathlib import Path

import msgspec

from bantou_tx.config import (
    constraints,
    kinds,
    of_runtimes,
    places,
    projects,
    schema,
    shape,
    spelling,
    variables,
    virtualenv,
)
from bantou_tx.config.places import BadConfig, Document, Environ
from bantou_tx.text import phrases
from bantou_tx.text.escaping import one_line

PATH_KEYS = ("gitRoot", "workspaceRoot", "dbPath", "roleGuides", "skills", "skillSnapshots")


class Loaded(msgspec.Struct, frozen=True):
    config: schema.Config
    path: Path | None
    """None when the daemon runs on defaults."""
    warnings: list[str]
    is_team: bool
    project: Path | None = None
    """The directory for which the workspace was chosen. None if the config names it."""


def load(path: Path | None, environ: Environ) -> Loaded:
    """`None` means the default path, or defaults if nothing is there. Raises StartupError."""
    path = _file_to_read(path, environ)
    if path is None:
        return from_document({"workspace": str(places.data_directory(environ))}, None, environ)
    return from_document(places.read_document(path, environ), path, environ)


def from_document(document: Document, path: Path | None, environ: Environ) -> Loaded:
    """As if `document` had been read from `path`."""
    project = path.parent.resolve() if path and "workspace" not in document else None
    warnings = _prepare_file(document, path, environ) if path else []
    if project:
        _adopt_agent_directories(document, project)
    try:
        warnings += variables.apply(document, environ)
    except ValueError as error:
        raise BadConfig("environment", error) from None
    if document.get("broker", {}).get("mesh") == "on":
        document["broker"].setdefault("bind", "0.0.0.0")
    if document.get("forge"):
        document.setdefault("landing", {}).setdefault("branch", schema.FORGE_BRANCH)
    _inherit_session(document)
    _inherit_from_the_top(document)
    _anchor_paths(document, environ)
    warnings += [
        one_line(f"{key} names {document[key]}, which is not a directory")
        for key in ("gitRoot", "roleGuides", "skills")
        if document.get(key) and not os.path.isdir(document[key])
    ]
    config = msgspec.convert(document, schema.Config)
    try:
        constraints.check(config, places.home(environ))
    except ValueError as error:
        raise BadConfig(path or "defaults", error) from None
    return Loaded(
        virtualenv.applied(config, environ), path, warnings, "agents" in document, project
    )


def _file_to_read(path: Path | None, environ: Environ) -> Path | None:
    if path is None:
        path = places.default_config_path(environ)
        if not environ.get("WANMAN_CONFIG") and not os.path.lexists(path):
            return None
    return places.expand_home(str(path), environ).absolute()


def _prepare_file(document: Document, path: Path, environ: Environ) -> list[str]:
    try:
        warnings = _check(document, environ)
    except ValueError as error:
        raise BadConfig(path, error) from None
    document["workspace"] = str(projects.workspace_of(path, document, environ))
    if "agents" in document:
        _adopt_project_directories(document, path.parent)
    return [one_line(f"{path}: {warning}") for warning in warnings]


def _check(document: Document, environ: Environ) -> list[str]:
    """Also takes out the keys that only the originals have."""
    if isinstance(session := document.get("session"), dict) and "command" in session:
        raise ValueError(phrases.SESSION_COMMAND_RETIRED)
    document |= spelling.respelled(document, schema.Config, environ)
    port = spelling.respelled(document.pop("port", None), kinds.Port, environ)
    warnings = _choose_brain(document, environ) + shape.check(document, schema.Config)
    if port is not None:
        _take_port(document, port)
    return warnings


def _choose_brain(document: Document, environ: Environ) -> list[str]:
    """A key that an unset `${NAME}` has left empty counts as absent."""
    if environ.get("WANMAN_NO_BRAIN") == "1":
        document.pop("brain", None)
    if not isinstance(brain := document.get("brain"), dict):
        return []
    document["brain"] = {key: value for key, value in brain.items() if value != ""}
    if document["brain"].keys() & {"url", "token"}:
        return []
    del document["brain"]
    return ["brain has neither a url nor a token, so nothing is mirrored"]


def _take_port(document: Document, port: object) -> None:
    shape.check(port, kinds.Port, "port")
    rpc = document.setdefault("rpc", {})
    if rpc.get("port") not in (None, port):
        raise ValueError("port and rpc.port are the same setting; remove one")
    rpc["port"] = port


def _adopt_project_directories(document: Document, project: Path) -> None:
    """A wanman project keeps its guides and skills beside its `agents.json`."""
    for key, name in ("roleGuides", "agents"), ("skills", "skills"):
        if os.path.isdir(project / name):
            document.setdefault(key, str(project / name))


def _adopt_agent_directories(document: Document, project: Path) -> None:
    """Guides that were put in `.wanman/agents/` are read and edited there."""
    is_starter = any("starterGuide" in agent for agent in document["agents"])
    if is_starter and projects.was_taken_over_by_wanman(project):
        return
    if not document.get("workspaceRoot") and (agents := projects.own_agents(project)):
        document["workspaceRoot"] = str(agents)


def _inherit_session(document: Document) -> None:
    session = document.get("session", {})
    keys = session.keys() & schema.Settings.__struct_encode_fields__
    for agent in document.get("agents", ()):
        agent["env"] = session.get("env", {}) | agent.get("env", {})
        for key in keys:
            agent.setdefault(key, session[key])


def _inherit_from_the_top(document: Document) -> None:
    top = document.get("sandbox", {})
    for agent in document.get("agents", ()):
        own = agent.get("sandbox", {})
        added = {key: [*top.get(key, ()), *own.get(key, ())] for key in ("read", "write", "ports")}
        agent["sandbox"] = top | own | added
        agent["mcpServers"] = document.get("mcpServers", {}) | agent.get("mcpServers", {})


def _anchor_paths(document: Document, environ: Environ) -> None:
    """Children run in other directories, where a relative path would mean something else."""

    def anchored(path: str) -> str:
        return os.path.abspath(places.expand_home(path, environ))

    if document.get("dbPath") == ":memory:":
        del document["dbPath"]
    for key in PATH_KEYS:
        if document.get(key):
            document[key] = anchored(document[key])
    if (worktree := document.get("worktree", {})).get("virtualenv"):
        worktree["virtualenv"] = anchored(worktree["virtualenv"])
    listeners = [document.get(section, {}) for section in ("broker", "mcp", "rpc")]
    for files in (*listeners, *(listener.get("tls") or {} for listener in listeners)):
        files |= {key: anchored(files[key]) for key in ("ca", "cert", "key") if files.get(key)}
    for section in (document, *document.get("agents", ())):
        _anchor_sandbox(section, anchored)
    for settings in (document.get("session", {}), *document.get("agents", ())):
        for key in settings.keys() & of_runtimes.DECLARED:
            match settings[key]:
                case str(program) if "/" in program:
                    settings[key] = anchored(program)
                case [program, *arguments] if "/" in program:
                    settings[key] = [anchored(program), *arguments]


def _anchor_sandbox(section: Document, anchored: Callable[[str], str]) -> None:
    sandbox = section.get("sandbox", {})
    sandbox |= {key: [*map(anchored, sandbox.get(key, ()))] for key in ("read", "write")}
    for server in section.get("mcpServers", {}).values():
        if server.get("command", "").startswith("~/"):
            server["command"] = anchored(server["command"])
