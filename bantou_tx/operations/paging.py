"""Lists in pages. A cursor is the sort key of the last record seen, so a page is one index seek.

rows = tx.stream("SELECT … WHERE id > ? ORDER BY id LIMIT ?", params.after or 0, params.count)
things, cursor = params.cut((row[0], Thing(*row)) for row in rows)
return Things(things=things, next_cursor=cursor)
"""

import re
from collections.abc import Iterable
from typing import Annotated, TypeVar

from msgspec import Meta, json

from bantou_tx.errors import Invalid
from bantou_tx.operations.declare import Params, Result

T = TypeVar("T")

MOST_PER_PAGE = 10_000
MOST_BYTES_PER_PAGE = 8 * 1024 * 1024
EVERYTHING = 2**62
BAD_CURSOR = '"cursor" is not one that this list gave out: leave it out to start over'

Limit = Annotated[int, Meta(ge=1, le=MOST_PER_PAGE)]


class Page(Params, kw_only=True):
    limit: Annotated[Limit | None, Meta(description="The most to return. Default: all.")] = None
    cursor: Annotated[str | int | None, Meta(description="The last page's nextCursor.")] = None

    @property
    def after(self) -> int | None:
        """The key to continue from, or None on the first page."""
        if self.cursor in (None, ""):
            return None
        if not re.fullmatch(r"-?[0-9]{1,18}", str(self.cursor)):
            raise Invalid(BAD_CURSOR)
        return int(self.cursor)

    @property
    def count(self) -> int:
        """How many rows to read: the one past the limit shows that another page follows."""
        return self.limit + 1 if self.limit else EVERYTHING

    def cut(self, found: Iterable[tuple[int, T]]) -> tuple[list[T], str | None]:
        """Turn `count` pairs of key and record into the page and its `nextCursor`.

        Large records make a page shorter, but never empty. Hand them over as they are read.
        """
        if not self.limit:
            # wanman's clients ask for everything, and know no cursor.
            return [record for _, record in found], None
        return _fill(found, self.limit)


class Rows(Page, kw_only=True):
    """For a list that is a bare array, and so has no place for a `nextCursor`."""

    limit: Annotated[Limit | None, Meta(description="The most to return. Default: 100.")] = None
    cursor: Annotated[str | int | None, Meta(description="The last page's last id.")] = None

    @property
    def count(self) -> int:
        return self.limit or 100

    def fit(self, found: Iterable[T]) -> list[T]:
        """A page that is short for its bytes is not the last: only an empty one is."""
        return _fill(enumerate(found), self.count)[0]


class Paged(Result, kw_only=True):
    next_cursor: str | None = None
    """Left out on the last page."""


def _fill(found: Iterable[tuple[int, T]], limit: int) -> tuple[list[T], str | None]:
    page: list[T] = []
    room, last = MOST_BYTES_PER_PAGE, 0
    for key, record in found:
        room -= len(json.encode(record))
        if len(page) == limit or (page and room < 0):
            return page, str(last)
        page.append(record)
        last = key
    return page, None
