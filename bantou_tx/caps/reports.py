"""The MCP listener, where workers report to their cap."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
from klein import Klein
from msgspec import Meta, Struct
from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread
from twisted.logger import Logger
from twisted.web.server import Request

from bantou_tx import times
from bantou_tx.agents.guards import troubles
from bantou_tx.caps import jobs, wire
from bantou_tx.errors import Invalid, Refusal, StoreUnavailable
from bantou_tx.operations.parameters import Parameters
from bantou_tx.store import Store, Transaction
from bantou_tx.text import phrases
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.text.masking import Mask
from bantou_tx.web.mcp import McpServer, Tool
from bantou_tx.workspace.files import make_private_directory
from bantou_tx.workspace.layout import Layout

REPORTS_FILE = "logs/reports.jsonl"

log = Logger()


class Arguments(Struct):
    kind: wire.ReportKind
    text: Annotated[str, Meta(min_length=1, max_length=20_000)]


TOOL = Tool(
    "report",
    "Tell your cap of your progress, ask it something, request its approval, or say that you are"
    " done. End your turn afterwards: the cap resumes you if it has an answer.",
    Arguments,
)


_arguments = Parameters(Arguments)


class Reports:
    """Accepts workers' reports while the daemon is open for them."""

    def __init__(self, store: Store, layout: Layout, mask: Mask) -> None:
        self.is_open = False
        self._mask = mask
        self._store = store
        self._layout = layout
        self._appending = DeferredLock()

    def add_routes(self, app: Klein) -> None:
        app.route("/mcp")(McpServer("bantou", lambda request: [TOOL], self._report).serve)

    async def _report(self, request: Request, tool: str, arguments: msgspec.Raw) -> str:
        cap_id, worker_id = _sender(request)
        said = _arguments.decode(self._mask(bytes(arguments)))
        if not self.is_open:
            raise Refusal(phrases.NOT_ACCEPTING)
        job = wire.WorkerReport(worker_id, said.kind, said.text)
        at = await self._store.write(self._accept, cap_id, job)
        line = {"at": times.to_iso(at), "worker_id": worker_id, "kind": job.kind, "text": job.text}
        path = self._layout.cap_dir(cap_id) / REPORTS_FILE
        trouble = None
        try:
            await self._appending.run(deferToThread, _append, path, line)
        except OSError as error:
            log.error("the report is kept, but not in {path}: {error}", path=path, error=error)
            trouble = f"Workers' reports reach their cap, but not {path}: {error.strerror}"
        # The report has been accepted, whatever becomes of this.
        with suppress(StoreUnavailable):
            await troubles.note(self._store, "report_file", trouble, cap_id)
        return "accepted"

    def _accept(self, tx: Transaction, cap_id: str, job: wire.WorkerReport) -> int:
        folder = self._layout.cap_dir(cap_id)
        if not os.path.isdir(folder):
            raise Refusal(phrases.NO_SUCH_CAP.format(id=cap_id))
        jobs.report(tx, cap_id, folder, job)
        text = mask_credentials(job.text)[:80]
        tx.record(
            "report.received", None, cap=cap_id, worker=job.worker_id, kind=job.kind, text=text
        )
        return tx.now


def _append(path: Path, line: object) -> None:
    make_private_directory(path.parent)
    path.touch(0o600)
    with path.open("ab") as file:
        file.write(msgspec.json.encode(line) + b"\n")


def _sender(request: Request) -> tuple[str, str]:
    cap_id, worker_id = (
        (request.getHeader(name) or b"").decode(errors="replace")
        for name in (b"x-bantou-cap-id", b"x-bantou-worker-id")
    )
    if not (cap_id and worker_id):
        raise Invalid(phrases.HEADERS_NEEDED)
    if not wire.is_id(cap_id):
        raise Invalid(phrases.BAD_CAP_ID.format(id=cap_id))
    if not wire.is_id(worker_id):
        raise Invalid(phrases.BAD_WORKER_ID.format(id=worker_id))
    return cap_id, worker_id
