"""Finds the daemon that a caller means, when no URL is given."""

import fcntl
import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from bantou_tx.client.address import Address
from bantou_tx.client.errors import ClientError, NoDaemon, Suspended
from bantou_tx.config import places, projects
from bantou_tx.errors import StartupError

TEAM_CONFIG = "agents.json"
LAST_RESORT = "http://127.0.0.1:3120"


def nearest_project() -> Path | None:
    """This directory if it has an `agents.json`, or else the nearest that has a workspace."""
    try:
        here = Path.cwd()
    except FileNotFoundError:
        return None
    upwards = (here, *here.parents)
    # A worktree lies inside its team's workspace, and may have a copy of the config.
    if project := next(filter(None, map(projects.project_of, upwards)), None):
        return project
    if places.TEAM_WORKSPACE not in here.parts and _is_ours(here / TEAM_CONFIG):
        return here
    return next(filter(_is_project, upwards), None)


def project_config() -> Path | None:
    """What a bare `bantou` runs here in place of the default config."""
    project = None if os.environ.get("WANMAN_CONFIG") else nearest_project()
    return project / TEAM_CONFIG if project and _is_ours(project / TEAM_CONFIG) else None


def choose_workspace(config: str | os.PathLike[str] | None) -> Path | None:
    """None means: try the default port. A team whose daemon is down is never sent to another."""
    try:
        if config:
            return _workspace_of(places.expand_home(os.fspath(config), os.environ))
        return _project_workspace() or _default_workspace()
    except StartupError as error:
        raise ClientError(str(error)) from None


def mission_instead_of(workspace: Path | None) -> Path | None:
    """For a workspace with no daemon: that of the last mission here, if it was used later."""

    def used_at(each: Path | None) -> float:
        files = each.glob(f"{places.STORE_FILE}*") if each else ()
        return max((file.stat().st_mtime for file in files), default=0)

    with suppress(OSError):
        mission = projects.last_mission(Path.cwd(), nearest_project(), os.environ)
        if used_at(mission) and used_at(mission) >= used_at(workspace):
            return mission
    return None


def address_in(workspace: Path) -> Address:
    """Raises NoDaemon unless the daemon that wrote its addresses there is alive."""
    try:
        recorded = json.loads((workspace / places.ADDRESSES_FILE).read_bytes())
        os.kill(recorded["pid"], 0)
        if _is_locked(workspace):
            return Address(recorded["rpc"], (workspace / places.TOKEN_FILE).read_text().strip())
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise NoDaemon(f"no daemon is running in {workspace}")


def require_not_suspended(workspace: Path) -> None:
    """The kernel accepts connections for a stopped process, so a call would wait to time out."""
    with suppress(OSError, ValueError, LookupError):
        pid = json.loads((workspace / places.ADDRESSES_FILE).read_bytes())["pid"]
        if _is_stopped(pid):
            raise Suspended(
                f"the daemon in {workspace} is suspended, as by Ctrl-Z:"
                f" continue it with `fg` in its terminal, or with `kill -CONT {pid}`"
            )


def _is_stopped(pid: int) -> bool:
    if sys.platform == "linux":
        # Importing psutil would slow every command.
        return b"\nState:\tT" in Path(f"/proc/{pid}/status").read_bytes()
    import psutil

    with suppress(psutil.Error):
        return bool(psutil.Process(pid).status() == psutil.STATUS_STOPPED)
    return False


def _is_project(directory: Path) -> bool:
    if _is_ours(directory / places.TEAM_WORKSPACE):
        return True
    return projects.project_of(projects.workspace_for(directory, os.environ)) is not None


def _project_workspace() -> Path | None:
    if (project := nearest_project()) is None:
        return None
    workspace, config = projects.workspace_for(project, os.environ), project / TEAM_CONFIG
    if (workspace / places.ADDRESSES_FILE).exists():
        return workspace
    if not config.exists():
        return workspace if (workspace / places.TOKEN_FILE).exists() else None
    try:
        named = places.named_workspace(config, places.read_document(config, os.environ), os.environ)
    except StartupError:
        # Other programs have an agents.json too.
        named = None
    if named:
        return named if named.exists() else None
    return workspace if _is_project(project) else None


def _default_workspace() -> Path | None:
    config = places.default_config_path()
    workspace = _workspace_of(config) if config.exists() else places.data_directory(os.environ)
    return workspace if (workspace / places.ADDRESSES_FILE).exists() else None


def _workspace_of(config: Path) -> Path:
    return projects.workspace_of(config, places.read_document(config, os.environ), os.environ)


def _is_locked(workspace: Path) -> bool:
    """A pid and a port may both have passed to someone else. The lock dies with its daemon."""
    with open(workspace / places.LOCK_FILE, "rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _is_ours(path: Path) -> bool:
    try:
        return path.stat().st_uid == os.geteuid()
    except OSError:
        return False
