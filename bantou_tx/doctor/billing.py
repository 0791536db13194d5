"""Which login or key each agent's turns are billed to. A key is named only by a short hash."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from bantou_tx.agents.setbacks import LOGIN_ADVICE
from bantou_tx.config import places
from bantou_tx.doctor import seats
from bantou_tx.doctor.findings import Finding, fail, ok, warn
from bantou_tx.doctor.seats import Seat
from bantou_tx.runtimes.codex.command import KEYS as CODEX_KEYS
from bantou_tx.runtimes.logins import Billing, Logins
from bantou_tx.runtimes.payers import Payer
from bantou_tx.runtimes.registry import RUNTIMES
from bantou_tx.workspace.environment import NO_KEY

CHECK = "billing"
LASTING_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
METERED_KEYS = {"claude": ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"), "codex": CODEX_KEYS}
STEADIER = {
    "claude": f"run `claude setup-token`, and give the daemon the result as {LASTING_TOKEN}",
    "codex": "if they are logged out now and then, give the daemon a CODEX_API_KEY",
}


async def check(reactor: Any, runnable: list[Seat]) -> list[Finding]:
    groups = defaultdict(list)
    for seat in runnable:
        groups[seat.runtime, _payer(seat), seat.has_own_endpoint].append(seat)
    return [finding for group in groups.values() for finding in await _account(reactor, group)]


async def _account(reactor: Any, group: list[Seat]) -> list[Finding]:
    seat, who = group[0], seats.names(group)
    runtime = seat.runtime
    if seat.has_own_endpoint and seat.env.get("ANTHROPIC_AUTH_TOKEN") == NO_KEY:
        text = f"{who}: no key is sent to baseUrl"
        return [warn(CHECK, text, 'set "apiKey", unless that endpoint needs none')]
    billed = await _billing(reactor, seat, seat.env)
    if not billed.is_logged_in:
        is_sure = any(each.is_relied_on and not _has_own_provider(each) for each in group)
        text = f"{who}: no key, and no {billed.account}"
        text += f" ({billed.error})" if billed.error else ""
        return [(fail if is_sure else warn)(CHECK, text, LOGIN_ADVICE[runtime])]
    findings = [ok(CHECK, f"{who}: billed to {billed.account}")]
    variable = _payer(seat).name.split()[0]
    if billed.rotates:
        text = f"{who} and your own {runtime} share a rotating login, and can log each other out"
        findings.append(warn(CHECK, text, STEADIER[runtime]))
    elif variable in METERED_KEYS[runtime] and not seat.has_own_endpoint:
        keys = [name for name in METERED_KEYS[runtime] if seat.env.get(name)]
        other = await _billing(reactor, seat, _without(seat.env, *keys))
        if other.is_logged_in:
            text = f"{variable} wins over {other.account}, so each turn is paid for by the token"
            advice = f"to use the subscription, take {' and '.join(keys)} away from the daemon"
            findings.append(warn(CHECK, text, advice))
    elif variable == LASTING_TOKEN and seat.name == seats.CAPS:
        workers = await _billing(reactor, seat, _without(seat.env, variable))
        if not workers.is_logged_in:
            text = f"claude keeps {variable} from its commands, so a cap's workers have no login"
            findings.append(
                warn(CHECK, text, "if caps start workers, also run `claude` and /login")
            )
    return findings


def _payer(seat: Seat) -> Payer:
    return RUNTIMES[seat.runtime].payer(seat.env, places.home(seat.env))


async def _billing(reactor: Any, seat: Seat, env: Mapping[str, str]) -> Billing:
    logins = Logins(reactor, reactor, seat.settings, env)
    try:
        return await logins.billing(seat.runtime)
    finally:
        await logins.close()


def _without(env: Mapping[str, str], *names: str) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in names}


def _has_own_provider(seat: Seat) -> bool:
    """Codex needs no login for one, and only a turn can show whether it works."""
    if seat.runtime != "codex":
        return False
    settings = " ".join(seat.settings.codex_args)
    with suppress(OSError):
        if directory := _payer(seat).login_dir:
            settings += (directory / "config.toml").read_text(errors="replace")
    return "model_provider" in settings
