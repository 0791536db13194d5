"""The file that keeps what a session's process printed during its turns."""

import os
import re
from contextlib import suppress
from pathlib import Path

from twisted.logger import Logger

from bantou_tx.runtimes.launch import Launch

HIDDEN = b"[hidden]"
SHORTEST_SECRET = 12

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS)\Z")
log = Logger()


def secrets_of(launch: Launch) -> list[bytes]:
    """What an agent would give away by printing its environment."""
    values = [
        value
        for name, value in launch.env.items()
        if _SECRET_NAME.search(name) and not value.startswith("/")
    ]
    if launch.team:
        values.append(max(re.findall(r"[\w-]+", launch.team.mcp_url), key=len, default=""))
    return [os.fsencode(value) for value in values if len(value) >= SHORTEST_SECRET]


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


class SessionLog:
    """Open for one turn. A log that cannot be written is reported once, and the turn goes on."""

    def __init__(self, path: Path, heading: str, secrets: list[bytes]) -> None:
        self._path = path
        self._secrets = secrets
        self._longest_secret = max(map(len, secrets), default=0)
        self._held = b""
        self._file: int | None = None
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
            self._file = os.open(path, flags, 0o600)
            size = os.fstat(self._file).st_size
            was_cut_off = size > 0 and os.pread(self._file, 1, size - 1) != b"\n"
        except OSError as error:
            self._give_up(error)
        else:
            self.write(b"\n" * was_cut_off + heading.encode() + b"\n")

    def write(self, data: bytes) -> None:
        if self._file is None:
            return
        data = self._held + data
        for secret in self._secrets:
            data = data.replace(secret, HIDDEN)
        # The end of an unfinished line may be the start of a secret.
        ready = len(data) if data.endswith(b"\n") else max(len(data) - self._longest_secret, 0)
        data, self._held = data[:ready], data[ready:]
        try:
            while data:
                data = data[os.write(self._file, data) :]
        except OSError as error:
            self._give_up(error)

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):
                os.close(self._file)
            self._file = None

    def _give_up(self, error: OSError) -> None:
        log.warn("cannot write {path}: {why}", path=self._path, why=error.strerror)
        self.close()
