"""When a kept session is cheaper to compact than to carry.

Right after a turn its history is in the cache, so a summary costs a tenth of the history and a few
thousand tokens of output. Carrying it costs that tenth in each request, and 1.25 times all of it
whenever the cache has expired. From about 60,000 tokens, the next such wake-up alone costs more.
"""


class Compaction:
    def __init__(self) -> None:
        self._session: str | None = None
        self._is_just_done = False
        self._least = 0

    def is_due(self, session: str | None, tokens: int, limit: int) -> bool:
        """Ask once after each turn. `tokens` is the size of its last request."""
        if session != self._session or tokens < limit:
            self._least = 0
        elif self._is_just_done:
            # Its instructions alone may be that large, and no summary would shorten them.
            self._least = 2 * tokens
        self._session, self._is_just_done = session, False
        return bool(limit) and tokens >= max(limit, self._least)

    def done(self) -> None:
        self._is_just_done = True
