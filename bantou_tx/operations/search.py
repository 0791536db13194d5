"""search"""

import re
from typing import Annotated

from msgspec import Meta

from bantou_tx.board.search import index, query, terms
from bantou_tx.board.search.sources import SOURCES, Kind
from bantou_tx.errors import Invalid
from bantou_tx.operations.board_params import Word
from bantou_tx.operations.declare import ANYONE, Caller, Params, operation
from bantou_tx.operations.paging import BAD_CURSOR, Paged
from bantou_tx.store import Store

NEWEST = 10**17


class Search(Params):
    query: Annotated[
        str,
        Meta(min_length=1, max_length=256, description='Words and "phrases", all to be found.'),
    ]
    kinds: Annotated[list[Kind] | None, Meta(description="Default: all.")] = None
    agent: Annotated[Word | None, Meta(description="Only what is by, from or to it.")] = None
    limit: Annotated[int, Meta(ge=1, le=200, description="The most to return.")] = 20
    cursor: Annotated[str | None, Meta(description="The last page's nextCursor.")] = None


class Hits(Paged):
    hits: list[query.Hit]


@operation("search", callers=ANYONE, reads=True)
async def search(store: Store, caller: Caller, params: Search) -> Hits:
    """Find text in tasks, artifacts, messages and turns, newest first."""
    if not (wanted := terms.of_query(params.query)):
        raise Invalid('"query" is blank: give a word to look for')
    below = _from_cursor(params.cursor)
    sources = {one: below[one.kind] for one in SOURCES if one.kind in (params.kinds or below)}
    await index.catch_up(store, sources)
    found = await store.read(
        query.find, wanted, sources, params.agent, caller.agent, params.limit + 1
    )
    hits = [hit for _, hit in found[: params.limit]]
    below.update((hit.kind, key) for key, hit in found[: params.limit])
    cursor = ".".join(map(str, below.values())) if len(found) > len(hits) else None
    return Hits(hits=hits, next_cursor=cursor)


def _from_cursor(cursor: str | None) -> dict[Kind, int]:
    """A cursor is the last key seen of each kind."""
    keys = cursor.split(".") if cursor else [str(NEWEST)] * len(SOURCES)
    if len(keys) != len(SOURCES) or not all(re.fullmatch(r"[0-9]{1,18}", key) for key in keys):
        raise Invalid(BAD_CURSOR)
    return {source.kind: int(key) for source, key in zip(SOURCES, keys, strict=True)}
