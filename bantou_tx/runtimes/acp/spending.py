"""Works out what a turn has spent, from the little that the protocol lets an agent say."""

from bantou_tx.runtimes.events import Spend, Trouble, summed
from bantou_tx.runtimes.wire import Json

UNREPORTED = "(not reported)"
"""In place of a model's name."""
TOKENS_A_MINUTE = 25_000
SILENT = Trouble(
    "Its CLI reports no usage. So that budgets bind it, each minute of a turn that has begun"
    f" counts as {TOKENS_A_MINUTE:,} tokens."
)


class Meter:
    """The answer to a prompt may have its tokens. Updates have the context's size, and a cost."""

    def __init__(self, is_resumed: bool) -> None:
        self.model = ""
        self.context_tokens = 0
        self._total: float | None = None if is_resumed else 0
        """The session's cost. A resumed one's includes its history, which is paid for."""
        self.begin_turn(0)

    def begin_turn(self, characters: int) -> None:
        self.minutes = 0
        """That the turn has run for since it last told a figure."""
        self._before = self._total
        self._answered: tuple[Spend, ...] = ()
        """For the turn's earlier prompts."""
        self._estimates: list[Spend] = []
        self._size_before = self.context_tokens
        self._is_new_request = True

    def tool_ended(self) -> None:
        self._is_new_request = True

    def read_update(self, update: Json) -> None:
        if update["cost"]["currency"].text == "USD":
            total = update["cost"]["amount"].amount
            if self._before and total < self._before:
                # This agent counts from nothing in each process.
                self._before = 0
            self._total, self.minutes = total, 0
        if not (size := update["used"].count):
            return
        if self._is_new_request:
            self._size_before, self._is_new_request = self.context_tokens, False
        else:
            self._estimates.pop()
        # What the request repeats is taken to be read from a cache, at a tenth of the price.
        cached = min(self._size_before, size) * 9 // 10
        self._estimates.append(Spend(self.model, size - cached, 0, cached))
        self.context_tokens, self.minutes = size, 0

    def read_answer(self, usage: Json) -> None:
        names = ("inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens")
        given, made, read, written = (usage[name].count for name in names)
        thought = usage["thoughtTokens"].count
        # Agents differ on whether the input includes what is cached, and the total tells.
        if usage["totalTokens"].count < given + made + read + written:
            given = max(given - read - written, 0)
        spends = self._estimates
        if given or made:
            # They also differ on whether it covers the whole turn, or only the last request.
            sizes = [each.input_tokens + each.cache_read_tokens for each in spends]
            is_of_the_last = given + read + written < sum(sizes) - sum(sizes[:-1]) / 2
            told = Spend(self.model, given, made + thought, read, written)
            spends, self.minutes = [*spends[:-1] * is_of_the_last, told], 0
        self._answered = summed((*self._answered, *spends))
        self._estimates, self._is_new_request = [], True

    @property
    def has_figures(self) -> bool:
        return bool(self._answered or self._estimates or self._usd)

    @property
    def _usd(self) -> float | None:
        if self._before is None or self._total is None:
            return None
        return round(self._total - self._before, 10) or None

    def spends(self) -> tuple[Spend, ...]:
        guessed = (Spend(UNREPORTED, self.minutes * TOKENS_A_MINUTE, 0),) * bool(self.minutes)
        priced = (Spend(self.model, 0, 0, usd=self._usd),) * self.has_figures
        return summed((*self._answered, *self._estimates, *priced, *guessed))
