"""Takes known secrets out of what children print and agents send, before anything keeps it."""

import json
import os
import re
from collections.abc import Callable, Mapping
from urllib.parse import unquote

HIDDEN = b"[hidden]"
SHORTEST_SECRET = 12
SHORTEST_PASSWORD = 8

SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)\Z"
    r"|(\A|_)(SECRET|PASS|PASSWORD|PAT|AUTH|AUTHORIZATION|DSN|WEBHOOK)(_|\Z)",
    re.IGNORECASE,
)
_AGENT_CREDENTIAL = re.compile(rb"(/as/[\w%-]{1,200}\.)[0-9a-f]{32}")
_LONGEST_CREDENTIAL = 240


def passwords_in(url: str) -> list[str]:
    return re.findall(r"://[^/:@]*:([^/]+)@", url) + re.findall(r"[?&]password=([^&]+)", url)


def without_login(text: str) -> str:
    """Its web addresses lose their user and password."""
    return re.sub(r"(https?://)[^/\s]*@", r"\1", text)


class Mask:
    """Call it with bytes, be they JSON or not. It forgets no secret."""

    def __init__(self) -> None:
        self._replacements: dict[bytes, bytes] = {}
        self.longest = _LONGEST_CREDENTIAL

    def __call__(self, data: bytes) -> bytes:
        for secret, replacement in self._replacements.items():
            data = data.replace(secret, replacement)
        return _AGENT_CREDENTIAL.sub(rb"\1" + HIDDEN, data) if b"/as/" in data else data

    def learn(self, variables: Mapping[str, str]) -> None:
        """The values of those that are named like a secret, and the password of any URL."""
        for name, value in variables.items():
            if SECRET_NAME.search(name) and not value.startswith("/"):
                self.add(value)
                self.add(value.removeprefix("Bearer "))
            for password in passwords_in(value):
                self._replace(f":{password}@", b":%b@" % HIDDEN)
                # By itself, one such as `postgres` is also an ordinary word.
                if not password.isalpha():
                    self.add(password, SHORTEST_PASSWORD)
                    self.add(unquote(password), SHORTEST_PASSWORD)

    def add(self, secret: str, shortest: int = SHORTEST_SECRET) -> None:
        # Digits could be part of a number in JSON.
        if len(secret) >= shortest and not secret.isdigit():
            self._replace(secret, HIDDEN)

    def _replace(self, text: str, replacement: bytes) -> None:
        spellings = (text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
        new = dict.fromkeys(map(os.fsencode, spellings), replacement)
        if new.keys() - self._replacements.keys():
            # The longest go first, since one secret may hold another.
            both = sorted((self._replacements | new).items(), key=lambda each: -len(each[0]))
            self._replacements = dict(both)
            self.longest = max(self.longest, len(both[0][0]))


class MaskedStream:
    """Passes output on, but for the end of an unfinished line, which may begin a secret."""

    def __init__(self, mask: Mask, deliver: Callable[[bytes], None]) -> None:
        self._mask = mask
        self._deliver = deliver
        self._held = b""

    def feed(self, data: bytes) -> None:
        data = self._mask(self._held + data)
        ready = max(data.rfind(b"\n") + 1, len(data) - self._mask.longest)
        self._held = data[ready:]
        self._deliver(data[:ready])

    def end(self) -> None:
        held, self._held = self._held, b""
        self._deliver(held)
