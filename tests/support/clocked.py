"""The daemon on a clock that runs ahead of the real one by the seconds written in a file."""

import time

from twisted.internet.task import Clock, LoopingCall


class MovedClock(Clock):
    def __init__(self, offset_file):
        super().__init__()
        self._file = offset_file
        self._offset = 0
        LoopingCall(self._tick).start(0.02)

    def seconds(self):
        return time.time() + self._offset

    def _tick(self):
        self._offset = float(self._file.read_text())
        self.advance(0)
