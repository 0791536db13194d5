"""Holds a real diff against a capsule's `allowedPaths`."""

import posixpath
from collections.abc import Sequence
from fnmatch import fnmatchcase

MOST_NAMED = 50


def trespass(changed: Sequence[str], allowed: Sequence[str]) -> str | None:
    """What to tell the owner, if a path is no allowed file, in no allowed directory or pattern."""
    entries = {posixpath.normpath(entry).strip("/") for entry in allowed}
    patterns = {
        spelling
        for entry in entries
        for spelling in (entry, entry.replace("**/", ""))
        if "*" in entry or "?" in entry
    }
    outside = [path for path in changed if not _is_covered(path, entries, patterns)]
    if not outside:
        return None
    return (
        f"It changes files outside its allowedPaths: {listed(outside)}. Undo those changes,"
        " or add the files with `bantou capsule update --paths`."
    )


def listed(paths: Sequence[str]) -> str:
    more = len(paths) - MOST_NAMED
    return ", ".join(paths[:MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _is_covered(path: str, entries: set[str], patterns: set[str]) -> bool:
    if "." in entries or any(fnmatchcase(path, pattern) for pattern in patterns):
        return True
    while path and path not in entries:
        path = posixpath.dirname(path)
    return bool(path)
