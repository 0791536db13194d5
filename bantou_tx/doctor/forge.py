"""Whether the forge's repository is found, and the token may do its work. Nothing is changed."""

from collections.abc import Mapping
from pathlib import Path

from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Config
from bantou_tx.doctor.findings import Finding, fail, ok
from bantou_tx.errors import Refusal
from bantou_tx.git.repository import Repository
from bantou_tx.processes.runner import Runner

CHECK = "forge"


async def check(runner: Runner, config: Config, environ: Mapping[str, str]) -> list[Finding]:
    return [await _finding(runner, LiveConfig(config, environ))] if config.forge else []


async def _finding(runner: Runner, live: LiveConfig) -> Finding:
    from bantou_tx.forge.api.connecting import connect

    git = Repository(runner, lambda: live.child_env, Path(live.current.git_root))
    advice = 'correct that, or remove "forge" from the config'
    try:
        connection = await connect(runner.reactor, runner.clock, live, git)
        address = f"{connection.url}/{connection.repo}"
        advice = f"see that {address} is right and is up, and that the token is still good"
        if lacking := await connection.forge.lacks():
            text = f"the token for {address} needs {'; '.join(lacking)}"
            return fail(CHECK, text, "grant that, or correct forge.token and forge.repo")
        advice = "the API answers, so look at git's own http settings, such as its proxy and CA"
        await connection.remote.reach()
    except Refusal as error:
        return fail(CHECK, str(error), advice)
    return ok(CHECK, f"the token has its rights at {address}, and git reaches it")
