"""Finds what would stop a mission, before anything is written."""

import os
import shutil

from bantou_tx.config import places
from bantou_tx.config.of_runtimes import command_of
from bantou_tx.config.schema import AgentConfig
from bantou_tx.config.secrets import child_environment
from bantou_tx.errors import StartupError
from bantou_tx.missions.plan import Plan
from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes import logins, versions
from bantou_tx.runtimes.registry import RUNTIMES
from bantou_tx.runtimes.runtime import Setup


async def check(runner: Runner, plan: Plan) -> None:
    """Raises StartupError."""
    env = child_environment(plan.config, plan.environ)
    checked = []
    for agent in plan.config.agents:
        program, whole_env = command_of(agent, agent.runtime)[0], env | agent.env
        _require(program, whole_env, f"which runs {agent.name}; install it, or set another runtime")
        has_own_key = RUNTIMES[agent.runtime].has_own_endpoint(agent)
        if (program, whole_env, has_own_key) not in checked:
            await _require_recent(runner, agent.runtime, program, whole_env)
            if not has_own_key:
                await _require_login(runner, agent, whole_env)
            checked.append((program, whole_env, has_own_key))
    landing = plan.config.landing
    if landing.pull_request:
        _require("gh", env, "which opens the pull request; install it, or leave out --pr")
    if plan.survey and landing.push.isidentifier() and landing.push not in plan.survey.remotes:
        raise StartupError(f"{plan.survey.root} has no remote {landing.push} to push to")


async def _require_recent(runner: Runner, runtime: str, program: str, env: dict[str, str]) -> None:
    kind = RUNTIMES[runtime]
    if not kind.oldest:
        return
    version, _ = await versions.ask(runner, program, env)
    if kind.is_too_old(version):
        raise StartupError(
            f"{runtime} {version} is older than {kind.oldest}: {kind.install_advice}"
        )


async def _require_login(runner: Runner, agent: AgentConfig, env: dict[str, str]) -> None:
    kind = RUNTIMES[agent.runtime]
    if kind.may_need_no_login(Setup(agent, env, places.home(env))):
        return
    if (await logins.check(runner, agent.runtime, agent, env)).status == "unauthenticated":
        raise StartupError(f"{agent.runtime} is not logged in: {kind.login_advice}")


def _require(program: str, env: dict[str, str], advice: str) -> None:
    if not shutil.which(program, path=env.get("PATH", os.defpath)):
        raise StartupError(f"cannot find {program}, {advice}")
