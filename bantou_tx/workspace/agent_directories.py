"""All that a team agent needs on disk and in its environment before a turn."""

import os
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from pathlib import Path

from msgspec import Struct
from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread

from bantou_tx.config import schema
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Invalid
from bantou_tx.git.repository import Repository
from bantou_tx.workspace import changes, environment, pickup
from bantou_tx.workspace.guides import OwnDirectory
from bantou_tx.workspace.homes import Home
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared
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


Announce = Callable[[str], Awaitable[None]]
"""Is told what slow work is about to begin, in words that complete "It is preparing: …"."""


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
    """What was made for an agent, so that its next turn need not look again."""

    inputs: tuple[object, ...]
    directory: OwnDirectory
    worktree: Path | None
    env: dict[str, str]
    landmarks: dict[str, bool]
    """Whether each path existed."""

    def serves(self, inputs: tuple[object, ...]) -> bool:
        return self.inputs == inputs and all(
            os.path.exists(path) == existed for path, existed in self.landmarks.items()
        )


class AgentDirectories:
    """Keeps each team agent's own directory, home and worktree ready."""

    def __init__(self, config: LiveConfig, layout: Layout, git: Repository) -> None:
        self._config = config
        self._layout = layout
        self._git = git
        self._picked_up: dict[str, str] = {}
        self._worktrees = Worktrees(config, layout, git)
        skills = config.current.skills
        self._snapshots = Snapshots(layout.snapshots, Path(skills) if skills else None)
        self._made: dict[str, _Made] = {}
        self._locks: defaultdict[str, DeferredLock] = defaultdict(DeferredLock)

    async def prepare(
        self,
        name: str,
        definition: schema.AgentConfig,
        url: str,
        guide: str | None,
        announce: Announce,
    ) -> Prepared:
        """For a clone, `definition` is its template's. `guide` outranks the agent's AGENT.md.

        While nothing has changed this starts no process or thread. It raises only a Refusal.
        """
        _check(name)
        try:
            async with self._locks[name]:
                made = self._made.get(name)
                if not (made and made.serves((definition, url, self._config.child_env))):
                    self._made.pop(name, None)
                    made = self._made[name] = await self._make(name, definition, url, announce)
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
            branch = self._worktrees.branch_of(name)
            if not await pickup.pick_up(worktree.as_daemon(), self._git.path, branch, tip):
                return False
            self._picked_up[name] = tip
        return True

    async def fingerprint(self, name: str) -> str | None:
        """Differs once the agent has committed or written a file. None if that cannot be told."""
        worktree = self._worktree(name)
        return await changes.fingerprint(self._layout.agent_dir(name), worktree)

    async def diff(self, name: str) -> str:
        """All of its work since it branched, untracked files included; empty with no worktree."""
        worktree = self._worktree(name)
        if worktree and (progress := progress_of(worktree.path)) and progress.stage != "adding":
            return await changes.diff(worktree, progress.base)
        return ""

    async def cap_diff(self, cap_id: str) -> str:
        return await changes.cap_diff(self._git.at(self._layout.cap_dir(cap_id)))

    def _worktree(self, name: str) -> Repository | None:
        _check(name)
        path = self._layout.worktree(name)
        has_one = self._config.current.git_root and os.path.exists(path / ".git")
        return self._git.at(path) if has_one else None

    async def _make(
        self, name: str, definition: schema.AgentConfig, url: str, announce: Announce
    ) -> _Made:
        config, base, layout = self._config.current, self._config.child_env, self._layout
        directory = OwnDirectory(config, layout, name, definition.name)
        home = Home(layout.home(name), name, url, definition.share, base | definition.env)
        env = environment.for_agent(config, layout, base, name, definition)
        await deferToThread(directory.make)
        await deferToThread(home.make)
        landmarks = {str(path): path.exists() for path in (*directory.landmarks, *home.landmarks)}
        worktree = None
        if config.git_root:
            await announce("its worktree is being set up")
            if worktree := await self._worktrees.provide(name, env):
                landmarks[str(worktree / ".git")] = True
        return _Made((definition, url, base), directory, worktree, env, landmarks)


def _check(name: str) -> None:
    if not re.match(schema.NAME_PATTERN, name):
        raise Invalid(f"an agent's name is 1 to 64 letters, digits, _ and -, not {name[:80]!r}")
