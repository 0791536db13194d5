"""CommonMark with tables, less whatever would change a path, a glob or a line of output."""

import re
import time
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

DEEPEST = 20
"""Elements within elements. A list takes two for each of its levels."""
MOST_SECONDS = 1.0
"""Of processor time, for one text."""

_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_BEFORE_EMPHASIS = "([{\"'“‘—–…*_~"  # noqa: RUF001
_AFTER_EMPHASIS = ")]}\"'”’—–…*_~.,:;!?"  # noqa: RUF001


class TooIntricate(Exception):
    """The text passes a limit."""


class _Dialect(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Any other stays text, as `handlers[0](event)` must."""
        return bool(_LINK.match(url))

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


def tokens_of(text: str) -> list[Token]:
    return _PARSER.parse(text, {"deadline": time.thread_time() + MOST_SECONDS})


def _watch_the_time(state: StateInline, silent: bool) -> bool:
    if time.thread_time() > state.env["deadline"]:
        raise TooIntricate
    return False


def _emphasis(state: StateInline, silent: bool) -> bool:
    """The library's rule, with our own say in which marks may open and close."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    marks = state.src[start : state.pos]
    before = state.src[start - 1] if start else " "
    after = state.src[state.pos : min(state.pos + 2, state.posMax)].ljust(2)
    # `__init__`, and the stars of `count(*)` and `"*"`
    is_code = marks.startswith("__") or before + after[0] in ("()", "[]", "{}", '""', "''")
    opens = not is_code and _opens(marks, before, after[0])
    closes = not is_code and _closes(marks, before, after)
    for delimiter in state.delimiters[known:]:
        delimiter.open, delimiter.close = opens, closes
    return True


def _opens(marks: str, before: str, after: str) -> bool:
    # `*.py`, `*/bin`, `*_test.go`
    if after.isspace() or (len(marks) == 1 and after in "./\\_-,"):
        return False
    return before.isspace() or before in _BEFORE_EMPHASIS or _parts_words(marks, before, after)


def _closes(marks: str, before: str, after: str) -> bool:
    # `src/**`, `test_*`, `a*.txt`
    if before.isspace() or before in "/\\" or (len(marks) == 1 and before in "_-"):
        return False
    if after[0] == "." and after[1].isascii() and after[1].isalnum():
        return False
    ends_word = after[0].isspace() or after[0] in _AFTER_EMPHASIS
    return ends_word or _parts_words(marks, after[0], before)


def _parts_words(marks: str, outside: str, inside: str) -> bool:
    """Japanese and Chinese have no spaces. One star between their letters may be a product."""
    if len(marks) == 1:
        return _is_wide(outside) and not outside.isalnum()
    return _is_wide(outside) or (_is_wide(inside) and outside not in "/\\")


def _is_wide(character: str) -> bool:
    return east_asian_width(character) in "WF"


def _unpair_unequal(state: StateInline) -> None:
    """In `**/build and tmp*`, one of the two stars does not belong with the last."""
    for opener in state.delimiters:
        if opener.end >= 0 and {opener.length, state.delimiters[opener.end].length} == {1, 2}:
            opener.end = -1


def _parser() -> MarkdownIt:
    # The library drops what lies past its limit, so ours must be met first.
    parser = _Dialect("commonmark", {"html": False, "maxNesting": DEEPEST + 2})
    parser.enable(["table", "strikethrough"])
    # These would eat the backslash of `me\.ssh`, `&amp;`, a line `[1]: …` and a row of `=`.
    parser.disable(["escape", "entity", "reference", "lheading"])
    parser.inline.ruler.after("text", "time", _watch_the_time)
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.inline.ruler2.after("balance_pairs", "unpair", _unpair_unequal)
    # It compiles its rules on first use, which two threads must not do at once.
    parser.parse("a", {"deadline": float("inf")})
    return parser


_PARSER = _parser()
