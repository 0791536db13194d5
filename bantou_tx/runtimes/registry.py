"""The runtimes by name, and the way in to all of them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module

from twisted.internet.defer import DeferredSemaphore

from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes import NAMES, wire
from bantou_tx.runtimes.events import Event
from bantou_tx.runtimes.launch import Launch
from bantou_tx.runtimes.runtime import Runtime, Setup
from bantou_tx.runtimes.session import CliSession

RUNTIMES: dict[str, Runtime] = {
    name: import_module(f"bantou_tx.runtimes.{name}.runtime").RUNTIME(name) for name in NAMES
}


class Runtimes:
    """Makes sessions, and lets no more of them start at once than there are cores."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._spawning = DeferredSemaphore(os.cpu_count() or 1)

    def session(self, launch: Launch, resume: str | None) -> CliSession:
        """It is yet to be started. Without `resume` it begins a new conversation."""
        runtime = RUNTIMES[launch.runtime]
        return runtime.session(runtime, self._runner, self._spawning, launch, resume)


class BorrowedLogins:
    """Gives a team agent what its runtime and its fallback's borrow from the user's own CLIs."""

    def __init__(self, runner: Runner) -> None:
        self._lenders = {name: runtime.lender(runner) for name, runtime in RUNTIMES.items()}

    async def lend(self, launch: Launch, users_env: Mapping[str, str]) -> Launch:
        fallback = launch.settings.fallback
        for name, lender in self._lenders.items():
            if lender and name in (launch.runtime, fallback and fallback.runtime):
                launch = await lender.lend(launch, users_env)
        return launch


def read_events(runtime: str, lines: Iterable[bytes]) -> Iterator[Event]:
    """The events in the lines of a session log, but for usage. It reads one line at a time."""
    for line in lines:
        yield from RUNTIMES[runtime].translate(wire.decode(line))


def account(launch: Launch, host: str = "") -> str:
    """Names the key or login that is billed, alike for all who share it."""
    payer = RUNTIMES[launch.runtime].payer(Setup.of(launch))
    # On another machine, the same path holds another login.
    where = f" on {host}" if host and payer.login_dir else ""
    return f"{launch.runtime} {payer.name}{where}"


def model_for(runtime: str, tier_or_name: str, environ: Mapping[str, str]) -> str:
    kind = RUNTIMES[runtime]
    tier = kind.tier_aliases.get(tier_or_name, tier_or_name)
    if tier not in kind.tiers:
        return tier_or_name
    scopes = (f"{runtime}_{tier}_", f"{tier}_", f"{runtime}_", "")
    chosen = (environ.get(f"WANMAN_{scope.upper()}MODEL", "").strip() for scope in scopes)
    return next(filter(None, chosen), kind.tiers[tier])


def is_billed(launch: Launch) -> bool:
    """It blocks."""
    return RUNTIMES[launch.runtime].is_billed(Setup.of(launch))


def displacement(runtime: str, setup: Setup) -> str | None:
    """What to tell the operator, if a key wins over a subscription login. It blocks."""
    key = RUNTIMES[runtime].displacing_key(setup)
    return key and (
        f"{key} wins over your {runtime} login, so each turn is paid for by the token."
        " To use the subscription, take it away and restart the daemon."
    )
