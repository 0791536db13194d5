"""Moves a session that is one file between the homes that may hold it. It blocks."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from bantou_tx.sandbox.untrusted import Untrusted

ANY_ID = "????????-????-????-????-????????????"

Place = tuple[Path, Path]
"""A root that is trusted, and the CLI's directory below it."""


def bring(pattern: str, session: str, to: Place, homes: set[Place], users: Place) -> None:
    """`pattern` finds its file in a place, with `{}` for the id."""
    # A part of an id would match the user's own sessions.
    places = {*homes, users} if re.fullmatch(r"[0-9a-f-]{36}", session) else homes
    found = [
        (file.lstat().st_size, root, below, file.relative_to(root / below))
        for root, below in places
        for file in (root / below).glob(pattern.format(session))
    ]
    # A session only grows.
    with suppress(OSError):
        _, root, below, name = max(
            found, key=lambda each: (each[0], each[1:3] == to), default=(0, *to, Path())
        )
        if (root, below) != to and (source := Untrusted(root).open(below / name)):
            with source, Untrusted(to[0]).replacing(to[1] / name) as copy:
                shutil.copyfileobj(source, copy)
