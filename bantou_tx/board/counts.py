"""The board's numbers in `health.check`. They come from stored counts, so no table is scanned."""

from msgspec import Struct

from bantou_tx.board.capsules import ACTIVE, CAPSULES
from bantou_tx.board.initiatives import INITIATIVES
from bantou_tx.store import Transaction


class Counts(Struct, rename="camel"):
    initiatives: int
    active_initiatives: int
    capsules: int
    active_capsules: int


def read(tx: Transaction) -> Counts:
    initiatives, capsules = INITIATIVES.counts(tx), CAPSULES.counts(tx)
    return Counts(
        initiatives=sum(initiatives.values()),
        active_initiatives=initiatives.get("active", 0),
        capsules=sum(capsules.values()),
        active_capsules=sum(capsules.get(status, 0) for status in ACTIVE),
    )
