"""Splits a child's output into lines, in bounded memory however long they are."""

import re
from collections.abc import Callable

import msgspec

LONGEST_LINE = 4 * 1024 * 1024
LONGEST_STRING = 1024 * 1024
SHORT_STRING = 256
CUT = b"... [cut]"

_STRING_BODY = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)


class Lines:
    """An overlong line goes to `spill` as it comes, and to `deliver` with its strings cut."""

    def __init__(
        self, deliver: Callable[[bytes, bool], None], spill: Callable[[bytes], None]
    ) -> None:
        self._deliver = deliver
        self._spill = spill
        self._line = bytearray()
        self._outline: _Outline | None = None

    def feed(self, data: bytes) -> None:
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._add(end)
            self.end_line()
        self._add(rest)

    def end_line(self) -> None:
        if outline := self._outline:
            self._outline = None
            self._spill(b"\n")
            self._deliver(bytes(outline.kept), True)
        elif line := bytes(self._line):
            self._line.clear()
            self._deliver(line, False)

    def _add(self, piece: bytes) -> None:
        if self._outline is None:
            self._line += piece
            if len(self._line) <= LONGEST_LINE:
                return
            piece, self._outline = bytes(self._line), _Outline()
            self._line.clear()
        self._spill(piece)
        self._outline.feed(piece)


class _Outline:
    """A JSON text with only the start of each long string. Its type may come last."""

    def __init__(self) -> None:
        self.kept = bytearray()
        self._string: bytearray | None = None
        self._is_cut = False
        self._backslash = b""

    def feed(self, piece: bytes) -> None:
        piece, self._backslash, at = self._backslash + piece, b"", 0
        while at < len(piece) and len(self.kept) < LONGEST_LINE:
            if self._string is not None:
                at = self._read_string(self._string, piece, at)
            elif (quote := piece.find(b'"', at)) >= 0:
                self.kept += piece[at:quote]
                self._string, self._is_cut, at = bytearray(), False, quote + 1
            else:
                self.kept += piece[at:]
                return

    def _read_string(self, string: bytearray, piece: bytes, start: int) -> int:
        body = _STRING_BODY.match(piece, start)
        assert body
        end = body.end()
        most = LONGEST_STRING if len(self.kept) < LONGEST_LINE // 2 else SHORT_STRING
        room = most - len(string)
        string += piece[start : min(end, start + room)]
        self._is_cut |= end - start > room
        if piece[end : end + 1] == b'"':
            self.kept += b'"%b"' % (
                _whole_characters(string) + CUT if self._is_cut else bytes(string)
            )
            self._string = None
        else:
            self._backslash = piece[end:]
        return end + 1


def _whole_characters(string: bytearray) -> bytes:
    # The longest spelling of one character is an escaped surrogate pair.
    for surplus in range(len(rb"\ud83d\ude00")):
        start = bytes(string[: len(string) - surplus])
        try:
            msgspec.json.decode(b'"%b"' % start)
        except ValueError:
            continue
        return start
    return b""
