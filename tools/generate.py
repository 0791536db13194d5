"""Writes the files that come from the code: `make generated`."""

import subprocess
import sys
from pathlib import Path

from bantou_tx.daemon.catalog import OPERATIONS
from tools import references, typed_client

ROOT = Path(__file__).resolve().parent.parent


def client() -> dict[str, str]:
    """Each file's path in the project, and its text."""
    shapes, methods = typed_client.modules(OPERATIONS)
    sources = {"bantou_tx/client/shapes.py": shapes, "bantou_tx/client/methods.py": methods}
    return {path: _formatted(path, source) for path, source in sources.items()}


def manual() -> dict[str, str]:
    return {
        "docs/reference/api.md": references.api(_introduction("api"), OPERATIONS),
        "docs/reference/config.md": references.config(_introduction("config")),
        "docs/reference/cli.md": references.cli(_introduction("cli")),
    }


def _introduction(page: str) -> str:
    return (ROOT / "tools" / "introductions" / f"{page}.md").read_text(encoding="utf-8")


def _formatted(path: str, source: str) -> str:
    for step in (["check", "--fix-only", "--quiet"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *step, "--stdin-filename", path]
        source = subprocess.check_output(ruff, input=source, encoding="utf-8", cwd=ROOT)
    return source


if __name__ == "__main__":
    for files in (client, manual):
        for path, text in files().items():
            (ROOT / path).write_text(text, encoding="utf-8")
