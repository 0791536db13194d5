"""The files of the skills that a turn had."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta
from twisted.internet.threads import deferToThread

from bantou_tx.config.kinds import matching
from bantou_tx.errors import Missing
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.workspace.layout import Layout

LONGEST_FILE = 256 * 1024


class GetSnapshot(Params):
    id: Annotated[
        str,
        matching(r"^[0-9a-f]{16}\Z", "16 hexadecimal digits"),
        Meta(description="A turn's `snapshot`."),
    ]
    file: Annotated[str, Meta(description="One of its `files`, to read.")] = ""


class Skills(Result):
    files: list[str]
    text: str = ""
    """The file's first 256 KiB."""


@operation("skill.snapshot", callers=OPERATOR, reads=True)
async def snapshot(layout: Layout, caller: Caller, params: GetSnapshot) -> Skills:
    """The files of the skills that a turn had."""
    return await deferToThread(_read, layout.snapshots / params.id, params.file)


def _read(root: Path, name: str) -> Skills:
    if not root.is_dir():
        raise Missing(f"skill snapshot {root.name} not found")
    files = sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())
    if not name:
        return Skills(files=files)
    if name not in files:
        raise Missing(f'"{name[:200]}" not found in skill snapshot {root.name}')
    with open(root / name, "rb") as file:
        return Skills(files=files, text=file.read(LONGEST_FILE).decode(errors="replace"))
