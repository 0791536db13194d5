"""All that a team agent needs on disk and in its environment, but for a worktree."""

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
from bantou_tx.workspace import environment
from bantou_tx.workspace.guides import OwnDirectory
from bantou_tx.workspace.homes import Home
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared
from bantou_tx.workspace.snapshots import Snapshot, Snapshots

_TEAM_COMMANDS = (
    *("send", "recv", "escalate", "agents", "context", "task", "initiative", "capsule"),
    *("artifact", "hypothesis", "search", "submit", "--help"),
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
    directory: Path
    home: Path
    env: dict[str, str]
    role_guide: str
    snapshot: Snapshot
    commands: tuple[str, ...]
    """Prefixes of the commands that it may run with nobody watching."""


class _Made(Struct):
    """What was made for an agent, so that its next turn need not look again."""

    inputs: tuple[object, ...]
    directory: OwnDirectory
    env: dict[str, str]
    landmarks: dict[str, bool]
    """Whether each path existed."""

    def serves(self, inputs: tuple[object, ...]) -> bool:
        return self.inputs == inputs and all(
            os.path.exists(path) == existed for path, existed in self.landmarks.items()
        )


class AgentDirectories:
    """Keeps each team agent's own directory and home ready."""

    def __init__(self, config: LiveConfig, layout: Layout) -> None:
        self._config = config
        self._layout = layout
        skills = config.current.skills
        self._snapshots = Snapshots(layout.snapshots, Path(skills) if skills else None)
        self._made: dict[str, _Made] = {}
        self._locks: defaultdict[str, DeferredLock] = defaultdict(DeferredLock)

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
                if not (made and made.serves((definition, url, self._config.child_env))):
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
            directory=made.directory.path,
            home=self._layout.home(name),
            env=made.env | for_turn,
            role_guide=role_guide,
            snapshot=snapshot,
            commands=COMMANDS + definition.commands,
        )

    async def _make(self, name: str, definition: schema.AgentConfig, url: str) -> _Made:
        config, base, layout = self._config.current, self._config.child_env, self._layout
        directory = OwnDirectory(config, layout, name, definition.name)
        home = Home(layout.home(name), name, url, definition.share, base | definition.env)
        env = environment.for_agent(config, layout, base, name, definition)
        await deferToThread(directory.make)
        await deferToThread(home.make)
        landmarks = {str(path): path.exists() for path in (*directory.landmarks, *home.landmarks)}
        return _Made((definition, url, base), directory, env, landmarks)


def _check(name: str) -> None:
    if not re.match(schema.NAME_PATTERN, name):
        raise Invalid(f"an agent's name is 1 to 64 letters, digits, _ and -, not {name[:80]!r}")
