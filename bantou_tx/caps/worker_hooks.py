"""The plugin that each claude started by a cap inherits, and the notes that its hooks leave.

A worker notes its start and its end in a file, so that it is known even if no daemon is running.
Before each request to the model it asks the daemon whether it may go on.
"""

import math
import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil
from msgspec import Struct, json

from bantou_tx.processes.families import MARK
from bantou_tx.runtimes import wire
from bantou_tx.runtimes.claude.transcript import Span
from bantou_tx.times import SECOND
from bantou_tx.workspace.files import make_private_directory, write_atomically
from bantou_tx.workspace.layout import Layout

ROUTE = "/may-go-on"
ENV_FILE = "CLAUDE_ENV_FILE"
USERS_ENV_FILE = "BANTOU_USERS_ENV_FILE"
FILE_TIME_LAG = 20
"""A file's time comes from a coarser clock than a transcript's."""

_NOTE = (
    'note=$(mktemp {notes}/XXXXXXXX) && {{ echo "$PPID ${mark}"; cat; }} > "$note"'
    ' && mv "$note" "$note.note"'
)
_EXPORT = """\
if [ -r "${{{users}:-}}" ]; then . "${users}"; fi
case ":${{CLAUDE_CODE_PLUGIN_DIRS:-}}:" in *:{plugin}:*) ;; *)
  export CLAUDE_CODE_PLUGIN_DIRS={plugin}${{CLAUDE_CODE_PLUGIN_DIRS:+":$CLAUDE_CODE_PLUGIN_DIRS"}}
esac
"""


class Run(Struct):
    """One process on one session."""

    pid: int
    mark: str
    session: str
    projects: Path
    """Where its claude keeps transcripts."""
    cwd: Path
    span: Span
    notes: list[Path]
    process: psutil.Process | None = None
    """None once it has gone."""


def plugin_dir(layout: Layout) -> Path:
    return layout.worker_hooks / "plugin"


def environment(layout: Layout, env: Mapping[str, str]) -> dict[str, str]:
    """Claude runs that file before each command, so the cap's own turns are spared the hooks."""
    ours = str(layout.worker_hooks / "env.sh")
    users = {USERS_ENV_FILE: env[ENV_FILE]} if env.get(ENV_FILE, ours) != ours else {}
    return users | {ENV_FILE: ours}


def install(layout: Layout, mcp_listener: str) -> None:
    """Writes the plugin, and the script that passes it to workers. It blocks."""
    plugin, notes = plugin_dir(layout), layout.worker_hooks / "notes"
    command = _NOTE.format(notes=shlex.quote(str(notes)), mark=MARK)
    note = [{"hooks": [{"type": "command", "command": command}]}]
    ask = [{"hooks": [{"type": "http", "url": mcp_listener + ROUTE}]}]
    hooks = {
        "SessionStart": note,
        "SessionEnd": note,
        "UserPromptSubmit": ask,
        "PostToolBatch": ask,
    }
    export = _EXPORT.format(users=USERS_ENV_FILE, plugin=shlex.quote(str(plugin)))
    files = {
        plugin / ".claude-plugin/plugin.json": json.encode({"name": "bantou-worker"}),
        plugin / "hooks/hooks.json": json.encode({"hooks": hooks}),
        layout.worker_hooks / "env.sh": os.fsencode(export),
    }
    for directory in (layout.worker_hooks, notes, plugin, *(file.parent for file in files)):
        make_private_directory(directory)
    for file, content in files.items():
        if not file.exists() or file.read_bytes() != content:
            write_atomically(file, content)


def runs(layout: Layout) -> list[Run]:
    """The runs that have left notes. It blocks."""
    found: dict[tuple[int, str, str], Run] = {}
    files = [
        (each.stat().st_mtime * SECOND, each) for each in layout.worker_hooks.glob("notes/*.note")
    ]
    for at, file in sorted(files):
        head, _, body = file.read_bytes().partition(b"\n")
        pid, _, mark = head.decode(errors="replace").partition(" ")
        said = wire.decode(body)
        if not (pid.isdecimal() and said["transcript_path"].text):
            file.unlink()
            continue
        session, cwd = said["session_id"].text, Path(said["cwd"].text)
        projects = Path(said["transcript_path"].text).parent.parent
        new = Run(int(pid), mark, session, projects, cwd, Span(at, math.inf), [])
        run = found.setdefault((new.pid, mark, session), new)
        run.notes.append(file)
        has_ended = said["hook_event_name"].text == "SessionEnd"
        run.span = Span(run.span.since, at + FILE_TIME_LAG if has_ended else math.inf)
    for run in found.values():
        run.process = _process_of(run)
    return list(found.values())


def forget(finished: list[Run]) -> None:
    """Removes their notes. It blocks."""
    for note in (note for run in finished for note in run.notes):
        note.unlink(missing_ok=True)


def _process_of(run: Run) -> psutil.Process | None:
    """A bystander may have its pid by now, but not its mark."""
    with suppress(psutil.Error, OSError):
        process = psutil.Process(run.pid)
        if run.mark and process.environ().get(MARK) == run.mark:
            return process
    return None
