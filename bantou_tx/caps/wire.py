"""The bantou protocol's commands and replies, as protocol/protocol.json describes them."""

import re
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, json

from bantou_tx.agents.directory import CAP_PREFIX
from bantou_tx.config.kinds import matching
from bantou_tx.peers import roster

PROTOCOL, VERSION = "bantou", "1.0.0"
SERVER_NAME = roster.SERVER_NAME
ID_PATTERN = r"^[A-Za-z0-9_-]+\Z"

Id = Annotated[
    str,
    matching(ID_PATTERN, "a name of letters, digits, _ and -"),
    Meta(description="Letters, digits, `_` and `-`."),
]
Prompt = Annotated[str, matching(r"^[^\x00]+\Z", "a non-empty string without NUL")]
GitArgument = Annotated[
    str, matching(r"^[^\x00-][^\x00]*\Z", "a non-empty string without NUL, not starting with -")
]
ReportKind = Literal["progress", "ask", "approve", "done"]


class _Command(Struct, tag_field="type", kw_only=True):
    bantou: Literal[1]
    request_id: Any = None

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class KickCommand(_Command, tag="kick_cap"):
    cap_id: Id
    prompt: Prompt
    repo: GitArgument | UnsetType = UNSET
    branch: GitArgument | UnsetType = UNSET
    reason: Annotated[str, Meta(pattern=r"^[^\x00]*\Z")] = ""


class StatusCommand(_Command, tag="status"):
    pass


class StopCommand(_Command, tag="stop_cap"):
    cap_id: Id


class ResumeWorkerCommand(_Command, tag="resume_worker"):
    worker_id: Id
    prompt: Prompt


Command = KickCommand | StatusCommand | StopCommand | ResumeWorkerCommand
commands = json.Decoder(Command)


class Asker(Struct):
    """What a peer needs repeated in its reply."""

    version: str = VERSION
    request_id: Any = None


class Kick(Struct, tag="kick", tag_field="job", omit_defaults=True):
    """A message in a cap's mailbox."""

    prompt: str
    repo: str | None = None
    branch: str | None = None
    asker: Asker | None = None
    """None for the operator, who waits on the message itself."""


class WorkerReport(Struct, tag="report", tag_field="job"):
    """A message in a cap's mailbox."""

    worker_id: str
    kind: ReportKind
    text: str


_jobs = json.Decoder(Kick | WorkerReport)


def job_in(kind: str, body: str) -> Kick | WorkerReport:
    """The operator's reply to a question runs as a kick, whose result goes to the inbox."""
    if kind != "reply":
        return _jobs.decode(body)
    reply = json.decode(body)
    prompt = f"You asked: {reply['inReplyTo']}\n\nThe operator answers: {reply['text']}"
    return Kick(prompt, asker=Asker())


def address(cap_id: str) -> str:
    return CAP_PREFIX + cap_id


def body(type: str, **fields: object) -> dict[str, object]:
    return {"bantou": 1, "type": type, **fields}


def is_id(text: str) -> bool:
    return re.match(ID_PATTERN, text) is not None


def cap_id(address: str) -> str:
    return address.removeprefix(CAP_PREFIX)
