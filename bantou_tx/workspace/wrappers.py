"""The scripts in an agent's `~/bin`."""

import os
import sys
from pathlib import Path
from shlex import quote

import bantou_tx


def scripts(name: str, url: str, search_path: str) -> dict[str, str]:
    """`search_path` is the agent's PATH without `~/bin`."""
    return {
        "bantou": _cli("bantou", name, url),
        "wanman": _cli("wanman", name, url),
        "pnpm": _pnpm(search_path),
    }


def _cli(command: str, name: str, url: str) -> str:
    # -I keeps the agent's directory and PYTHONPATH from shadowing a module, and -S saves time.
    program = (
        f"import sys; sys.path[:] = {_import_path()!a}; sys.argv[0] = {command!a};"
        " from bantou_tx.cli import main; sys.exit(main())"
    )
    return (
        "#!/bin/sh\n"
        f"export WANMAN_URL={quote(url)} WANMAN_AGENT_NAME={quote(name)}\n"
        f'exec {quote(sys.executable)} -I -S -c {quote(program)} "$@"\n'
    )


def imported() -> list[Path]:
    """What the `bantou` command must be able to read. The rest of its path may be a project."""
    packages = (Path(each) for each in _import_path() if each.endswith("-packages"))
    return [Path(bantou_tx.__file__).parent, *packages]


def _import_path() -> list[str]:
    """The daemon's own, without the directory that it happened to start in."""
    entries = [entry for entry in sys.path if os.path.isabs(entry) and entry != os.getcwd()]
    return list(dict.fromkeys([*entries, str(Path(bantou_tx.__file__).parent.parent)]))


def _pnpm(search_path: str) -> str:
    return (
        "#!/bin/sh\n"
        f'pnpm=$(PATH={quote(search_path)}; command -v pnpm) && exec "$pnpm" "$@"\n'
        'command -v corepack >/dev/null && exec corepack pnpm "$@"\n'
        'echo "pnpm: install pnpm or corepack" >&2\n'
        "exit 127\n"
    )
