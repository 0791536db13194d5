"""The runtimes by name, and the way in to all of them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from twisted.internet.defer import Deferred, DeferredSemaphore, gatherResults

from bantou_tx.runtimes import wire
from bantou_tx.runtimes.claude.session import ClaudeSession
from bantou_tx.runtimes.codex.session import CodexSession
from bantou_tx.runtimes.contract import Launch, Session
from bantou_tx.runtimes.events import Event
from bantou_tx.runtimes.session import CliSession
from bantou_tx.runtimes.watchdog import Watchdog
from bantou_tx.times import Clock

RUNTIMES: dict[str, type[CliSession]] = {
    "claude": ClaudeSession,
    "codex": CodexSession,
}


class Runtimes:
    def __init__(self, reactor: Any, clock: Clock) -> None:
        """Stopping a process takes real time, so only timestamps come from `clock`."""
        self._reactor = reactor
        self._clock = clock
        self._watchdog = Watchdog(reactor)
        self._spawning = DeferredSemaphore(os.cpu_count() or 1)
        self._sessions: set[Session] = set()

    def session(self, launch: Launch, resume: str | None) -> Session:
        """It is yet to be started. Without `resume` it begins a new conversation."""
        runtime = RUNTIMES[launch.runtime]
        session = runtime(
            self._reactor, self._clock, self._watchdog, self._spawning, launch, resume
        )
        self._sessions.add(session)
        session.when_ended().addCallback(lambda _: self._sessions.discard(session))
        return session

    async def close(self) -> None:
        await gatherResults([Deferred.fromCoroutine(s.stop()) for s in list(self._sessions)])
        await self._watchdog.close()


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
