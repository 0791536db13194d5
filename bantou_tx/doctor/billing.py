"""Which login or key each agent's turns are billed to. A key is named only by a short hash."""

from collections import defaultdict
from collections.abc import Mapping

from bantou_tx.agents.guards import budgets
from bantou_tx.agents.guards.setbacks import LOGIN_ADVICE
from bantou_tx.config import places
from bantou_tx.config.schema import Config, limits_of
from bantou_tx.config.secrets import NO_KEY
from bantou_tx.doctor import agent_environments
from bantou_tx.doctor.agent_environments import AgentEnvironment
from bantou_tx.doctor.findings import Finding, fail, ok, warn
from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes.billing import claude_key, displacement, is_codex_billed
from bantou_tx.runtimes.codex.login import KEYS as CODEX_KEYS
from bantou_tx.runtimes.logins import billing
from bantou_tx.runtimes.payers import Payer
from bantou_tx.runtimes.registry import RUNTIMES

CHECK = "billing"
LASTING_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
METERED_KEYS = {"claude": ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"), "codex": CODEX_KEYS}
ROTATION_ADVICE = {
    "claude": f"run `claude setup-token`, and give the daemon the result as {LASTING_TOKEN}",
    "codex": "if they are logged out now and then, give the daemon a CODEX_API_KEY",
}


async def check(runner: Runner, runnable: list[AgentEnvironment]) -> list[Finding]:
    groups = defaultdict(list)
    for agent in runnable:
        groups[agent.runtime, _payer(agent), agent.has_own_endpoint].append(agent)
    return [finding for group in groups.values() for finding in await _account(runner, group)]


def budget(config: Config, everyone: list[AgentEnvironment]) -> Finding:
    """The config's own. `bantou budget` shows the one in force."""
    limits, is_lifted = limits_of(config.budget), config.budget == "none"
    text = budgets.describe(limits, is_lifted)
    if budgets.has_default(limits, is_lifted):
        billed = agent_environments.names(filter(_is_billed, everyone))
        text += f". It holds {billed}" if billed else ". It holds nobody, since no key is in use"
    return ok("budget", text)


def _is_billed(agent: AgentEnvironment) -> bool:
    home = places.home(agent.env)
    if agent.runtime == "codex":
        return is_codex_billed(agent.env, home, agent.settings.codex_args)
    return bool(claude_key(agent.env, home if agent.name == agent_environments.CAPS else None))


async def _account(runner: Runner, group: list[AgentEnvironment]) -> list[Finding]:
    agent, who = group[0], agent_environments.names(group)
    runtime = agent.runtime
    if agent.has_own_endpoint and agent.env.get("ANTHROPIC_AUTH_TOKEN") == NO_KEY:
        text = f"{who}: no key is sent to baseUrl"
        return [warn(CHECK, text, 'set "apiKey", unless that endpoint needs none')]
    billed = await billing(runner, runtime, agent.settings, agent.env)
    if not billed.is_logged_in:
        is_sure = any(each.is_relied_on and not each.has_own_provider for each in group)
        text = f"{who}: no key, and no {billed.account}"
        text += f" ({billed.error})" if billed.error else ""
        return [(fail if is_sure else warn)(CHECK, text, LOGIN_ADVICE[runtime])]
    findings = [ok(CHECK, f"{who}: billed to {billed.account}")]
    variable = _payer(agent).name.split()[0]
    if billed.rotates and _is_billed(agent):
        # No variable shows a key that is in the user's files.
        findings = [ok(CHECK, f"{who}: billed by the token, as the {billed.account} is set up")]
        is_cap = agent.name == agent_environments.CAPS
        if displaced := displacement(runtime, agent.env, places.home(agent.env), is_cap):
            findings.append(warn(CHECK, displaced))
    elif billed.rotates:
        text = f"{who} and your own {runtime} share a rotating login, and can log each other out"
        findings.append(warn(CHECK, text, ROTATION_ADVICE[runtime]))
    elif variable in METERED_KEYS[runtime] and not agent.has_own_endpoint:
        keys = [name for name in METERED_KEYS[runtime] if agent.env.get(name)]
        other = await billing(runner, runtime, agent.settings, _without(agent.env, *keys))
        if other.is_logged_in:
            text = f"{variable} wins over {other.account}, so each turn is paid for by the token"
            advice = f"to use the subscription, take {' and '.join(keys)} away from the daemon"
            findings.append(warn(CHECK, text, advice))
    elif variable == LASTING_TOKEN and agent.name == agent_environments.CAPS:
        workers = await billing(runner, runtime, agent.settings, _without(agent.env, variable))
        if not workers.is_logged_in:
            text = f"claude keeps {variable} from its commands, so a cap's workers have no login"
            findings.append(
                warn(CHECK, text, "if caps start workers, also run `claude` and /login")
            )
    return findings


def _payer(agent: AgentEnvironment) -> Payer:
    return RUNTIMES[agent.runtime].payer(agent.env, places.home(agent.env))


def _without(env: Mapping[str, str], *names: str) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in names}
