"""Where a daemon listens, and what lets a caller in."""

import re

from bantou_tx.client.errors import ClientError

_URL = r"(https?)://((\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::([0-9]{1,5}))?)(/[!-~]*)?"


class Address:
    """A daemon's URL in its parts, with the token and the CA file to use there."""

    def __init__(self, url: str, token: str = "", ca: str = "") -> None:
        parts = re.fullmatch(_URL, url.strip(), re.ASCII)
        if not parts or int(parts[4] or 0) > 65535:
            raise ClientError("the daemon's URL must look like http://127.0.0.1:3120")
        if not (token.isascii() and token.isprintable()):
            raise ClientError("the token must be one line of ASCII")
        self.is_tls = parts[1] == "https"
        self.authority = parts[2]
        self.host = parts[3].strip("[]")
        self.port = int(parts[4] or (443 if self.is_tls else 80))
        self.path = (parts[5] or "").rstrip("/")
        """It may hold an agent's credential, so it is never shown."""
        self.token = token
        self.ca = ca
        """The PEM file that signs its certificate, if the system does not."""

    def __str__(self) -> str:
        return f"{'https' if self.is_tls else 'http'}://{self.authority}"
