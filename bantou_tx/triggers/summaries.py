"""The part of a delivery that goes into a prompt. The agent can fetch the rest."""

from itertools import islice
from typing import Any

from msgspec import json

MOST_BYTES = 4000

# Most of a GitHub payload is API addresses, and the same accounts and repository many times over.
GITHUB_FIELDS = frozenset(
    "action after before body compare conclusion context deleted description details_url draft"  # noqa: SIM905
    " environment forced head_branch head_sha html_url id line merged message name number path ref"
    " ref_type sha state status tag_name target_url title".split()
)
# Characters of a string, items of a list or an object, and levels: each is tried in turn.
ALLOWANCES = ((2500, 40, 6), (1000, 20, 4), (300, 12, 3), (100, 8, 2), (40, 5, 1))


def of_github(value: Any) -> Any:
    if isinstance(value, list):
        return [of_github(item) for item in value]
    if not isinstance(value, dict):
        return value
    if name := value.get("login") or value.get("full_name"):
        return name
    kept = {
        field: of_github(part)
        for field, part in value.items()
        if field in GITHUB_FIELDS or isinstance(part, dict | list)
    }
    return {field: part for field, part in kept.items() if part not in (None, {}, [])}


def abridge(value: object) -> str:
    """JSON of at most MOST_BYTES, with `…` wherever something is left out."""
    text = json.encode(value)
    for allowance in ALLOWANCES:
        if len(text) > MOST_BYTES:
            text = json.encode(_clip(value, *allowance))
    return text.decode() if len(text) <= MOST_BYTES else '"…"'


def _clip(value: object, characters: int, items: int, levels: int) -> object:
    if isinstance(value, str) and len(value) > characters:
        return value[:characters] + "…"
    if not isinstance(value, dict | list):
        return value
    if not levels:
        return "…"
    parts = value.values() if isinstance(value, dict) else value
    clipped = [_clip(part, characters, items, levels - 1) for part in islice(parts, items)]
    more = [f"… {len(value) - items} more"] if len(value) > items else []
    if isinstance(value, list):
        return clipped + more
    names = [name[:characters] for name in islice(value, items)]
    return dict(zip([*names, "…"], clipped + more, strict=False))
