"""What a team agent's OpenCode is given of the repository that it works in. It blocks.

OpenCode is kept from reading the repository's settings itself. They could turn our approvals off,
and it would edit them, and wait for npm to install a library beside them.
"""

from pathlib import Path
from typing import Any

from bantou_tx.config.projects import checkout_of
from bantou_tx.runtimes.settings_files import read
from bantou_tx.runtimes.wire import Json

GUIDES = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")
"""The first of these names that is found counts."""
SETTINGS = [f"{place}opencode.{end}" for place in ("", ".opencode/") for end in ("json", "jsonc")]


def of(cwd: Path) -> dict[str, Any]:
    """For our plugin, which adds it to OpenCode's settings."""
    above = [cwd, *cwd.parents]
    places = above[above.index(checkout_of(cwd)) :: -1]
    kinds = ([each / name for each in places if (each / name).is_file()] for name in GUIDES)
    settings = [Json(read(place / name)) for place in places for name in SETTINGS]
    named = [each.text for one in settings for each in one["instructions"].items]
    skills = (place / ".opencode" / name for place in places for name in ("skill", "skills"))
    return {
        "instructions": [
            *map(str, next(filter(None, kinds), ())),
            *(str(places[0] / each) for each in named if "://" not in each),
        ],
        "skills": [str(each) for each in skills if each.is_dir()],
        "model": next((one["model"].text for one in reversed(settings) if one["model"]), None),
    }
