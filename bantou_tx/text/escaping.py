"""Keeps what peers and agents wrote from acting on a terminal or forging a log line."""

import re

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0)]
_LAYOUT = [0x2028, 0x2029, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in (*_CONTROLS, *_LAYOUT)}
_ESCAPES_WITHIN_LINES = {code: text for code, text in _ESCAPES.items() if chr(code) not in "\n\t"}


def one_line(text: str) -> str:
    """Spell out every control character, line ends included."""
    return text.translate(_ESCAPES)


def printable(text: str) -> str:
    """Spell out every control character but line ends and tabs."""
    return text.replace("\r\n", "\n").translate(_ESCAPES_WITHIN_LINES)


def shortened(text: str, most: int) -> str:
    """On one line, for a title."""
    words = " ".join(text.split())
    return words if len(words) <= most else f"{words[: most - 1]}…"


def mask_credentials(text: str) -> str:
    """Hide the user and password of every URL."""
    return re.sub(r"://[^/\s]*@", "://***@", text)
