"""What the board's commands share."""

from __future__ import annotations

from bantou_tx.cli.declare import Argument, Switch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

ID = Argument("id", help="The id, or any unique start of it.")
PRIORITY = Argument("--priority", type=int, help="Larger is more urgent: 1 to 10.")
INITIATIVE = Argument("--initiative", dest="initiative_id", help="Its initiative's id.")
SUBSYSTEM = Argument("--subsystem", help="A label for the part of the project.")
BRAIN = Switch("--brain", help="Read from the brain, which pools other runs and machines.")
SCOPE_TYPE = Argument(
    "--scope-type", choices=("code", "docs", "tests", "ops", "mixed"), help="The kind of work."
)


def short(*ids: str | None) -> str:
    return ",".join(id[:8] for id in ids if id)


def newest(read: Callable[..., list[Any]], limit: int | None) -> list[Any]:
    """Of a list that is a bare array, whose pages are short if its records are large."""
    limit = 100 if limit is None else limit
    found = page = read(limit=limit)
    while page and len(found) < limit:
        page = read(limit=limit - len(found), cursor=page[-1]["id"])
        found = found + page
    return found
