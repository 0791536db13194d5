"""The real CLIs, from their makers' packages, pointed at the stand-in model."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from codex_cli_bin import bundled_codex_path

# Found without importing the SDK, which is slow.
CLAUDE = str(Path(find_spec("claude_agent_sdk").origin).parent / "_bundled" / "claude")
CODEX = str(bundled_codex_path())

NPM = Path(sys.prefix, "clis/node_modules/.bin")
"""`make test` installs these."""
OPENCODE, GEMINI = str(NPM / "opencode"), str(NPM / "gemini")

GEMINI_KEY = "made-up-gemini-key"
CLAUDE_KEY = "made-up-claude-key"
CODEX_KEY = "made-up-codex-key"

TUNING = ("BUN_JSC_useDFGJIT", "MIMALLOC_PURGE_DELAY")
"""`make test` sets these. The benchmarks run the CLIs as users do."""


def clean_env(home):
    """An environment that holds none of this machine's logins or settings."""
    Path(home).mkdir(parents=True, exist_ok=True)
    kept = {name: os.environ[name] for name in ("PATH", "TMPDIR") if name in os.environ}
    return kept | {
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "SHELL": "/bin/bash",
        "GIT_CONFIG_NOSYSTEM": "1",
        "DBUS_SYSTEM_BUS_ADDRESS": "disabled:",
    }


def opencode_config(url):
    provider = {"anthropic": {"options": {"baseURL": f"{url}/v1"}}}
    return {"provider": provider, "model": "anthropic/claude-sonnet-4-5"}


def gemini_env(model):
    """With no model named, it would ask a small one which to use."""
    named = {"GEMINI_MODEL": "gemini-2.5-pro", "GEMINI_API_KEY": GEMINI_KEY}
    return named | {"GOOGLE_GEMINI_BASE_URL": model.url}


def session_config(model, home):
    """A config's `session` section. The daemon's own environment should be a `clean_env`."""
    Path(home).mkdir(parents=True, exist_ok=True)
    provider = (
        f'{{name="stand-in", base_url="{model.url}/v1", env_key="OPENAI_API_KEY", '
        'wire_api="responses", request_max_retries=0, stream_max_retries=0}'
    )
    codex_config = [
        'model_provider="stand-in"',
        f"model_providers.stand-in={provider}",
        # These would reach for the network.
        "analytics.enabled=false",
        "features.plugins=false",
    ]
    return {
        "claude": CLAUDE,
        "codex": CODEX,
        "opencode": OPENCODE,
        "gemini": GEMINI,
        "codexArgs": [word for setting in codex_config for word in ("-c", setting)],
        "env": {
            **{name: os.environ[name] for name in TUNING if name in os.environ},
            "HOME": str(home),
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": CLAUDE_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "OPENAI_API_KEY": CODEX_KEY,
            "OPENCODE_CONFIG_CONTENT": json.dumps(opencode_config(model.url)),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            # Its own list of every model takes half of its start.
            "OPENCODE_MODELS_PATH": str(Path(__file__).with_name("opencode_models.json")),
        },
    }
