"""Runs the operator's checks, which run what agents wrote and so get no secret."""

import re
from pathlib import Path

from bantou_tx.config.places import Environ
from bantou_tx.config.schema import Config
from bantou_tx.config.secrets import MODEL_CREDENTIALS, child_environment
from bantou_tx.operations.core import Core
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.times import SECOND
from bantou_tx.workspace import commands, environment
from bantou_tx.workspace.files import make_private_directory

SCRATCH = "merge.queue"
"""Names the checks' home and worktree. No agent's name has a dot."""
MOST_OUTPUT = 8000

_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|(^|_)AUTH(_|$)"
    r"|^(ANTHROPIC|CLAUDE|OPENAI|CODEX|AWS|AZURE|WANMAN|BANTOU|GIT_CONFIG_(COUNT|VALUE))",
    re.IGNORECASE,
)


def without_secrets(config: Config, environ: Environ) -> dict[str, str]:
    """Beside the daemon's own secrets: the model keys, and whatever looks like a secret."""
    sources = (environ, config.session.env, *(agent.env for agent in config.agents))
    keys = {source.get(name) for source in sources for name in MODEL_CREDENTIALS}
    return {
        name: value
        for name, value in child_environment(config, environ).items()
        if not (_SECRET_NAME.search(name) or value in keys or mask_credentials(value) != value)
    }


class Checker:
    def __init__(self, core: Core, environ: Environ) -> None:
        self._core = core
        self._environ = environ

    def environment(self) -> dict[str, str]:
        config, layout = self._core.config, self._core.layout
        make_private_directory(layout.home(SCRATCH))
        own = {
            "HOME": str(layout.home(SCRATCH)),
            "CI": "1",
            "GIT_CEILING_DIRECTORIES": environment.ceilings(layout),
        }
        base = environment.away_from_home(without_secrets(config, self._environ))
        return base | own | config.landing.env

    async def failure_of(self, command: str, directory: Path) -> str | None:
        """What went wrong, with the output. None if it passed."""
        core = self._core
        limit = core.config.landing.timeout_ms
        argv = ("/bin/sh", "-c", f"exec 2>&1\n{command}")
        done = await commands.run(
            core.reactor, core.clock, argv, directory, self.environment(), limit, MOST_OUTPUT
        )
        if not (done.code or done.timed_out):
            return None
        late = f"took longer than {limit / SECOND:g} s"
        ending = late if done.timed_out else f"exited with {done.code}"
        output = (done.stdout + done.stderr).strip().replace("\0", "")
        return mask_credentials(f"The check `{command}` {ending}:\n{output}")
