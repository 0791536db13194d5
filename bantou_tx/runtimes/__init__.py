"""The agent CLIs. Each is a folder here, with a `settings.py` and a `runtime.py`.

This file imports nothing, since the config and the commands read it.
"""

NAMES = (
    "claude",
    "codex",
    "acp",
    "opencode",
    "gemini",
)
"""The registry. The first is the default."""
