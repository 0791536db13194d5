"""How text and queries are spelled in the index.

The index knows runs of three characters, and a Japanese word often has two. So beside its text a
record has *marks*: its short pieces, each padded to three characters, and its agents' names.
Marks are made with control characters, which `plain` takes out of every text and query.
"""

import re
import zlib
from collections.abc import Iterable

_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_TERM = re.compile(r'"([^"]+)"|(\S+)')
# "ci" should find the word and not "decide", but other scripts put no space between words.
_SHORT_WORD = re.compile(r"(?<![a-z0-9])[a-z0-9]{1,2}(?![a-z0-9])")
_OTHER_CHARACTER = re.compile(r"[^ a-z0-9]")
_OTHER_PAIR = re.compile(r"(?=([^ a-z0-9][^ ]|[^ ][^ a-z0-9]))")
_PRIVATE_USE = 0xF0000

AROUND = 80
"""How many characters a snippet shows on each side of the match."""


def plain(text: str) -> str:
    return _BLANKS.sub(" ", text).strip()


def marks(text: str, names: Iterable[str]) -> str:
    text = text.lower()
    patterns = (_SHORT_WORD, _OTHER_CHARACTER, _OTHER_PAIR)
    pieces = {piece for pattern in patterns for piece in pattern.findall(text)}
    return "".join([*map(_padded, pieces), *map(_name, names)])


def of_query(query: str) -> list[str]:
    """Words, and phrases in double quotes. Nothing else is syntax."""
    found = (phrase.strip() or word for phrase, word in _TERM.findall(plain(query)))
    return [term for term in found if term]


def phrases(terms: Iterable[str], names: Iterable[str]) -> list[tuple[str, str]]:
    """What a record with every term and every name holds, and in which column."""
    return [
        *(("text", term) if len(term) > 2 else ("marks", _padded(term.lower())) for term in terms),
        *(("marks", _name(name)) for name in names),
    ]


def snippet(text: str, terms: Iterable[str]) -> str:
    longest = max(terms, key=len)
    pattern = re.escape(longest)
    if _SHORT_WORD.fullmatch(longest.lower()):
        pattern = f"(?<![a-z0-9]){pattern}(?![a-z0-9])"
    match = re.search(pattern, text, re.IGNORECASE)
    start, end = match.span() if match else (0, 0)
    start, end = max(start - AROUND, 0), end + AROUND
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"


def _padded(piece: str) -> str:
    return piece.ljust(3, "\x01")


def _name(name: str) -> str:
    """A name hashed to one trigram, since a team's names look alike. Two names may collide."""
    digest = zlib.crc32(name.encode())
    return "\x02" + "".join(chr(_PRIVATE_USE + (digest >> shift) % 2**15) for shift in (0, 15))
