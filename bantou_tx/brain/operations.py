"""brain.*: the board's reads, over all the workspaces that share the brain.

They are not MCP tools, since a tool costs tokens in every turn, even without a brain.
"""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from bantou_tx.brain import queries
from bantou_tx.brain.mirror import Mirror
from bantou_tx.brain.problems import BrainUnavailable
from bantou_tx.brain.queries import PooledArtifact, PooledEntry, PooledSummary
from bantou_tx.operations.artifacts import GetArtifact, ListArtifacts
from bantou_tx.operations.context import GetContext
from bantou_tx.operations.declare import ANYONE, Caller, Params, Result, operation
from bantou_tx.operations.paging import Page, Paged

T = TypeVar("T")


class PooledEntries(Paged):
    entries: list[PooledEntry]


class MirrorStatus(Result):
    state: Literal["off", "current", "catching_up", "unavailable"]
    origin: str
    """The name that this workspace's records have there."""
    trouble: str | None = None


@operation("brain.status", callers=ANYONE, reads=True, tool=False)
async def status(mirror: Mirror, caller: Caller, params: Params) -> MirrorStatus:
    """Whether the brain has all of this workspace's artifacts and context."""
    found = MirrorStatus(state="off", origin=mirror.origin, trouble=mirror.trouble)
    if mirror.trouble:
        found.state = "unavailable"
    elif mirror.brain:
        found.state = "catching_up" if mirror.is_behind else "current"
    return found


@operation("brain.artifact.list", callers=ANYONE, reads=True, tool=False)
async def list_artifacts(
    mirror: Mirror, caller: Caller, params: ListArtifacts
) -> list[PooledSummary]:
    """List the artifacts in the brain without their content, the last to arrive first."""
    filters = {"agent": params.agent, "kind": params.kind, "verified": params.verified}
    return params.fit(await _read(mirror, queries.newest, filters, params.after, params.count))


@operation("brain.artifact.get", callers=ANYONE, reads=True, tool=False)
async def get_artifact(mirror: Mirror, caller: Caller, params: GetArtifact) -> list[PooledArtifact]:
    """Read one artifact by its number in the brain. The result is empty if there is none."""
    artifact = await _read(mirror, queries.artifact, params.id)
    return [artifact] if artifact else []


@operation("brain.context.get", callers=ANYONE, reads=True, tool=False)
async def get_context(mirror: Mirror, caller: Caller, params: GetContext) -> PooledEntry | None:
    """Read the value that a key was last given in any workspace, or null."""
    return await _read(mirror, queries.entry, params.key)


@operation("brain.context.list", callers=ANYONE, reads=True, tool=False)
async def list_context(mirror: Mirror, caller: Caller, params: Page) -> PooledEntries:
    """List the values in the brain: one for each key and workspace."""
    entries, cursor = params.cut(await _read(mirror, queries.entries, params.after, params.count))
    return PooledEntries(entries=entries, next_cursor=cursor)


async def _read(mirror: Mirror, query: Callable[..., T], *args: Any) -> T:
    if mirror.brain is None:
        raise BrainUnavailable('there is no brain: set "brain": {"url": …} in the config')
    try:
        return await mirror.reader.run(mirror.brain, query, *args)
    except BrainUnavailable as error:
        raise BrainUnavailable(
            f"the brain is unavailable: {error}. This workspace's own records can still be read"
        ) from None
