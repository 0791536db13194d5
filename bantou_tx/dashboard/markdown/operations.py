"""The page sends the texts that it is about to show, and gets their trees."""

from typing import Annotated, Any

from msgspec import Meta
from twisted.internet.threads import deferToThread

from bantou_tx.errors import OverLimit
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation

MOST_TEXTS = 500
MOST_CHARACTERS = 100_000


class Texts(Params):
    texts: Annotated[
        list[str],
        Meta(max_length=MOST_TEXTS, description=f"{MOST_CHARACTERS:,} characters in all."),
    ]


class Trees(Result):
    trees: list[list[Any] | None]
    """For each text its nodes, or null if it is too intricate and is best shown as written.

    A node is a text, or `[tag, attributes, …nodes]`.
    """


@operation("dashboard.markdown", callers=OPERATOR, reads=True)
async def parse(caller: Caller, params: Texts) -> Trees:
    """Read Markdown as the dashboard shows it."""
    if (size := sum(map(len, params.texts))) > MOST_CHARACTERS:
        raise OverLimit(f"the texts have {size:,} characters; the limit is {MOST_CHARACTERS:,}")
    return Trees(trees=await deferToThread(_trees, params.texts))


def _trees(texts: list[str]) -> list[list[Any] | None]:
    # Only a daemon whose page is open pays for the library.
    from bantou_tx.dashboard.markdown.trees import tree_of

    return list(map(tree_of, texts))
