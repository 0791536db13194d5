"""Keeps the machine from idle sleep with the system's own tool. It runs in the watchdog."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

LINGER_SECONDS = 60.0
"""A machine that nobody has touched for hours would sleep in the first gap between two turns."""
VARIABLES = ("PATH", "DBUS_SYSTEM_BUS_ADDRESS")
"""What the tool needs of the daemon's environment."""

if sys.platform == "darwin":
    _TOOL = ("caffeinate", "-i")
else:
    # `--what=sleep` could also keep a laptop awake whose owner has closed it.
    _TOOL = ("systemd-inhibit", "--what=idle", "--who=bantou", "--why=Agents are at work")


class IdleSleep:
    """The tool holds for as long as a `cat` that reads from us, so it cannot outlive us."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.allowed_at: float | None = None
        """None while sleep is allowed. Until then, a tool that has failed is not tried again."""
        self._say = say
        self._tool: subprocess.Popen[bytes] | None = None
        self._has_complained = False

    def put_off(self, now: float) -> None:
        if self.allowed_at is None:
            self._start()
        self.allowed_at = now + LINGER_SECONDS

    def review(self, now: float) -> None:
        if self._tool and self._tool.poll() is not None:
            self._complain(self._end(self._tool))
        if self.allowed_at is not None and now >= self.allowed_at:
            self.allow()

    def allow(self) -> None:
        self.allowed_at = None
        if self._tool:
            self._end(self._tool)

    def _start(self) -> None:
        pipe = subprocess.PIPE
        try:
            self._tool = subprocess.Popen([*_TOOL, "cat"], stdin=pipe, stdout=pipe, stderr=pipe)
        except OSError as error:
            self._complain(str(error.strerror))

    def _end(self, tool: subprocess.Popen[bytes]) -> str:
        """Returns what it has said."""
        self._tool, said = None, b""
        with tool:
            with suppress(subprocess.TimeoutExpired):
                _, said = tool.communicate(timeout=0.5)
            tool.kill()
        return " ".join(said.decode(errors="replace").split()) or f"exit code {tool.returncode}"

    def _complain(self, why: str) -> None:
        if not self._has_complained:
            self._has_complained = True
            self._say(f"the machine may go to sleep while agents work: {_TOOL[0]}: {why[:200]}")
