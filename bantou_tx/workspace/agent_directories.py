"""All that a team agent needs on disk and in its environment before a turn."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct
from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread

from bantou_tx.config import places, schema
from bantou_tx.errors import Invalid
from bantou_tx.workspace import changes, environment, pickup
from bantou_tx.workspace.git import Git
from bantou_tx.workspace.guides import OwnDirectory
from bantou_tx.workspace.homes import Home
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared
from bantou_tx.workspace.repository import own_git
from bantou_tx.workspace.snapshots import Snapshot, Snapshots
from bantou_tx.workspace.worktrees import Worktrees, progress_of

_TEAM_COMMANDS = (
    *("send", "recv", "escalate", "agents", "context", "task", "initiative", "capsule"),
    *("artifact", "hypothesis", "search", "--help"),
)
_GIT_COMMANDS = (
    *("status", "diff", "log", "show", "blame", "ls-files", "rev-parse", "branch --show-current"),
    *("add", "rm", "mv", "restore --staged", "commit"),
    *("merge", "merge-base", "revert", "restore --source", "checkout --ours", "checkout --theirs"),
)
COMMANDS = (
    *(f"{program} {command}" for program in ("bantou", "wanman") for command in _TEAM_COMMANDS),
    *(f"git {command}" for command in _GIT_COMMANDS),
)


class Prepared(Struct, frozen=True):
    cwd: Path
    home: Path
    env: dict[str, str]
    writable: tuple[Path, ...]
    """Where it may edit, beside its cwd."""
    role_guide: str
    snapshot: Snapshot
    commands: tuple[str, ...]
    """Prefixes of the commands that it may run with nobody watching."""
    branch: str | None
    """Its worktree's."""


class _Made(Struct):
    definition: schema.AgentConfig
    url: str
    directory: OwnDirectory
    worktree: Path | None
    env: dict[str, str]
    landmarks: dict[str, bool]
    """Whether each path existed."""

    def serves(self, definition: schema.AgentConfig, url: str) -> bool:
        return (self.definition, self.url) == (definition, url) and all(
            os.path.exists(path) == existed for path, existed in self.landmarks.items()
        )


class AgentDirectories:
    def __init__(
        self,
        reactor: Any,
        clock: Any,
        config: schema.Config,
        layout: Layout,
        env: Mapping[str, str],
    ) -> None:
        """`env` is the daemon's environment without its secrets."""
        self._reactor = reactor
        self._config = config
        self._layout = layout
        self._env = dict(env)
        self._git = Git(reactor, clock, env)
        self._own_git = own_git(reactor, clock, env)
        self._picked_up: dict[str, str] = {}
        self._worktrees = Worktrees(reactor, clock, config, layout, self._git)
        skills = Path(config.skills) if config.skills else None
        self._snapshots = Snapshots(reactor, layout.snapshots, skills)
        self._made: dict[str, _Made] = {}
        self._locks: defaultdict[str, DeferredLock] = defaultdict(DeferredLock)

    @property
    def user_home(self) -> Path:
        return places.home(self._env)

    def set_environment(self, env: Mapping[str, str]) -> None:
        """A reloaded config may have new secrets to keep from the agents."""
        self._env = dict(env)
        self._made.clear()

    async def prepare(
        self, name: str, definition: schema.AgentConfig, url: str, guide: str | None
    ) -> Prepared:
        """For a clone, `definition` is its template's. `guide` outranks the agent's AGENT.md.

        While nothing has changed this starts no process or thread. It raises only a Refusal.
        """
        _check(name)
        try:
            async with self._locks[name]:
                made = self._made.get(name)
                if not (made and made.serves(definition, url)):
                    self._made.pop(name, None)
                    made = self._made[name] = await self._make(name, definition, url)
            snapshot = await self._snapshots.current()
            role_guide = made.directory.read_guide() if guide is None else guide
        except OSError as error:
            raise NotPrepared(f"cannot prepare the directories of {name}: {error}") from None
        for_turn = {
            "WANMAN_URL": url,
            "WANMAN_ACTIVE_SKILLS_DIR": str(snapshot.path),
            "WANMAN_ACTIVE_SKILL_SNAPSHOT_ID": snapshot.id,
        }
        return Prepared(
            cwd=made.worktree or made.directory.path,
            home=self._layout.home(name),
            env=made.env | for_turn,
            writable=(made.directory.path,) if made.worktree else (),
            role_guide=role_guide,
            snapshot=snapshot,
            commands=COMMANDS + definition.commands,
            branch=self._worktrees.branch_of(name) if made.worktree else None,
        )

    async def pick_up(self, name: str, tip: str) -> bool:
        """Merge what has landed, and say whether it has it. Once it has, this costs nothing."""
        if self._picked_up.get(name) != tip and (worktree := self._worktree(name)):
            root, branch = Path(self._config.git_root), self._worktrees.branch_of(name)
            if not await pickup.pick_up(self._own_git, root, worktree, branch, tip):
                return False
            self._picked_up[name] = tip
        return True

    async def fingerprint(self, name: str) -> str | None:
        """Differs once the agent has committed or written a file. None if that cannot be told."""
        worktree = self._worktree(name)
        directory = self._layout.agent_dir(name)
        return await changes.fingerprint(self._reactor, self._git, directory, worktree)

    async def diff(self, name: str) -> str:
        """All of its work since it branched, untracked files included; empty with no worktree."""
        worktree = self._worktree(name)
        try:
            if not (worktree and (progress := progress_of(worktree))) or progress.stage == "adding":
                return ""
            return await changes.diff(self._reactor, self._git, worktree, progress.base)
        except OSError as error:
            raise NotPrepared(f"cannot read the worktree of {name}: {error}") from None

    async def cap_diff(self, cap_id: str) -> str:
        try:
            return await changes.cap_diff(self._reactor, self._git, self._layout.cap_dir(cap_id))
        except OSError as error:
            raise NotPrepared(f"cannot read the directory of {cap_id}: {error}") from None

    async def commit_diff(self, commit: str) -> str:
        """Against the integration branch."""
        root, branch = self._config.git_root, self._config.landing.branch
        return await changes.commit_diff(self._git, Path(root), branch, commit) if root else ""

    def _worktree(self, name: str) -> Path | None:
        _check(name)
        path = self._layout.worktree(name)
        return path if self._config.git_root and os.path.exists(path / ".git") else None

    async def _make(self, name: str, definition: schema.AgentConfig, url: str) -> _Made:
        config, layout = self._config, self._layout
        directory = OwnDirectory(config, layout, name, definition.name)
        home = Home(layout.home(name), name, url, definition.share, self._env | definition.env)
        env = environment.for_agent(config, layout, self._env, name, definition)
        await deferToThread(directory.make)
        await deferToThread(home.make)
        landmarks = {str(path): path.exists() for path in (*directory.landmarks, *home.landmarks)}
        worktree = await self._worktrees.provide(name, env) if config.git_root else None
        if worktree:
            landmarks[str(worktree / ".git")] = True
        return _Made(definition, url, directory, worktree, env, landmarks)


def _check(name: str) -> None:
    if not re.match(schema.NAME_PATTERN, name):
        raise Invalid(f"an agent's name is 1 to 64 letters, digits, _ and -, not {name[:80]!r}")
