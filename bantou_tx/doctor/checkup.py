"""Every check that spends nothing. None needs a daemon or writes to the workspace."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bantou_tx.concurrency.blocking import block_on
from bantou_tx.config import schema, spelling, syntax
from bantou_tx.config.load import Loaded
from bantou_tx.config.secrets import child_environment
from bantou_tx.doctor import (
    agent_environments,
    agents,
    billing,
    clis,
    daemon,
    databases,
    disk,
    forge,
    ports,
    repository,
)
from bantou_tx.doctor.findings import Finding, ok, warn
from bantou_tx.doctor.trial import Trial
from bantou_tx.git.repository import Repository
from bantou_tx.processes.runner import Runner, blocking_runner


def examine(loaded: Loaded, environ: Mapping[str, str], with_check: bool = True) -> list[Finding]:
    with blocking_runner() as runner:
        findings = block_on(_examine(runner, loaded, environ, with_check))
    return [*findings, *daemon.check(loaded.config)]


async def _examine(
    runner: Runner, loaded: Loaded, environ: Mapping[str, str], with_check: bool
) -> list[Finding]:
    config = loaded.config
    env = child_environment(config, environ)
    everyone = agent_environments.of(loaded, env)
    programs, runnable = await clis.check(runner, config, env, everyone)
    findings = [
        *_config(loaded, environ),
        *disk.check(config),
        *await databases.check(runner.reactor, config),
        *await ports.check(runner.reactor, loaded),
        *await repository.check(Repository(runner, env.copy, Path(config.git_root)), config),
        *await forge.check(runner, config, environ),
        *programs,
        *await billing.check(runner, runnable),
        billing.budget(config, runnable),
    ]
    trial = Trial(runner, config, environ)
    try:
        findings += await trial.sandbox()
        findings += agents.check(config, everyone, trial.confined)
        # What has failed already would only fail again.
        failed = {each.check for each in findings if each.status == "fail"}
        if not failed & {"git", "sandbox"}:
            findings += await trial.run([] if "billing" in failed else runnable, with_check)
    finally:
        await trial.close()
    return findings


def variables_in(config: Path | None) -> list[str]:
    """The names of the environment variables that the config file uses."""

    class Names(dict[str, str]):
        def get(self, name: str, default: Any = None) -> str:
            return self.setdefault(name, "0")

    names = Names()
    if config:
        spelling.respelled(syntax.parse(config.read_bytes(), names), schema.Config, names)
    return sorted(names)


def _config(loaded: Loaded, environ: Mapping[str, str]) -> Iterator[Finding]:
    path = loaded.path
    yield ok("config", f"{path} is valid" if path else "there is none, so the defaults apply")
    for warning in loaded.warnings:
        yield warn("config", warning.removeprefix(f"{path}: "))
    if unset := [name for name in variables_in(path) if not environ.get(name)]:
        advice = "set each in the daemon's environment, unless it is meant to be empty"
        yield warn("config", f"it uses variables that are not set: {', '.join(unset)}", advice)
