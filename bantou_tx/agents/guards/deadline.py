"""Notices a turn that runs too long or has gone silent."""

from collections.abc import Callable

from bantou_tx import times
from bantou_tx.config.schema import Settings
from bantou_tx.times import Clock, Timer


class Deadline:
    """Counts only while it runs, so that waiting for the operator costs a turn no time."""

    def __init__(
        self,
        clock: Clock,
        settings: Settings,
        last_heard: Callable[[], int],
        expire: Callable[[str], None],
    ) -> None:
        self._clock = clock
        self._settings = settings
        self._last_heard = last_heard
        self._expire = expire
        self._left = settings.timeout_ms
        self._since = 0
        self._timer: Timer | None = None

    def run(self) -> None:
        self._since = times.now(self._clock)
        self._check()

    def pause(self) -> None:
        if self._timer and self._timer.active():
            self._timer.cancel()
            self._left -= times.now(self._clock) - self._since

    def _check(self) -> None:
        now, settings = times.now(self._clock), self._settings
        too_long = self._since + self._left
        too_quiet = max(self._last_heard(), self._since) + settings.silence_ms
        if now >= too_long:
            self._expire(f"it passed timeoutMs ({settings.timeout_ms}ms)")
        elif now >= too_quiet:
            self._expire(f"it printed nothing for silenceMs ({settings.silence_ms}ms)")
        else:
            delay = min(too_long, too_quiet) - now
            self._timer = self._clock.callLater(delay / times.SECOND, self._check)
