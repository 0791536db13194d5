"""A throw-away daemon with the user's `session` settings, on free ports and a small budget."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import Thread

import msgspec

from bantou_tx import times
from bantou_tx.agents.role import owner
from bantou_tx.config import places
from bantou_tx.config.schema import Config, Warm
from bantou_tx.config.secrets import child_environment
from bantou_tx.daemon import program
from bantou_tx.processes import families
from bantou_tx.workspace.files import write_atomically

BUDGET_USD = 2
BUDGET_TOKENS = 1_000_000
TURN_MS = 3 * times.MINUTE
START_SECONDS = 60
STOP_SECONDS = 15
NOT_INHERITED = ("WANMAN_", "AGENT_MESSENGER_", "CLAUDE_CODE_MESSAGING_")
"""These would aim it at the user's own ports and files."""


class ScratchDaemon:
    """Starts that daemon as a child process. `close` ends it and all it started."""

    def __init__(self, root: Path, config: Config, environ: Mapping[str, str]) -> None:
        self.workspace = root / "workspace"
        self.log = root / "daemon.log"
        self._config = root / "config.json"
        write_atomically(self._config, msgspec.json.encode(_document(config, self.workspace)))
        env = child_environment(config, environ)
        with open(self.log, "wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._config],
                cwd=root,
                env={name: env[name] for name in env if not name.startswith(NOT_INHERITED)},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def comes_up(self) -> bool:
        deadline = time.monotonic() + START_SECONDS
        while not (self.workspace / places.ADDRESSES_FILE).exists():
            if self._process.poll() is not None or time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return True

    def children(self) -> list[families.Marked]:
        """Its CLIs and all that they have started, detached or not."""
        return families.marked(owner(self.workspace, ""))

    def close(self) -> None:
        # `session.env` may hold keys, and the directory is kept after a failure.
        self._config.unlink()
        with suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=STOP_SECONDS)
        self._process.kill()
        self._process.wait()
        families.end_marked(owner(self.workspace, ""))


def _document(config: Config, workspace: Path) -> dict[str, object]:
    session = msgspec.structs.replace(
        config.session,
        # With no warm process, the second turn has to resume from the disk.
        warm=Warm(max=0),
        timeout_ms=min(config.session.timeout_ms, TURN_MS),
        max_retries=0,
        fallback=None,
    )
    return {
        "workspace": str(workspace),
        "broker": {"port": 0, "discovery": "off"},
        "mcp": {"port": 0},
        "rpc": {"port": 0},
        "session": session,
        "budget": {"perDay": {"usd": BUDGET_USD, "tokens": BUDGET_TOKENS}},
        "retention": {"minFreeDiskMb": 0},
    }


def _stop_with_the_doctor() -> None:
    """Standard input closes when the doctor ends, even if it is killed."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    Thread(target=_stop_with_the_doctor, daemon=True).start()
    program.run(sys.argv[1])
