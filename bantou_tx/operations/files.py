"""Files: what an agent or a capsule has changed, and the skills that a turn had."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta
from twisted.internet.threads import deferToThread

from bantou_tx.agents import directory, subjects, turns
from bantou_tx.agents.host import Host
from bantou_tx.board import queue
from bantou_tx.board.capsules import CAPSULES
from bantou_tx.config.schema import matching
from bantou_tx.errors import Conflict, Missing
from bantou_tx.git.repository import Repository
from bantou_tx.operations.agents import Named
from bantou_tx.operations.board_params import ById
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.store import Store
from bantou_tx.work.workplaces import Workplaces
from bantou_tx.workspace import changes
from bantou_tx.workspace.layout import Layout

LONGEST_FILE = 256 * 1024


class Diff(Result):
    diff: str


@operation("agent.diff", callers=OPERATOR, reads=True)
async def diff(
    store: Store,
    host: Host,
    layout: Layout,
    git: Repository,
    workplaces: Workplaces,
    caller: Caller,
    params: Named,
) -> Diff:
    """What an agent has changed in its last turn's worktree, or a cap in its clone, up to 1 MiB."""
    entry = await store.read(directory.resolve, params.agent)
    if other := host.elsewhere(entry):
        raise Conflict(f"the worktree of {entry.address} is on {other}: ask that daemon")
    if entry.kind == "cap":
        clone = layout.cap_dir(entry.address.removeprefix(directory.CAP_PREFIX))
        return Diff(diff=await changes.cap_diff(git.at(clone)))
    last = await store.read(turns.last, entry.address)
    return Diff(diff=await workplaces.diff(entry.address, last.subject if last else subjects.OWN))


@operation("capsule.diff", callers=OPERATOR, reads=True)
async def capsule_diff(
    store: Store, host: Host, git: Repository, caller: Caller, params: ById
) -> Diff:
    """What a submitted capsule would bring to the integration branch, up to 1 MiB."""
    capsule, policy = await store.read(
        lambda tx: (CAPSULES.require(tx, params.id), queue.policy(tx))
    )
    if not (policy and capsule.head_commit):
        return Diff(diff="")
    if other := host.elsewhere(policy):
        raise Conflict(f"capsules land on {other}: ask that daemon")
    start = capsule.pinned_base or f"refs/heads/{policy.branch}"
    return Diff(diff=await changes.show(git, f"{start}...{capsule.head_commit}"))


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
