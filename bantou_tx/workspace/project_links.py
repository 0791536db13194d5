"""What a project keeps of a workspace that lies outside it. Removing any of it loses nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from twisted.logger import Logger

from bantou_tx.config import places, projects
from bantou_tx.workspace.files import make_private_directory, write_atomically
from bantou_tx.workspace.layout import Layout, hide_from_git

LINKED = ("agents", places.REPORTS, places.LOG_FILE, places.ADDRESSES_FILE, places.TOKEN_FILE)
"""Never `worktree` or `home`: vitest, for one, follows links and would run their tests."""

log = Logger()


class ProjectLinks:
    """Keeps the project's `.wanman/` leading to the workspace. Its methods block."""

    def __init__(self, project: Path, layout: Layout) -> None:
        self._project = project
        self._layout = layout
        self._inside = project / places.TEAM_WORKSPACE

    def claim(self) -> None:
        """Make the project and the workspace name each other."""
        project, root = self._project, self._layout.root
        self._say_what_has_changed()
        if (theirs := projects.own_agents(project)) not in (None, self._layout.agents):
            log.warn("{theirs} is not used; see {ours}", theirs=theirs, ours=self._layout.agents)
        _write_path(root / projects.PROJECT_FILE, project)
        for name in ("agents", places.REPORTS):
            make_private_directory(root / name)
        with self._if_writable():
            project.mkdir(parents=True, exist_ok=True)
            hide_from_git(self._inside)
            for pointer in projects.pointers(project):
                _write_path(pointer, root)

    def refresh(self) -> None:
        """Link what is in the workspace now. What someone else has put in the way stays."""
        if not os.path.isdir(self._project):
            return
        with self._if_writable():
            hide_from_git(self._inside)
            for name in LINKED:
                link, target = self._inside / name, self._layout.root / name
                if projects.is_our_link(link):
                    link.unlink()
                if target.exists() and not os.path.lexists(link):
                    link.symlink_to(target)

    def _say_what_has_changed(self) -> None:
        root = self._layout.root
        named, before = projects.named_by(self._project), projects.project_of(root)
        if named and root not in named:
            log.warn(
                "{named} is gone, or serves the project that this is a copy of; using {root}",
                named=named[0],
                root=root,
            )
        elif before and before != self._project:
            log.info("the project has moved from {before}, and keeps its workspace", before=before)
        elif projects.is_inherited(root, self._project):
            log.warn("carrying on in {root}, which an earlier project at this path left", root=root)

    @contextmanager
    def _if_writable(self) -> Iterator[None]:
        """The daemon works without any of this, so a project may be read-only."""
        try:
            yield
        except OSError as error:
            log.warn("cannot link {path} to the workspace: {error}", path=self._inside, error=error)


def _write_path(file: Path, path: Path) -> None:
    write_atomically(file, bytes(path) + b"\n")
