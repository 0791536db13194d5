"""What the daemon asks of a CLI."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from msgspec import Struct
from twisted.internet.defer import Deferred

from bantou_tx.config.schema import Settings
from bantou_tx.processes.families import ProcessId as ProcessId
from bantou_tx.runtimes.events import Event, Finished, Withdrawn


class Team(Struct, frozen=True):
    """What a team agent gets and a cap does not."""

    home: Path
    """Its `$HOME`, which exists. The runtime decides where the CLI's config and login are."""
    user_home: Path
    mcp_url: str
    """Holds the agent's credential, so it stays out of argv and logs."""
    skills: Path
    """A read-only directory of `<name>/SKILL.md`."""
    commands: tuple[str, ...]
    """Command prefixes, such as `git commit`, that run unasked and can reach the daemon."""
    writable: tuple[Path, ...] = ()
    """Where it may edit, beside its cwd."""


class Launch(Struct, frozen=True, kw_only=True):
    """A warm process serves a turn only if it was started from an equal launch."""

    runtime: str
    settings: Settings
    owner: str
    """Names the agent among all on this machine."""
    cwd: Path
    log_dir: Path
    """Stdout goes to `<log_dir>/<session id>.jsonl`."""
    env: dict[str, str]
    """The whole environment, with `settings.env` already laid over it."""
    system_prompt: str
    """Added to the CLI's own."""
    model: str | None = None
    team: Team | None = None
    keeps_workers: bool = False
    """Spare, on stopping, the processes that it has detached."""


class Session(Protocol):
    """One process, which holds one conversation and runs one turn at a time."""

    launch: Launch

    @property
    def id(self) -> str | None:
        """Known once `start` has succeeded."""

    @property
    def process(self) -> ProcessId | None: ...

    @property
    def alive(self) -> bool: ...

    @property
    def log_size(self) -> int:
        """The offset in the session log at which the next line will start."""

    @property
    def last_heard(self) -> int:
        """When the process last printed anything."""

    async def start(self) -> Finished | None:
        """Spawn it and wait until it is ready, with no model call. A result says why not."""

    async def run(self, prompt: str, listen: Callable[[Event | Withdrawn], None]) -> Finished:
        """Write the log's heading and run one turn. `listen` gets every event but the last."""

    def interrupt(self) -> None:
        """End the turn in-band, tools included, and keep the process. Harmless when idle."""

    def answer(self, request: str, allow: bool, message: str) -> None:
        """Settle a permission request. To a question, `message` is the answer."""

    def when_ended(self) -> Deferred[None]: ...

    async def stop(self) -> None:
        """Interrupt, SIGTERM, then SIGKILL with its descendants. Done within three seconds."""
