"""The runtimes by name, and the way in to all of them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from twisted.internet.defer import DeferredSemaphore

from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes import wire
from bantou_tx.runtimes.claude.session import ClaudeSession
from bantou_tx.runtimes.codex.session import CodexSession
from bantou_tx.runtimes.events import Event
from bantou_tx.runtimes.launch import Launch
from bantou_tx.runtimes.session import CliSession

RUNTIMES: dict[str, type[CliSession]] = {
    "claude": ClaudeSession,
    "codex": CodexSession,
}


class Runtimes:
    """Makes sessions, and lets no more of them start at once than there are cores."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._spawning = DeferredSemaphore(os.cpu_count() or 1)

    def session(self, launch: Launch, resume: str | None) -> CliSession:
        """It is yet to be started. Without `resume` it begins a new conversation."""
        return RUNTIMES[launch.runtime](self._runner, self._spawning, launch, resume)


def hand_over(runtime: str, session: str, old_home: Path, new_home: Path) -> None:
    """Lets another agent resume a session. It blocks. With a login they share their files."""
    for source in old_home.glob(RUNTIMES[runtime].transcripts.format(session)):
        target = new_home / source.relative_to(old_home)
        # If this fails, the session is found lost and a new one begins.
        with suppress(OSError):
            target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            # A link also has what the last process writes as it ends.
            target.hardlink_to(source)


def read_events(runtime: str, lines: Iterable[bytes]) -> Iterator[Event]:
    """The events in the lines of a session log, but for usage. It reads one line at a time."""
    for line in lines:
        yield from RUNTIMES[runtime].translate(wire.decode(line))


def account(launch: Launch, host: str = "") -> str:
    """Names the key or login that is billed, alike for all who share it."""
    home = launch.team.user_home if launch.team else Path(launch.env.get("HOME", "~"))
    payer = RUNTIMES[launch.runtime].payer(launch.env, home)
    # On another machine, the same path holds another login.
    where = f" on {host}" if host and payer.login_dir else ""
    return f"{launch.runtime} {payer.name}{where}"


def model_for(runtime: str, tier_or_name: str, environ: Mapping[str, str]) -> str:
    session = RUNTIMES[runtime]
    tier = session.tier_aliases.get(tier_or_name, tier_or_name)
    if tier not in session.tiers:
        return tier_or_name
    scopes = (f"{runtime}_{tier}_", f"{tier}_", f"{runtime}_", "")
    chosen = (environ.get(f"WANMAN_{scope.upper()}MODEL", "").strip() for scope in scopes)
    return next(filter(None, chosen), session.tiers[tier])
