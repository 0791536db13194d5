"""Text on its way between the forge and the agents, and the mark by which we know our own."""

import hashlib
from collections.abc import Iterable

from bantou_tx.forge.api.contract import Remark
from bantou_tx.text.escaping import printable

MARK = "<!-- bantou "
"""It starts each text of ours. The author does not tell, since the token may be the user's."""
LONGEST = 60_000
"""GitHub takes 65,536 characters."""


def marked(key: str, text: str) -> str:
    return f"{MARK}{key} -->\n{clipped(text, LONGEST)}"


def key_of(body: str) -> str | None:
    return body.removeprefix(MARK).partition(" ")[0] if body.startswith(MARK) else None


def find(remarks: Iterable[Remark], key: str) -> Remark | None:
    """Nobody can know a key before we have posted it, so the first that has it is ours."""
    return next((each for each in remarks if key_of(each.body) == key), None)


def digest(text: str) -> str:
    """Forges change line ends, and the space around a text."""
    return hashlib.sha256("\n".join(text.strip().splitlines()).encode()).hexdigest()[:16]


def clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}… (cut short)"


def quoted(text: str) -> str:
    """No line of it can pass for one of ours."""
    return "\n".join(f"> {line}".rstrip() for line in printable(text.strip()).splitlines())
