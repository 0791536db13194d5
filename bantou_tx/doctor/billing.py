"""Which login or key each agent's turns are billed to. A key is named only by a short hash."""

from collections import defaultdict

from bantou_tx.agents.guards import budgets
from bantou_tx.config.schema import Config, limits_of
from bantou_tx.doctor import agent_environments
from bantou_tx.doctor.agent_environments import AgentEnvironment
from bantou_tx.doctor.findings import Finding, fail, ok, warn
from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes import logins
from bantou_tx.runtimes.claude.settings import LASTING_TOKEN, NO_KEY
from bantou_tx.runtimes.payers import Payer
from bantou_tx.runtimes.registry import displacement

CHECK = "billing"


async def check(runner: Runner, runnable: list[AgentEnvironment]) -> list[Finding]:
    groups = defaultdict(list)
    for agent in runnable:
        has_own_endpoint = agent.kind.has_own_endpoint(agent.settings)
        groups[agent.runtime, agent.kind.payer(agent.setup), has_own_endpoint].append(agent)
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
    return agent.kind.is_billed(agent.setup)


async def _account(runner: Runner, group: list[AgentEnvironment]) -> list[Finding]:
    agent, who = group[0], agent_environments.names(group)
    kind, setup = agent.kind, agent.setup
    has_own_endpoint, payer = kind.has_own_endpoint(agent.settings), kind.payer(setup)
    if has_own_endpoint and NO_KEY in map(agent.env.get, kind.metered_keys):
        text = f"{who}: no key is sent to baseUrl"
        return [warn(CHECK, text, 'set "apiKey", unless that endpoint needs none')]
    account, variable = f"{kind.name} {payer.name}", payer.name.split()[0]
    login = await logins.check(runner, kind.name, agent.settings, agent.env)
    if login.status != "authenticated":
        is_sure = any(a.is_relied_on and not kind.may_need_no_login(a.setup) for a in group)
        text = f"{who}: no key, and no {account}" + f" ({login.error})" * bool(login.error)
        return [(fail if is_sure else warn)(CHECK, text, kind.login_advice)]
    findings = [ok(CHECK, f"{who}: billed to {account}")]
    if payer.login_dir and _is_billed(agent):
        # No variable shows a key that is in the user's files.
        findings = [ok(CHECK, f"{who}: billed by the token, as the {account} is set up")]
        if displaced := displacement(kind.name, setup):
            findings.append(warn(CHECK, displaced))
    elif payer.login_dir and kind.rotation_advice:
        text = f"{who} and your own {kind.name} share a rotating login, and can log each other out"
        findings.append(warn(CHECK, text, kind.rotation_advice))
    elif variable in kind.metered_keys and not has_own_endpoint:
        keys = [name for name in kind.metered_keys if agent.env.get(name)]
        if other := await _payer_without(runner, agent, *keys):
            text = f"{variable} wins over {kind.name} {other.name}"
            text += ", so each turn is paid for by the token"
            advice = f"to use the subscription, take {' and '.join(keys)} away from the daemon"
            findings.append(warn(CHECK, text, advice))
    elif (
        setup.is_cap
        and variable == LASTING_TOKEN
        and not await _payer_without(runner, agent, variable)
    ):
        text = f"{kind.name} keeps {variable} from its commands, so a cap's workers have no login"
        findings.append(warn(CHECK, text, "if caps start workers, also run `claude` and /login"))
    return findings


async def _payer_without(runner: Runner, agent: AgentEnvironment, *names: str) -> Payer | None:
    """Who would pay without these variables. None if nobody would be logged in."""
    env = {name: value for name, value in agent.env.items() if name not in names}
    login = await logins.check(runner, agent.runtime, agent.settings, env)
    is_in = login.status == "authenticated"
    return agent.kind.payer(agent.setup._replace(env=env)) if is_in else None
