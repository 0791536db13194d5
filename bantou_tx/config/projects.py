"""Which workspace belongs to a project: the directory of a team's config, or of a mission.

The project and its workspace name each other, so they stay together when the project moves.
Every CLI call loads this, so it imports little. Nothing here writes.
"""

import os
import zlib
from pathlib import Path

from bantou_tx.config import places
from bantou_tx.config.places import TEAM_WORKSPACE, Document, Environ

PROJECT_FILE = "bantou-project.path"
"""In a workspace, it names the project."""
WORKSPACE_FILE = "workspace.path"
"""In `.wanman/`, it names the workspace. A link would lead test runners into the worktrees."""


def workspace_of(config: Path, document: Document, environ: Environ) -> Path:
    named = places.named_workspace(config, document, environ)
    return named or workspace_for(config.absolute().parent.resolve(), environ)


def workspace_for(project: Path, environ: Environ) -> Path:
    """`project` has no link in its path."""
    inside = project / TEAM_WORKSPACE
    # A daemon on PostgreSQL leaves no store, but every daemon records that it held the lock.
    if any(os.path.exists(inside / name) for name in (places.STORE_FILE, places.HOLDER_FILE)):
        return inside
    for workspace in named_by(project):
        # A copy of a project names the same workspace as the original, which keeps it.
        owner = project_of(workspace)
        if owner and (owner == project or workspace not in named_by(owner)):
            return workspace
    place = places.place_of(project, environ)
    while project_of(place) not in (None, project):
        # It has gone with a project that used to be at this path.
        place = place.with_name(f"{place.name}+")
    return place


def project_of(workspace: Path) -> Path | None:
    """Where the project was when its daemon last started."""
    return _read_path(workspace / PROJECT_FILE)


def pointers(project: Path) -> list[Path]:
    """The files that name its workspace. `git clean` spares the one in git's own directory."""
    found = [project / TEAM_WORKSPACE / WORKSPACE_FILE]
    for top in (project, *project.parents):
        if os.path.exists(top / ".git"):
            name = f"bantou-{zlib.crc32(bytes(project.relative_to(top))):08x}.path"
            return [*found, git_directory(top) / name]
    return found


def named_by(project: Path) -> list[Path]:
    return list(filter(None, map(_read_path, pointers(project)))) if os.path.isdir(project) else []


def is_inherited(workspace: Path, project: Path) -> bool:
    """Whether an earlier project at this path has left it: this is a fresh clone, say."""
    return project_of(workspace) == project and workspace not in map(_read_path, pointers(project))


def last_mission_file(directory: Path, environ: Environ) -> Path:
    """It names the workspace of the last mission that was started in that directory."""
    return Path(f"{places.place_of(directory, environ)}.last-mission")


def last_mission(directory: Path, project: Path | None, environ: Environ) -> Path | None:
    """The workspace of the last one that was started there, or else above but in the project."""
    outside = project.parents if project else ()
    upwards = (each for each in (directory, *directory.parents) if each not in outside)
    files = (last_mission_file(each, environ) for each in upwards)
    return next(filter(None, map(_read_path, files)), None)


def checkout_of(directory: Path) -> Path:
    """The top of the git checkout that it is in, or else itself."""
    tops = (each for each in (directory, *directory.parents) if (each / ".git").exists())
    return next(tops, directory)


def git_directory(checkout: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that names it."""
    named = _read_line(checkout / ".git").removeprefix("gitdir: ")
    return checkout / (named or ".git")


def is_our_link(path: Path) -> bool:
    """Whether it leads into a project's workspace, or nowhere."""
    if not os.path.islink(path):
        return False
    return not os.path.exists(path) or project_of(path.readlink().parent) is not None


def own_agents(project: Path) -> Path | None:
    """`.wanman/agents/`, if someone else has made it."""
    path = project / TEAM_WORKSPACE / "agents"
    return path if os.path.isdir(path) and not is_our_link(path) else None


def was_taken_over_by_wanman(project: Path) -> bool:
    return os.path.exists(project / TEAM_WORKSPACE / "agents.json")


def _read_path(file: Path) -> Path | None:
    path = Path(_read_line(file))
    return path if path.is_absolute() and "\0" not in str(path) else None


def _read_line(file: Path) -> str:
    """Empty unless it is a file of this user's."""
    try:
        is_ours = file.is_file() and file.stat().st_uid == os.geteuid()
        return os.fsdecode(file.read_bytes()).removesuffix("\n") if is_ours else ""
    except OSError:
        return ""
