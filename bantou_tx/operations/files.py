"""Files: what an agent or a capsule has changed, and the skills that a turn had."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta
from twisted.internet.threads import deferToThread

from bantou_tx.agents import directory
from bantou_tx.board import queue
from bantou_tx.board.capsules import CAPSULES
from bantou_tx.config.schema import matching
from bantou_tx.errors import Conflict, Missing
from bantou_tx.operations.agents import Named
from bantou_tx.operations.board_params import ById
from bantou_tx.operations.core import Core
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation

LONGEST_FILE = 256 * 1024


class Diff(Result):
    diff: str


@operation("agent.diff", callers=OPERATOR, reads=True)
async def diff(core: Core, caller: Caller, params: Named) -> Diff:
    """All that an agent has changed in its worktree, or a cap in its repository, up to 1 MiB."""
    entry = await core.store.read(directory.resolve, params.agent)
    if entry.host not in ("", core.host.name):
        raise Conflict(f"the worktree of {entry.address} is on {entry.host}: ask that daemon")
    if entry.kind == "cap":
        cap_id = entry.address.removeprefix(directory.CAP_PREFIX)
        return Diff(diff=await core.quarters.cap_diff(cap_id))
    return Diff(diff=await core.quarters.diff(entry.address))


@operation("capsule.diff", callers=OPERATOR, reads=True)
async def capsule_diff(core: Core, caller: Caller, params: ById) -> Diff:
    """What a submitted capsule would bring to the integration branch, up to 1 MiB."""
    capsule, policy = await core.store.read(
        lambda tx: (CAPSULES.require(tx, params.id), queue.policy(tx))
    )
    if not (policy and capsule.head_commit):
        return Diff(diff="")
    if policy.lander != core.host.name:
        raise Conflict(f"capsules land on {policy.lander}: ask that daemon")
    return Diff(diff=await core.quarters.commit_diff(capsule.head_commit))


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
async def snapshot(core: Core, caller: Caller, params: GetSnapshot) -> Skills:
    """The files of the skills that a turn had."""
    return await deferToThread(_read, core.layout.snapshots / params.id, params.file)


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
