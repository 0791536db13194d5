"""The cookie that stands for the token in a browser. It is signed, and so needs no storing."""

import hmac
import re

from twisted.web.http_headers import Headers

from bantou_tx import times

LIFETIME = 30 * times.DAY


class Cookies:
    """Issues and checks cookies, with the daemon's token as the signing key."""

    def __init__(self, token: str, clock: times.TellsTime) -> None:
        self._token = token.encode()
        self._clock = clock
        # A browser sends a host's cookies to all its ports, and so to each daemon there.
        self._name = f"bantou-{self._seal('name')[:8]}"
        self._pattern = re.compile(rb"%s=([0-9]{1,16})\.([0-9a-f]{64})" % self._name.encode())

    def issue(self, is_secure: bool) -> str:
        """The value of a Set-Cookie header."""
        expiry = str(times.now(self._clock) + LIFETIME)
        cookie = self._header(f"{expiry}.{self._seal(expiry)}", LIFETIME // times.SECOND)
        return f"{cookie}; Secure" if is_secure else cookie

    def withdraw(self) -> str:
        return self._header("", 0)

    def admit(self, headers: Headers) -> bool:
        sent = b";".join(headers.getRawHeaders(b"cookie", []))
        return any(
            hmac.compare_digest(seal, self._seal(expiry.decode()).encode())
            and int(expiry) > times.now(self._clock)
            for expiry, seal in self._pattern.findall(sent)
        )

    def _header(self, value: str, seconds: int) -> str:
        return f"{self._name}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Strict"

    def _seal(self, text: str) -> str:
        return hmac.digest(self._token, f"cookie:{text}".encode(), "sha256").hex()
