"""Caps for the operator, who is no peer: the same kicks, and a way to wait for them."""

from typing import Annotated, Any

from msgspec import Meta
from twisted.internet.threads import deferToThread

from bantou_tx.agents import directory, turns
from bantou_tx.agents.guards import approvals, holds
from bantou_tx.agents.views import agent_status
from bantou_tx.agents.views.live import Live
from bantou_tx.caps import jobs, remote, results, status, wire, workers
from bantou_tx.caps.cap import Caps
from bantou_tx.caps.workers import Worker
from bantou_tx.errors import Conflict, Missing
from bantou_tx.mail import mailbox
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.operations.messages import Label, Number
from bantou_tx.operations.turns import Offset, WaitMs, read_page
from bantou_tx.peers import brokers
from bantou_tx.runtimes.events import Event
from bantou_tx.store import Store, Transaction, idempotency

KICKED = (directory.CAP_PREFIX, brokers.OUTBOX_PREFIX)


class KickCap(Params):
    cap: wire.Id
    prompt: wire.Prompt
    repo: Annotated[
        wire.GitArgument | None,
        Meta(description="Cloned on first use, then fetched. Another is refused."),
    ] = None
    branch: wire.GitArgument | None = None
    host: Annotated[
        Label | None, Meta(description="A host of the mesh, whose cap is meant instead of ours.")
    ] = None
    attend: Annotated[bool, Meta(description="The caller will answer its requests.")] = False
    idempotency_key: idempotency.Key | None = None


@operation("cap.kick", callers=OPERATOR)
async def kick(store: Store, live: Live, caps: Caps, caller: Caller, params: KickCap) -> object:
    """Queue a prompt for a cap. Gives the `number` to wait on, and the cap's `path`."""
    folder = caps.layout.cap_dir(params.cap)
    mismatch = None
    if params.repo or params.branch:
        mismatch = await caps.get(params.cap).mismatch(params.repo, params.branch)
    if params.attend:
        live.attend(wire.address(params.cap))()

    def queue(tx: Transaction) -> dict[str, object]:
        job = wire.Kick(params.prompt, params.repo, params.branch)
        if params.host and (server := remote.server_on(tx, params.host)):
            path = f"the cap {params.cap} on {server.origin}"
            return {"number": remote.kick(tx, server, params.cap, job), "path": path}
        # Only here, so that the repeat of a kick that was taken still gets its first answer.
        if mismatch:
            raise Conflict(mismatch)
        # Whoever kicks by hand may just have logged in.
        holds.cut_short(tx, "logged_out")
        return {
            "number": jobs.kick(tx, params.cap, folder, job, mailbox.HUMAN),
            "path": str(folder),
        }

    return await store.write(
        lambda tx: idempotency.once(tx, "cap.kick", params.idempotency_key, lambda: queue(tx))
    )


class AwaitKick(Params):
    number: Number
    turn: Annotated[Offset, Meta(description="From the last answer.")] = 0
    cursor: Annotated[Offset, Meta(description="From the last answer.")] = 0
    wait_ms: WaitMs = 0
    attend: Annotated[bool, Meta(description="The caller will answer its requests.")] = False


class Progress(Result):
    turn: int
    cursor: int
    events: list[Event]
    approvals: list[approvals.Approval]
    why: str
    waits_for: str | None = None
    result: dict[str, Any] | None = None
    """Once it has ended: what a peer would be sent, and `story`, which says why in English."""


@operation("cap.wait", callers=OPERATOR, reads=True)
async def wait(store: Store, live: Live, caps: Caps, caller: Caller, params: AwaitKick) -> Progress:
    """What a kick has done since the last call, and in the end its result."""
    message = await store.read(mailbox.get, params.number)
    if message is None or not message.mailbox.startswith(KICKED):
        raise Missing(f"kick {params.number} not found")
    leave = live.attend(message.mailbox) if params.attend else None
    try:
        with live.news_of(message.mailbox, params.wait_ms) as news:
            progress = await _progress(store, caps, params.number, params.turn, params.cursor)
            is_due = progress.events or progress.result or (progress.approvals and params.attend)
            if is_due or not params.wait_ms or not await news:
                return progress
        return await _progress(store, caps, params.number, progress.turn, progress.cursor)
    finally:
        if leave:
            leave()


async def _progress(store: Store, caps: Caps, number: int, seen_turn: int, cursor: int) -> Progress:
    def read(tx: Transaction) -> tuple[Progress, turns.Turn | None]:
        message = mailbox.get(tx, number)
        if message is None:
            raise Missing(f"kick {number} not found")
        if message.mailbox.startswith(brokers.OUTBOX_PREFIX):
            return _remote_progress(tx, number), None
        turn = turns.get(tx, message.turn)
        now = agent_status.of(tx, directory.require(tx, message.mailbox))
        progress = Progress(
            turn=message.turn or 0,
            cursor=0,
            events=[],
            approvals=approvals.pending_for(tx, turn.id) if turn else [],
            why=f"{wire.cap_id(message.mailbox)} {now.why}",
            waits_for=now.waits_for or (None if message.state == "leased" else "turn"),
        )
        if turn and now.waits_for == "backoff" and turn.outcome in ("unavailable", "unexplained"):
            progress.waits_for = "repair"
        if turn and message.state in ("settled", "dead"):
            timeout_ms = caps.config.current.session.timeout_ms
            reply = results.result(wire.cap_id(message.mailbox), turn, timeout_ms)
            progress.result = {**reply, "story": turn.story}
        return progress, turn

    progress, turn = await store.read(read)
    if turn:
        page = await read_page(caps.host, turn, cursor if turn.id == seen_turn else 0)
        progress.events, progress.cursor = page.events, page.cursor
        if not page.ended:
            progress.result = None
    return progress


def _remote_progress(tx: Transaction, number: int) -> Progress:
    """Its events and its requests stay on its own host."""
    waits_for, why, result = remote.progress(tx, number)
    return Progress(
        turn=0, cursor=0, events=[], approvals=[], why=why, waits_for=waits_for, result=result
    )


class CapStatus(Result):
    caps: list[dict[str, Any]]
    workers: list[dict[str, Any]]
    detached: list[Worker]
    """Live processes that a cap has detached."""


@operation("cap.status", callers=OPERATOR, reads=True)
async def cap_status(store: Store, caps: Caps, caller: Caller, params: Params) -> CapStatus:
    """Every cap, as a peer's `status` shows it, and the workers that are alive."""

    def read(tx: Transaction) -> CapStatus:
        lines = status.of_caps(tx, caps)
        for cap in lines:
            if entry := directory.get(tx, wire.address(cap["id"])):
                cap["why"] = agent_status.of(tx, entry).why
        return CapStatus(caps=lines, workers=status.workers(caps.layout), detached=[])

    found = await store.read(read)
    found.detached = await deferToThread(workers.alive, caps.layout)
    return found


class StopCap(Params):
    cap: wire.Id
    workers: Annotated[bool, Meta(description="End its detached workers too.")] = False


class Stopped(Result):
    stopped: bool
    workers: int


@operation("cap.stop", callers=OPERATOR)
async def stop(store: Store, caps: Caps, caller: Caller, params: StopCap) -> Stopped:
    """Stop a cap's turn, or the one that it is waiting to begin."""
    stopped = await store.write(jobs.stop, caps.get(params.cap))
    ended = await deferToThread(workers.end, caps.layout, params.cap) if params.workers else 0
    return Stopped(stopped=stopped, workers=ended)
