"""Works out one turn's spending from claude's running totals and from its stream."""

from bantou_tx.runtimes.events import Spend
from bantou_tx.runtimes.wire import Json

TOTALS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
STREAMED = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)


class Meter:
    """Only the totals have prices, and only the stream knows of a request that a kill cut off."""

    def __init__(self, is_resumed: bool) -> None:
        self._totals = self._baseline = self._turn_alone = Json()
        self._lacks_baseline = is_resumed
        self._is_settled = False
        self._model = ""
        self._streamed = [0] * len(STREAMED)
        self._request = [0] * len(STREAMED)

    @property
    def context_tokens(self) -> int:
        fresh, _, read, written = self._request
        return fresh + read + written

    def begin_turn(self) -> None:
        self._baseline, self._is_settled = self._totals, False
        self._turn_alone = Json()
        self._streamed = [0] * len(STREAMED)

    def read_totals(self, totals: Json) -> None:
        """Per model, since the session began."""
        if self._lacks_baseline and totals.raw is not None:
            # It was asked for before the first prompt, however late it comes.
            self._baseline, self._lacks_baseline = totals, False
        # A slow reading can arrive after a result that is newer.
        if _size(totals) >= _size(self._totals):
            self._totals = totals

    def read_result(self, result: Json) -> None:
        if result["modelUsage"]:
            self._totals = result["modelUsage"]
            # An older claude leaves out the request that an interrupt has cut off.
            self._is_settled = not result["terminal_reason"].text.startswith("aborted")
            if self._lacks_baseline:
                self._turn_alone = result["model_usage_since_last_result"]
                self._lacks_baseline = False

    def read_stream(self, event: Json) -> None:
        usage = event["usage"]
        if event["type"].text == "message_start":
            self._model, usage = event["message"]["model"].text, event["message"]["usage"]
            self._request = [0] * len(STREAMED)
        for index, name in enumerate(STREAMED if usage else ()):
            more = max(usage[name].count - self._request[index], 0)
            self._request[index] += more
            self._streamed[index] += more

    def spends(self) -> tuple[Spend, ...]:
        tokens, usd = {}, {}
        end, start = (
            (self._turn_alone, Json()) if self._turn_alone else (self._totals, self._baseline)
        )
        for model in end.fields:
            now, before = end[model], start[model]
            tokens[model] = [max(now[name].count - before[name].count, 0) for name in TOTALS]
            usd[model] = round(max(now["costUSD"].amount - before["costUSD"].amount, 0), 10)
        for index, streamed in enumerate(() if self._is_settled else self._streamed):
            unpriced = streamed - sum(counts[index] for counts in tokens.values())
            if unpriced > 0:
                tokens.setdefault(self._model, [0] * len(TOTALS))[index] += unpriced
        return tuple(
            Spend(model, fresh, output, read, written, usd.get(model))
            for model, (fresh, output, read, written) in tokens.items()
            if fresh or output or read or written
        )


def _size(totals: Json) -> int:
    return sum(totals[model][name].count for model in totals.fields for name in TOTALS)
