"""When a kept session is cheaper to compact than to carry.

Right after a turn its history is in the cache, so a summary costs a tenth of the history and a few
thousand tokens of output. Carrying it costs that tenth in each request, and 1.25 times all of it
whenever the cache has expired. From about 60,000 tokens, the next such wake-up alone costs more.
"""


class Compaction:
    def __init__(self) -> None:
        self._was_due = False
        self._least = 0

    def is_due(self, tokens: int, limit: int) -> bool:
        """Ask once after each turn. `tokens` is the size of its last request."""
        if tokens < limit:
            self._least = 0
        elif self._was_due:
            # Its instructions alone may be that large, and no summary would shorten them.
            self._least = 2 * tokens
        self._was_due = bool(limit) and tokens >= max(limit, self._least)
        self._least *= not self._was_due
        return self._was_due
