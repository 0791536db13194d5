"""Text from outside, as it goes into a prompt or to a forge."""

import hashlib

from bantou_tx.text.escaping import printable

MARK = "<!-- bantou "
"""It starts each text that we post. The author does not tell, since the token may be the user's."""


def clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}… (cut short)"


def quoted(text: str) -> str:
    """No line of it can pass for one of ours."""
    return "\n".join(f"> {line}".rstrip() for line in printable(text.strip("\r\n")).splitlines())


def digest(text: str) -> str:
    """Forges change line ends, and the space around a text."""
    return hashlib.sha256("\n".join(text.strip().splitlines()).encode()).hexdigest()[:16]
