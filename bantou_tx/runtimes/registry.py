"""The runtimes by name, and the way in to all of them."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from twisted.internet.defer import DeferredSemaphore

from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes import wire
from bantou_tx.runtimes.claude.session import ClaudeSession
from bantou_tx.runtimes.codex.session import CodexSession
from bantou_tx.runtimes.events import Event, Spend
from bantou_tx.runtimes.launch import Launch
from bantou_tx.runtimes.session import CliSession
from bantou_tx.sandbox.untrusted import Untrusted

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


def bring_session(launch: Launch, session: str, last_home: Path) -> None:
    """Puts a session's files where this launch looks for them. It blocks.

    They are in the home of the agent that last ran it, or with the user's login.
    """
    kind, team = RUNTIMES[launch.runtime], launch.team
    assert team
    users = (kind.users_directory(launch.env, team.user_home), Path())
    own, last = ((home, Path(kind.directory)) for home in (team.home, last_home))
    # A part of an id would match the user's own sessions.
    places = {own, last, users} if re.fullmatch(r"[0-9a-f-]{36}", session) else {own, last}
    found = [
        (file.lstat().st_size, root, below, file.relative_to(root / below))
        for root, below in places
        for file in (root / below).glob(kind.transcripts.format(session))
    ]
    to_root, to_below = to = users if kind.uses_users_directory(launch) else own
    # A session only grows. If this fails, it is found lost and a new one begins.
    with suppress(OSError):
        _, root, below, name = max(
            found, key=lambda each: (each[0], each[1:3] == to), default=(0, *to, Path())
        )
        if (root, below) != to and (source := Untrusted(root).open(below / name)):
            with source, Untrusted(to_root).replacing(to_below / name) as copy:
                shutil.copyfileobj(source, copy)


def spent_since(launch: Launch, session: str, since: int) -> tuple[Spend, ...]:
    """For a team agent's session that the daemon did not drive. It blocks."""
    kind, team = RUNTIMES[launch.runtime], launch.team
    assert team
    users = kind.users_directory(launch.env, team.user_home)
    directory = users if kind.uses_users_directory(launch) else team.home / kind.directory
    return kind.spent_since(directory, session, since)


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
