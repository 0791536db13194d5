"""A command in a real pseudo-terminal, with a person at it. All of this blocks."""

import os
import re
import subprocess
import termios
import threading
from contextlib import suppress

from tests.support.waiting import PATIENCE, until

_CODES = re.compile(rb"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[^\[\]])|\s")
_ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}


class Terminal:
    def __init__(self, case, argv, **options):
        self.printed = b""
        self._ours, self._theirs = os.openpty()
        self.resize(40, 120)
        self.modes_before = self.modes
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._theirs)
        self.process = subprocess.Popen(["setsid", "--ctty", *argv], **streams, **options)
        reader = threading.Thread(target=self._read, daemon=True)
        reader.start()
        case.addCleanup(os.close, self._ours)
        case.addCleanup(reader.join, PATIENCE)
        case.addCleanup(os.close, self._theirs)
        case.addCleanup(self.process.wait, PATIENCE)
        case.addCleanup(self.process.kill)

    @property
    def modes(self):
        return termios.tcgetattr(self._ours)

    def resize(self, rows, columns):
        termios.tcsetwinsize(self._ours, (rows, columns))

    def press(self, keys):
        os.write(self._ours, keys.encode())

    def shows(self, text):
        """An interface moves its cursor for a space, so spaces do not count."""
        return _CODES.sub(b"", text.encode()) in _CODES.sub(b"", self.printed)

    def wait_for(self, text):
        try:
            until(lambda: self.shows(text))
        except AssertionError:
            words = _CODES.sub(b" ", self.printed).decode(errors="replace").split()
            raise AssertionError(f"no {text!r} in: {' '.join(words[-400:])}") from None

    def _read(self):
        with suppress(OSError):
            while output := os.read(self._ours, 65536):
                self.printed += output
                for question, answer in _ANSWERS.items():
                    os.write(self._ours, answer * output.count(question))
