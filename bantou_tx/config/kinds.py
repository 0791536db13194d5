"""The kinds of value that the config's keys, and the operations' parameters, are made of."""

from typing import Annotated

from msgspec import Meta, Struct

NAME_PATTERN = r"^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}\Z"


def matching(pattern: str, allowed: str) -> Meta:
    """`allowed` completes "it must be …", for errors and the reference."""
    return Meta(pattern=pattern, extra={"allowed": allowed})


Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(gt=0)]
Amount = Annotated[float, Meta(gt=0)]
Port = Annotated[int, Meta(ge=0, le=65535)]
Text = Annotated[str, Meta(min_length=1)]
Argument = Annotated[str, matching(r"^[^\x00]*\Z", "a string")]
Variable = Annotated[str, matching(r"^[^\x00=]+\Z", "a name without =")]
Url = Annotated[str, matching("^https?://", "a URL that starts with http:// or https://")]
Name = Annotated[
    str, matching(NAME_PATTERN, "a name of 1 to 64 letters, digits, _ and -, not starting with -")
]


class Section(Struct, frozen=True, rename="camel"):
    pass
