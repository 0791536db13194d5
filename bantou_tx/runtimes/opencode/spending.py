"""A turn's tokens and dollars, from what our plugin tells of each request."""

from typing import ClassVar

from msgspec import structs

from bantou_tx.runtimes.acp.spending import Meter
from bantou_tx.runtimes.events import CHARACTERS_PER_TOKEN, Spend, summed
from bantou_tx.runtimes.wire import Json


class RequestMeter(Meter):
    """A request is reported once its tools have run, and one that is cut off never.

    That one is billed all the same, so until its report its input counts as the last one's did.
    """

    _opening: ClassVar[dict[str, Spend]] = {}
    """By model: the first request of the latest process."""

    def __init__(self, is_resumed: bool) -> None:
        super().__init__(is_resumed)
        self._last: Spend | None = None

    def begin_turn(self, characters: int) -> None:
        super().begin_turn(characters)
        self._characters = characters
        self._spent: tuple[Spend, ...] = ()
        self._unreported: tuple[Spend, ...] = ()

    def request_began(self, model: str) -> None:
        # One that is tried again after it broke off is billed twice.
        self._spent = summed(self._spent + self._unreported)
        guess = Spend(model, self._characters // CHARACTERS_PER_TOKEN, 0)
        like = self._last or self._opening.get(model) or guess
        self._unreported = (structs.replace(like, model=model, output_tokens=0),)

    def read_request(self, told: Json) -> None:
        tokens, cache = told["tokens"], told["tokens"]["cache"]
        given, read, written = tokens["input"].count, cache["read"].count, cache["write"].count
        made = tokens["output"].count + tokens["reasoning"].count
        # A model whose price it does not know costs 0.
        spend = Spend(told["model"].text, given, made, read, written, told["cost"].amount or None)
        self._unreported = ()
        if given or made:
            if self._last is None:
                self._opening[spend.model] = spend
            self._last, self._spent = spend, summed((*self._spent, spend))
            self.context_tokens = given + read + written

    @property
    def has_figures(self) -> bool:
        return bool(self._spent or self._unreported) or super().has_figures

    def spends(self) -> tuple[Spend, ...]:
        """If the plugin was not loaded, there is only what the protocol gives."""
        return summed(self._spent + self._unreported) or super().spends()
