"""Runs the operator's checks, which run what agents wrote and so get no secret."""

import re
from pathlib import Path

from bantou_tx.config.live import LiveConfig
from bantou_tx.config.secrets import MODEL_CREDENTIALS
from bantou_tx.processes.runner import Runner
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.workspace import environment
from bantou_tx.workspace.files import make_private_directory
from bantou_tx.workspace.layout import Layout

SCRATCH = "merge.queue"
"""Names the checks' home and worktree. No agent's name has a dot."""
MOST_OUTPUT = 8000

_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|(^|_)AUTH(_|$)"
    r"|^(ANTHROPIC|CLAUDE|OPENAI|CODEX|AWS|AZURE|WANMAN|BANTOU|GIT_CONFIG_(COUNT|VALUE))",
    re.IGNORECASE,
)


def without_secrets(config: LiveConfig) -> dict[str, str]:
    """Beside the daemon's own secrets: the model keys, and whatever looks like a secret."""
    agents = (config.current.session, *config.current.agents)
    sources = (config.environ, *(agent.env for agent in agents))
    keys = {source.get(name) for source in sources for name in MODEL_CREDENTIALS}
    return {
        name: value
        for name, value in config.child_env.items()
        if not (_SECRET_NAME.search(name) or value in keys or mask_credentials(value) != value)
    }


class Checker:
    """Runs a command in the checks' own home, within `landing.timeoutMs`."""

    def __init__(self, runner: Runner, config: LiveConfig, layout: Layout) -> None:
        self._runner = runner
        self._config = config
        self._layout = layout

    def environment(self) -> dict[str, str]:
        layout = self._layout
        make_private_directory(layout.home(SCRATCH))
        own = {
            "HOME": str(layout.home(SCRATCH)),
            "CI": "1",
            "GIT_CEILING_DIRECTORIES": environment.ceilings(layout),
        }
        base = environment.away_from_home(without_secrets(self._config))
        return base | own | self._config.current.landing.env

    async def failure_of(self, command: str, directory: Path) -> str | None:
        """What went wrong, with the output. None if it passed."""
        limit, env = self._config.current.landing.timeout_ms, self.environment()
        if failure := await self._runner.failure_of(command, directory, env, limit, MOST_OUTPUT):
            return mask_credentials("The check `{}` {}:\n{}".format(command, *failure))
        return None
