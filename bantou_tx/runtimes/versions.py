"""Reading and comparing the versions that the CLIs tell."""

import re


def named_in(text: str) -> str | None:
    found = re.search(r"\d{1,9}\.\d{1,9}\.\d{1,9}", text)
    return found[0] if found else None


def is_older(version: str, other: str) -> bool:
    """A build from source calls itself 0.0.0, whatever its age."""
    return [0, 0, 0] < [*map(int, version.split("."))] < [*map(int, other.split("."))]
