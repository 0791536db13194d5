"""The cookie that stands for the token in a browser. It is signed, and holds its expiry."""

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
        self._last_expiry = 0
        # A browser sends a host's cookies to all its ports, and so to each daemon there.
        self._name = f"bantou-{self._seal('name')[:8]}"
        self._pattern = re.compile(rb"%s=([0-9]{1,16})\.([0-9a-f]{64})" % self._name.encode())

    def issue(self, is_secure: bool) -> str:
        """The value of a Set-Cookie header. No two have the same expiry."""
        due = times.now(self._clock) + LIFETIME
        self._last_expiry = max(due, self._last_expiry + 1)
        expiry = str(self._last_expiry)
        cookie = self._header(f"{expiry}.{self._seal(expiry)}", LIFETIME // times.SECOND)
        return f"{cookie}; Secure" if is_secure else cookie

    def withdraw(self) -> str:
        return self._header("", 0)

    def expiries(self, headers: Headers) -> list[int]:
        """Of the cookies that we have issued."""
        sent = b";".join(headers.getRawHeaders(b"cookie", []))
        return [
            int(expiry)
            for expiry, seal in self._pattern.findall(sent)
            if hmac.compare_digest(seal, self._seal(expiry.decode()).encode())
        ]

    def _header(self, value: str, seconds: int) -> str:
        return f"{self._name}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Strict"

    def _seal(self, text: str) -> str:
        return hmac.digest(self._token, f"cookie:{text}".encode(), "sha256").hex()
