"""All that a team agent needs on disk and in its environment, but for a worktree."""

import os
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from pathlib import Path

from msgspec import Struct, structs
from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread

from bantou_tx.config import kinds, schema
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Invalid
from bantou_tx.workspace.guides import OwnDirectory
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared
from bantou_tx.workspace.snapshots import Snapshot, Snapshots
from bantou_tx.workspace.surroundings import Provider, Surroundings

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
    surroundings: Surroundings
    role_guide: str
    snapshot: Snapshot
    commands: tuple[str, ...]
    """Prefixes of the commands that it may run with nobody watching."""


class _Made(Struct):
    """What was made for an agent, so that its next turn need not look again."""

    inputs: tuple[object, ...]
    directory: OwnDirectory
    surroundings: Surroundings
    landmarks: dict[str, bool]
    """Whether each path existed."""

    def serves(self, inputs: tuple[object, ...]) -> bool:
        return self.inputs == inputs and all(
            os.path.exists(path) == existed for path, existed in self.landmarks.items()
        )


class AgentDirectories:
    """Keeps each team agent's own directory and home ready."""

    def __init__(self, config: LiveConfig, layout: Layout, provider: Provider) -> None:
        self._provider = provider
        self._config = config
        self._layout = layout
        skills = config.current.skills
        self.snapshots = Snapshots(layout.snapshots, Path(skills) if skills else None)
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
                made, users = self._made.get(name), await self._provider.users_home_for(definition)
                inputs = definition, url, self._config.child_env, users
                if not (made and made.serves(inputs)):
                    self._made.pop(name, None)
                    made = self._made[name] = await self._make(name, definition, url, inputs)
            snapshot = await self.snapshots.current()
            role_guide = (
                made.directory.read_guide(made.surroundings.sandbox) if guide is None else guide
            )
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
            surroundings=structs.replace(made.surroundings, env=made.surroundings.env | for_turn),
            role_guide=role_guide,
            snapshot=snapshot,
            commands=COMMANDS + definition.commands,
        )

    async def _make(
        self, name: str, definition: schema.AgentConfig, url: str, inputs: tuple[object, ...]
    ) -> _Made:
        directory = OwnDirectory(self._config.current, self._layout, name, definition.name)
        surroundings, home = await self._provider.for_agent(name, definition, url)
        await deferToThread(directory.make, surroundings.sandbox)
        landmarks = {str(path): path.exists() for path in (*directory.landmarks, *home.landmarks)}
        return _Made(inputs, directory, surroundings, landmarks)


def _check(name: str) -> None:
    if not re.match(kinds.NAME_PATTERN, name):
        raise Invalid(f"an agent's name is 1 to 64 letters, digits, _ and -, not {name[:80]!r}")
