"""artifact.*: each result is a bare array of rows, which is what wanman's CLI reads."""

from typing import Annotated, Any

from msgspec import Meta

from bantou_tx.board import artifacts
from bantou_tx.board.artifacts import Artifact, ArtifactsSummary
from bantou_tx.board.tasks import TASKS
from bantou_tx.config.kinds import matching
from bantou_tx.mail.mailbox import HUMAN
from bantou_tx.operations.board_params import Author, Name, Number, Signature, Word, signed
from bantou_tx.operations.declare import ANYONE, Caller, Params, operation
from bantou_tx.operations.paging import Rows
from bantou_tx.store import Transaction

Kind = Annotated[
    str,
    matching(
        r"^[A-Za-z][A-Za-z0-9_-]{0,63}\Z", "a letter and then up to 63 letters, digits, _ and -"
    ),
]
Path = Annotated[
    str,
    matching(r"^[A-Za-z0-9_/.-]{0,256}\Z", "a path of up to 256 letters, digits, _, /, . and -"),
]


class PutArtifact(Params):
    kind: Annotated[Kind, Meta(description="What it is, in a word: tech_spec, market_data.")]
    source: Annotated[Name, Meta(description="Where it comes from.")]
    confidence: Annotated[float, Meta(ge=0, le=1, description="How sure it is, from 0 to 1.")]
    path: Annotated[Path | None, Meta(description="Its name, as domain/category/item.")] = None
    content: Annotated[str | None, Meta(description="Its text.")] = None
    metadata: Annotated[dict[str, Any] | None, Meta(description="Its structured data.")] = None
    task_id: Annotated[Word | None, Meta(description="The task that produced it.")] = None
    agent: Author = None


class GetArtifact(Params):
    id: Annotated[Number, Meta(description="The artifact's number.")]


class VerifyArtifact(GetArtifact):
    verified: Annotated[bool, Meta(description="False takes the mark away.")] = True
    agent: Signature = None


class ListArtifacts(Rows):
    agent: Annotated[Word | None, Meta(description="Only this author's.")] = None
    kind: Annotated[Kind | None, Meta(description="Only those of this kind.")] = None
    verified: Annotated[bool | None, Meta(description="Only the verified, or the rest.")] = None


@operation("artifact.put", callers=ANYONE)
def put_artifact(tx: Transaction, caller: Caller, params: PutArtifact) -> list[ArtifactsSummary]:
    """Keep a finding or an output for the whole team. It starts unverified."""
    metadata = {**(params.metadata or {}), "source": params.source, "confidence": params.confidence}
    agent, task = signed(caller, params.agent), TASKS.refer(tx, params.task_id, "taskId")
    path = params.path or None
    return [artifacts.add(tx, agent, params.kind, path, task, metadata, params.content)]


@operation("artifact.get", callers=ANYONE, reads=True)
def get_artifact(tx: Transaction, caller: Caller, params: GetArtifact) -> list[Artifact]:
    """Read one artifact with its content. The result is empty if there is none."""
    artifact = artifacts.get(tx, params.id)
    return [artifact] if artifact else []


@operation("artifact.list", callers=ANYONE, reads=True)
def list_artifacts(
    tx: Transaction, caller: Caller, params: ListArtifacts
) -> list[ArtifactsSummary]:
    """List artifacts without their content, the newest first."""
    verified = None if params.verified is None else int(params.verified)
    filters = {"agent": params.agent, "kind": params.kind, "verified": verified}
    return params.fit(artifacts.newest(tx, filters, params.after, params.count))


@operation("artifact.verify", callers=ANYONE)
def verify_artifact(
    tx: Transaction, caller: Caller, params: VerifyArtifact
) -> list[ArtifactsSummary]:
    """Mark an artifact as checked by you."""
    return [artifacts.verify(tx, params.id, params.verified, caller.signed(params.agent or HUMAN))]
