"""Reading the journal."""

from typing import Annotated

from msgspec import Meta

from bantou_tx.errors import Conflict
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.operations.turns import Offset
from bantou_tx.store import Change, Transaction, journal

MOST_PER_PAGE = 1000


class ReadJournal(Params):
    cursor: Annotated[
        Offset | None, Meta(description="The `seq` of the last change seen. Default: the newest.")
    ] = None
    tail: Annotated[
        int, Meta(ge=0, le=MOST_PER_PAGE, description="With no cursor, start this far back.")
    ] = 0


class Changes(Result):
    changes: list[Change]
    cursor: int
    missed: int
    """How many changes up to `cursor` retention has removed."""
    more: bool


@operation("journal.read", callers=OPERATOR, reads=True)
def read_journal(tx: Transaction, caller: Caller, params: ReadJournal) -> Changes:
    """Up to 1,000 changes that follow a cursor, oldest first."""
    head = journal.head(tx)
    if params.cursor is None:
        page = page_after(tx, max(head - params.tail, 0))
        page.missed = 0
        return page
    if params.cursor > head:
        raise Conflict(
            f"the journal ends at {head}, so cursor {params.cursor} is from another store or from"
            " before a restore: leave it out to start over"
        )
    return page_after(tx, params.cursor)


def page_after(tx: Transaction, cursor: int) -> Changes:
    changes = journal.after(tx, cursor, MOST_PER_PAGE)
    end = changes[-1].seq if changes else cursor
    # Changes are numbered without gaps.
    missed = end - cursor - len(changes)
    return Changes(changes=changes, cursor=end, missed=missed, more=end < journal.head(tx))
