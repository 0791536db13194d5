"""All that a CLI is started with."""

from pathlib import Path

from msgspec import Struct

from bantou_tx.config.schema import Settings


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
