"""Names the key or login that a CLI's requests are billed to, without giving it away."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct


class Payer(Struct, frozen=True):
    name: str
    login_dir: Path | None = None
    """Where the CLI keeps its login; None if a variable holds the key."""


def digest(secret: str) -> str:
    return hashlib.sha256(os.fsencode(secret)).hexdigest()[:6]


def by_key(env: Mapping[str, str], variables: Iterable[str]) -> Payer | None:
    """The first of the variables that is set."""
    for variable in variables:
        if key := env.get(variable):
            return Payer(f"{variable} #{digest(key)}")
    return None


def by_login(directory: Path) -> Payer:
    return Payer(f"login in {directory}", directory)
