"""Finds what would stop a mission, before anything is written."""

import os
import shutil

from bantou_tx.agents.guards.setbacks import LOGIN_ADVICE
from bantou_tx.config.secrets import child_environment
from bantou_tx.errors import StartupError
from bantou_tx.missions.plan import Plan
from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes import logins


async def check(runner: Runner, plan: Plan) -> None:
    """Raises StartupError."""
    env = child_environment(plan.config, plan.environ)
    checked = []
    for agent in plan.config.agents:
        program, whole_env = getattr(agent, agent.runtime), env | agent.env
        _require(program, whole_env, f"which runs {agent.name}; install it, or set another runtime")
        has_own_key = agent.runtime == "claude" and (agent.base_url or agent.api_key)
        if not has_own_key and (program, whole_env) not in checked:
            login = await logins.check(runner, agent.runtime, agent, whole_env)
            if login.status == "unauthenticated":
                advice = LOGIN_ADVICE[agent.runtime]
                raise StartupError(f"{agent.runtime} is not logged in: {advice}")
            checked.append((program, whole_env))
    landing = plan.config.landing
    if landing.pull_request:
        _require("gh", env, "which opens the pull request; install it, or leave out --pr")
    if plan.survey and landing.push.isidentifier() and landing.push not in plan.survey.remotes:
        raise StartupError(f"{plan.survey.root} has no remote {landing.push} to push to")


def _require(program: str, env: dict[str, str], advice: str) -> None:
    if not shutil.which(program, path=env.get("PATH", os.defpath)):
        raise StartupError(f"cannot find {program}, {advice}")
