"""Whether each CLI runs, and in which version."""

from collections import defaultdict
from collections.abc import Mapping

from bantou_tx import times
from bantou_tx.config.of_runtimes import command_of
from bantou_tx.config.schema import Config
from bantou_tx.doctor import agent_environments
from bantou_tx.doctor.agent_environments import AgentEnvironment
from bantou_tx.doctor.findings import Finding, fail, ok, warn
from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes import versions
from bantou_tx.runtimes.registry import RUNTIMES


async def check(
    runner: Runner, config: Config, env: Mapping[str, str], everyone: list[AgentEnvironment]
) -> tuple[list[Finding], list[AgentEnvironment]]:
    """Also returns the agents whose CLI runs."""
    groups = defaultdict(list)
    for agent in everyone:
        groups[agent.runtime, agent.path or agent.program].append(agent)
    findings, runnable = [], []
    for group in groups.values():
        version, trouble = await _version(runner, group[0])
        findings.append(_broken(group, trouble) if trouble else _working(group[0], version))
        runnable += [] if trouble else group
    for runtime in sorted(RUNTIMES.keys() - {agent.runtime for agent in everyone}):
        spare = AgentEnvironment("", runtime, config.session, {**env, **config.session.env}, False)
        if command_of(config.session, runtime) and spare.path:
            findings.append(ok(runtime, f"it is at {spare.path}; no agent uses it"))
    return findings, runnable


async def _version(runner: Runner, agent: AgentEnvironment) -> tuple[str, str]:
    """The version, or else what is wrong."""
    if agent.path is None:
        where = "is not an executable file" if "/" in agent.program else "is not on the PATH"
        return "", f"{agent.program} {where}"
    if not agent.kind.oldest:
        return "", ""
    version, done = await versions.ask(runner, agent.path, agent.env)
    if agent.kind.is_too_old(version):
        return (
            "",
            f"{version} at {agent.path} is older than {agent.kind.oldest}, which bantou needs",
        )
    if version and not done.code:
        return version, ""
    said = (done.stderr or done.stdout).strip()[-300:] or f"exit code {done.code}"
    why = f"no answer within {versions.TIMEOUT_MS // times.SECOND} s" if done.timed_out else said
    return "", f"`{agent.path} --version` failed ({why})"


def _broken(group: list[AgentEnvironment], trouble: str) -> Finding:
    runtime = group[0].runtime
    report = fail if any(agent.is_relied_on for agent in group) else warn
    return report(
        runtime,
        f"{trouble}, so {agent_environments.names(group)} cannot run",
        f'{group[0].kind.install_advice}, or set "{runtime}" in "session" to its path',
    )


def _working(agent: AgentEnvironment, version: str) -> Finding:
    runtime, tested = agent.runtime, agent.kind.tested
    if version and versions.is_older(version, tested):
        text = f"{version} at {agent.path} is older than {tested}, with which bantou is tested"
        return warn(runtime, text, f"update it: `npm install -g {agent.kind.package}`")
    return ok(runtime, f"{version or 'it is'} at {agent.path}")
