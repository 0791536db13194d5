"""Works out one turn's tokens from codex's running totals."""

from collections import Counter
from typing import ClassVar

from bantou_tx.runtimes.events import CHARACTERS_PER_TOKEN, Spend
from bantou_tx.runtimes.wire import Json

_INPUT = ("inputTokens", "cachedInputTokens", "cacheWriteInputTokens")
_TOKENS = (*_INPUT, "outputTokens")


class Meter:
    """Codex reports a request once its tools have run, and one that is cut off never.

    That one is billed all the same, so until its report it counts as the one before it did.
    """

    _opening: ClassVar[dict[str, Json]] = {}
    """By model: the first request of the latest new thread, of whichever process."""

    def __init__(self) -> None:
        self.model = ""
        self._totals: dict[str, Json] = {}
        """By thread, since a subagent has its own."""
        self._last = self._guess = Json()
        self._spent: Counter[str] = Counter()
        self._unreported: tuple[str, ...] = ()
        """The kinds of token that the request under way has used."""

    @property
    def context_tokens(self) -> int:
        return self._last["inputTokens"].count

    def begin_turn(self, characters: int) -> None:
        self._spent.clear()
        self._guess = Json({"inputTokens": characters // CHARACTERS_PER_TOKEN})
        self._unreported = ()

    def request_sent(self) -> None:
        self._unreported = _INPUT

    def request_answered(self) -> None:
        self._unreported = _TOKENS

    def nothing_under_way(self) -> None:
        self._unreported = ()

    def read_totals(self, thread: str, usage: Json, is_new: bool) -> bool:
        """Says whether they report a request. A failed one repeats the last figures.

        `is_new` says that the thread began in this process.
        """
        before, self._totals[thread] = self._totals.get(thread), usage["total"]
        if before is not None:
            more = Counter({n: usage["total"][n].count - before[n].count for n in _TOKENS})
        elif is_new or self._unreported == _TOKENS:
            more = Counter({name: usage["last"][name].count for name in _TOKENS})
            self._opening[self.model] = usage["last"]
        else:
            # A resumed thread tells what it has spent in its whole life, at times in mid-turn.
            more = Counter()
        self._spent += +more
        self._last = usage["last"]
        return bool(+more)

    def spends(self) -> tuple[Spend, ...]:
        like = self._last or self._opening.get(self.model) or self._guess
        tokens = self._spent + Counter({name: like[name].count for name in self._unreported})
        given, read, written, made = (tokens[name] for name in _TOKENS)
        spend = Spend(self.model, max(given - read - written, 0), made, read, written)
        return (spend,) if given or made else ()
