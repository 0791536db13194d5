"""The parameters that several of the board's operations take, with their limits."""

from typing import Annotated, Literal

from msgspec import Meta

from bantou_tx.board.records import TOP_PRIORITY
from bantou_tx.config import kinds
from bantou_tx.errors import Invalid
from bantou_tx.operations.declare import Caller, Params

MOST_PER_LIST = 1000

Word = Annotated[str, Meta(max_length=1024)]
"""A name, label or id. Where it is optional, "" counts as absent."""
Name = Annotated[str, Meta(min_length=1, max_length=1024)]
Names = Annotated[list[Name], Meta(max_length=MOST_PER_LIST)]
Title = Annotated[str, Meta(max_length=4096)]
NewTitle = Annotated[str, Meta(min_length=1, max_length=4096)]
Unchanged = Literal[""] | None
Number = Annotated[int, Meta(ge=0, le=2**53)]
Priority = Annotated[int, Meta(ge=0, le=TOP_PRIORITY)]

PRIORITY = Meta(description="Larger is more urgent; 1 to 10 is usual.")
INITIATIVE = Meta(description="The initiative that it belongs to.")
SUBSYSTEM = Meta(description="A label for the part of the project.")
SCOPE_TYPE = Meta(description="The kind of work.")
STATUS_FILTER = Meta(description="Only those with this status.")
_SIGNATURE = Meta(description="Who acts. Agents need not give it.")

Signature = Annotated[Word | None, _SIGNATURE]
Author = Annotated[kinds.Name | None, _SIGNATURE]
Id = Annotated[Name, Meta(description="The id, or any unique start of it.")]


class ById(Params):
    id: Id


def require_words(name: str, text: str) -> None:
    """A pattern on the parameter would say the same, but lengthen each tool's schema."""
    if not text.strip():
        raise Invalid(f'"{name}" is blank: it needs at least a word')


def signed(caller: Caller, agent: str | None) -> str:
    """Who acts, where the operator has no default name."""
    if name := caller.signed(agent or ""):
        return name
    raise Invalid('"agent" is missing: it must be the name of the agent to act as')
