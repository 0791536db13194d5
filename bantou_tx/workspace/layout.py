"""What lies where in a workspace."""

import os
from pathlib import Path

from bantou_tx.config import places
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.projects import checkout_of
from bantou_tx.config.schema import Config
from bantou_tx.errors import StartupError
from bantou_tx.text.escaping import one_line
from bantou_tx.workspace.files import make_private_directory, write_atomically

CHECK_TREE = "merge.queue"
"""Names the checks' worktree and home. No agent's name has a dot."""
CAP_FILES = ("state.json", "logs/")
"""What the daemon itself writes in a cap's directory."""


def hide_from_git(directory: Path) -> None:
    make_private_directory(directory)
    if not (ignore := directory / ".gitignore").exists():
        write_atomically(ignore, b"*\n")


class Layout:
    """Names and ids must be checked before they come here."""

    def __init__(self, config: Config) -> None:
        self.root = Path(config.workspace)
        self.store = self.root / places.STORE_FILE
        self.lock = self.root / places.LOCK_FILE
        self.lock_holder = self.root / places.HOLDER_FILE
        self.token = self.root / places.TOKEN_FILE
        self.addresses = self.root / places.ADDRESSES_FILE
        self.caps = self.root / "caps"
        self.worktrees = self.root / "worktree"
        self.logins = self.root / "login-locks"
        self.workers = self.root / "workers"
        self.worker_hooks = self.root / "worker-hooks"
        self.agents = Path(config.workspace_root or self.root / "agents")
        self.snapshots = Path(config.skill_snapshots or self.root / "skill-snapshots")

    def cap_dir(self, cap_id: str) -> Path:
        return self.caps / cap_id

    def agent_dir(self, name: str) -> Path:
        return self.agents / name

    def worktree(self, name: str) -> Path:
        return self.worktrees / name

    def check_tree(self, config: LiveConfig) -> Path:
        root = Path(config.current.git_root)
        if root.is_absolute() and self.root.resolve().is_relative_to(checkout_of(root).resolve()):
            # Node and others look upwards for what a project lacks, and would find the user's.
            return places.place_of(self.root, config.environ) / CHECK_TREE
        return self.worktree(CHECK_TREE)

    def home(self, name: str) -> Path:
        return self.root / "home" / name

    def logs(self, name: str) -> Path:
        return self.root / "logs" / name

    def create(self) -> None:
        try:
            make_private_directory(self.root)
            if self.root.name == places.TEAM_WORKSPACE:
                hide_from_git(self.root)
            make_private_directory(self.caps)
            make_private_directory(self.workers)
        except OSError as error:
            raise self.unwritable(error.strerror) from None
        if not os.access(self.root, os.W_OK):
            raise self.unwritable("Permission denied")

    def unwritable(self, cause: str | None) -> StartupError:
        return StartupError(
            one_line(
                f"cannot write to the workspace {self.root}: {cause};"
                ' set "workspace" to a directory of yours'
            )
        )
