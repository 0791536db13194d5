"""The files that a task may touch. No new scope overlaps that of a task that runs beside it."""

import posixpath
from collections.abc import Callable
from itertools import accumulate

from msgspec import Struct

from bantou_tx.board import reservations
from bantou_tx.board.records import short
from bantou_tx.board.reservations import Key
from bantou_tx.errors import Invalid, OverLimit
from bantou_tx.store import Transaction

DEEPEST = 64


class Scope(Struct, omit_defaults=True, frozen=True):
    paths: list[str]
    patterns: list[str] = []
    """Directories, each with everything in it. A final `/**` or `/*` is the only glob."""


def keys(scope: Scope) -> set[Key]:
    trees = (pattern.removesuffix("/**").removesuffix("/*") for pattern in scope.patterns)
    return {
        *(("task path", posixpath.normpath(path)) for path in scope.paths),
        *(("task tree", posixpath.normpath(tree)) for tree in trees),
    }


def require_free(tx: Transaction, task: str, scope: Scope, ordered: Callable[[], set[str]]) -> None:
    """`ordered` gives the tasks that come before or after it, which may have the same files."""
    overlapping: set[Key] = set()
    inside: list[Key] = []
    for kind, name in keys(scope):
        parts = name.split("/")
        if len(parts) > DEEPEST:
            raise OverLimit(f'"scope" has a path that is too deep: the limit is {DEEPEST} levels')
        overlapping.add(("task path", name))
        overlapping.update(("task tree", tree) for tree in accumulate(parts, "{}/{}".format))
        if kind == "task tree":
            inside += [("task path", name), ("task tree", name)]
    others = reservations.holders(tx, {task}, overlapping, inside)
    if others and (others := reservations.holders(tx, {task, *ordered()}, overlapping, inside)):
        raise Invalid(
            f"Task scope conflicts with active task(s): {short(others)}."
            " Narrow the scope, order them with --after, or wait until they have finished"
        )
