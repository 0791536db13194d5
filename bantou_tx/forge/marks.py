"""The mark by which we know our own texts on the forge."""

from collections.abc import Iterable

from bantou_tx.forge.api.contract import Remark
from bantou_tx.text.quoting import MARK, clipped

LONGEST = 60_000
"""GitHub takes 65,536 characters."""


def marked(key: str, text: str) -> str:
    return f"{MARK}{key} -->\n{clipped(text, LONGEST)}"


def key_of(body: str) -> str | None:
    return body.removeprefix(MARK).partition(" ")[0] if body.startswith(MARK) else None


def find(remarks: Iterable[Remark], key: str) -> Remark | None:
    """Nobody can know a key before we have posted it, so the first that has it is ours."""
    return next((each for each in remarks if key_of(each.body) == key), None)
