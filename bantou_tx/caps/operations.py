"""Caps for the operator, who is no peer: the same kicks, and a way to wait for them."""

from typing import Annotated, Any

from msgspec import Meta
from twisted.internet.threads import deferToThread

from bantou_tx.agents import directory, turns
from bantou_tx.agents.guards import holds
from bantou_tx.agents.views import agent_status
from bantou_tx.agents.views.live import Live
from bantou_tx.caps import jobs, remote, results, status, wire, workers
from bantou_tx.caps.cap import Caps
from bantou_tx.caps.workers import Worker
from bantou_tx.errors import Conflict, Missing
from bantou_tx.mail import mailbox
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.operations.following import Follow, Progress, follow, progress_of
from bantou_tx.operations.messages import Label
from bantou_tx.peers import brokers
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
        if directory.in_team(tx, params.cap) and not directory.get(tx, wire.address(params.cap)):
            raise Conflict(
                f"{params.cap} is a team agent, and no cap: `bantou ask {params.cap}` talks to it"
            )
        # Whoever kicks by hand may just have logged in.
        holds.cut_short(tx, "logged_out")
        return {
            "number": jobs.kick(tx, params.cap, folder, job, mailbox.HUMAN),
            "path": str(folder),
        }

    return await store.write(
        lambda tx: idempotency.once(tx, "cap.kick", params.idempotency_key, lambda: queue(tx))
    )


@operation("cap.wait", callers=OPERATOR, reads=True)
async def wait(store: Store, live: Live, caps: Caps, caller: Caller, params: Follow) -> Progress:
    """What a kick has done since the last call, and in the end what a peer would be sent."""

    def look(tx: Transaction, message: mailbox.Message) -> tuple[Progress, turns.Turn | None]:
        if not message.mailbox.startswith(KICKED):
            raise Missing(f"kick {message.seq} not found")
        if message.mailbox.startswith(brokers.OUTBOX_PREFIX):
            return _remote_progress(tx, message.seq), None
        progress, turn = progress_of(tx, message)
        if turn and message.state in ("settled", "dead"):
            timeout_ms = caps.config.current.session.timeout_ms
            reply = results.result(wire.cap_id(message.mailbox), turn, timeout_ms)
            progress.result = {**reply, "story": turn.story}
        return progress, turn

    return await follow(store, live, caps.host, params, look)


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
