"""What an agent or a capsule has changed: the list of files, and the diff of each."""

from typing import Annotated

from msgspec import Meta, structs

from bantou_tx.agents import directory, subjects, turns
from bantou_tx.agents.host import Host
from bantou_tx.board import queue, returns
from bantou_tx.board.capsules import CAPSULES
from bantou_tx.errors import Conflict, Invalid
from bantou_tx.git.diffs import ChangedFile
from bantou_tx.git.repository import Repository
from bantou_tx.operations.agents import Named
from bantou_tx.operations.board_params import ById, Word
from bantou_tx.operations.declare import OPERATOR, Caller, Result, operation
from bantou_tx.store import Store, Transaction
from bantou_tx.work import audit
from bantou_tx.work.workplaces import Workplaces
from bantou_tx.workspace import diffs
from bantou_tx.workspace.diffs import Change
from bantou_tx.workspace.layout import Layout

MOST_FILES = 10_000
PAGE_BYTES = 64 * 1024

FilePath = Annotated[str, Meta(description="Only this one of its files, a page at a time.")]
Offset = Annotated[int, Meta(ge=0, description="With `path`: the last page's `nextOffset`.")]


class ChangedFiles(Result):
    files: list[ChangedFile]
    """The first 10,000."""
    count: int
    commit: str | None = None
    """The commit that they are from, unless they are a worktree's."""
    branches: tuple[str, ...] = ()
    """A cap's other branches that have unpushed commits, up to 20."""


class Diff(Result):
    diff: str
    next_offset: int | None = None


class OfAgent(Named):
    branch: Annotated[Word, Meta(description="One of a cap's `branches`.")] = ""


class AgentDiff(OfAgent):
    path: FilePath = ""
    offset: Offset = 0


@operation("agent.files", callers=OPERATOR, reads=True)
async def agent_files(
    store: Store,
    host: Host,
    layout: Layout,
    git: Repository,
    workplaces: Workplaces,
    caller: Caller,
    params: OfAgent,
) -> ChangedFiles:
    """The files that an agent has changed in its last turn's worktree, or a cap has not pushed."""
    change = await _of_agent(store, host, layout, git, workplaces, params)
    found = await _listed(change)
    if change and change.git.path.parent == layout.caps and not params.branch:
        found.branches = tuple(await diffs.other_unpushed_branches(change.git))
    return found


@operation("agent.diff", callers=OPERATOR, reads=True)
async def agent_diff(
    store: Store,
    host: Host,
    layout: Layout,
    git: Repository,
    workplaces: Workplaces,
    caller: Caller,
    params: AgentDiff,
) -> Diff:
    """The diff of `agent.files`. Past 1 MiB, or 16 MiB with `path`, it loses its middle."""
    change = await _of_agent(store, host, layout, git, workplaces, params)
    return await _page(change, params.path, params.offset)


async def _of_agent(
    store: Store,
    host: Host,
    layout: Layout,
    git: Repository,
    workplaces: Workplaces,
    params: OfAgent,
) -> Change | None:
    entry = await store.read(directory.resolve, params.agent)
    if other := host.elsewhere(entry):
        raise Conflict(f"the worktree of {entry.address} is on {other}: ask that daemon")
    if entry.kind == "cap":
        clone = layout.cap_dir(entry.address.removeprefix(directory.CAP_PREFIX))
        return await diffs.unpushed(git.at(clone), params.branch)
    if params.branch:
        raise Invalid(f'"branch" is for a cap, and {entry.address} is a team agent')
    last = await store.read(turns.last, entry.address)
    return await workplaces.change(entry.address, last.subject if last else subjects.OWN)


class CapsuleDiff(ById):
    commit: Annotated[Word, Meta(description="Refuse unless its files are from this commit.")] = ""
    path: FilePath = ""
    offset: Offset = 0


@operation("capsule.files", callers=OPERATOR, reads=True)
async def capsule_files(
    store: Store, host: Host, git: Repository, caller: Caller, params: ById
) -> ChangedFiles:
    """The files that a capsule would land, has landed, or had when it was last sent back."""
    return await _listed(await _of_capsule(store, host, git, params.id))


@operation("capsule.diff", callers=OPERATOR, reads=True)
async def capsule_diff(
    store: Store, host: Host, git: Repository, caller: Caller, params: CapsuleDiff
) -> Diff:
    """The diff of `capsule.files`. Past 1 MiB, or 16 MiB with `path`, it loses its middle."""
    change = await _of_capsule(store, host, git, params.id)
    if not ((change and change.head) or "").startswith(params.commit):
        raise Conflict(f"Capsule {params.id[:8]} is no longer at {params.commit[:12]}")
    return await _page(change, params.path, params.offset)


async def _of_capsule(store: Store, host: Host, git: Repository, id: str) -> Change | None:
    if not (ends := await store.read(_ends_of, host, id)):
        return None
    start, head = ends
    return Change(git, await git.merge_base(start, head) or start, head)


def _ends_of(tx: Transaction, host: Host, id: str) -> tuple[str, str] | None:
    capsule, policy = CAPSULES.require(tx, id), queue.policy(tx)
    last = returns.last_judged(tx, returns.work_of(capsule))
    was_sent_back = last and last.capsule == capsule.id and capsule.stage != "submitted"
    head = capsule.head_commit or (last.head if last and was_sent_back else None)
    if not (policy and (head or capsule.landed_commit)):
        return None
    if other := host.elsewhere(policy):
        raise Conflict(f"capsules land on {other}: ask that daemon")
    if capsule.landed_commit:
        return f"{audit.change_of(capsule)}^", audit.change_of(capsule)
    pinned = structs.replace(capsule, head_commit=head).pinned_base
    return pinned or f"refs/heads/{policy.branch}", str(head)


async def _listed(change: Change | None) -> ChangedFiles:
    files = await change.files() if change else []
    commit = change.head if change else None
    return ChangedFiles(files=files[:MOST_FILES], count=len(files), commit=commit)


async def _page(change: Change | None, path: str, offset: int) -> Diff:
    """A page ends with a line."""
    text = await change.diff(path) if change else b""
    if not path:
        return Diff(diff=text.decode(errors="replace"))
    end = text.find(b"\n", min(offset, len(text)) + PAGE_BYTES) + 1 or len(text)
    page = text[offset:end].decode(errors="backslashreplace")
    return Diff(diff=page, next_offset=end if end < len(text) else None)
