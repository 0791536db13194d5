"""What differs between a cap and a team agent. All else about a turn is shared."""

import hashlib
from pathlib import Path
from typing import Protocol

from msgspec import Struct, structs

from bantou_tx.agents.compaction import Compaction
from bantou_tx.agents.outcomes import Outcome
from bantou_tx.agents.turns import Turn
from bantou_tx.errors import Refusal
from bantou_tx.mail.mailbox import Message
from bantou_tx.runtimes.events import Finished
from bantou_tx.runtimes.launch import Launch
from bantou_tx.runtimes.registry import account, is_billed, model_for
from bantou_tx.runtimes.session import CliSession
from bantou_tx.store import Transaction
from bantou_tx.workspace.agent_directories import Announce


class Choice(Struct, frozen=True):
    launch: Launch
    account: str
    is_billed: bool = False


class Lease(Struct):
    turn: Turn
    messages: list[Message]
    launch: Launch
    prompt: str = ""
    refusal: Refusal | None = None
    """Why the turn must fail without running."""
    is_watched: bool = False
    """A guard needs to know whether the turn has changed any file at all."""


class Role(Protocol):
    address: str
    batch: int
    """Most messages in a turn."""
    answers_failures: bool
    """A failure is an answer to the sender. Otherwise it makes a dead letter."""

    async def next_subject(self) -> str:
        """What its next turn would be about: see `subjects.py`."""

    async def launch(self, subject: str, announce: Announce) -> Launch | None:
        """How that turn would start, or None if it may not run. Raises a Refusal."""

    def brief(self, tx: Transaction, lease: Lease) -> None:
        """Fill in the prompt or the refusal, before the session to resume is looked up."""

    async def prepare(self, lease: Lease, announce: Announce) -> None:
        """Slow work before the prompt. It may be cancelled, or raise a Refusal."""

    def launched(self, tx: Transaction, turn: Turn) -> None: ...

    def compaction_due(self, lease: Lease, session: CliSession) -> Compaction | None:
        """Asked when the turn has completed."""

    def judge(self, finished: Finished) -> Outcome: ...

    async def fingerprint(self, lease: Lease) -> str | None:
        """A digest of its files, or None if that does not matter to this turn."""

    def conclude(self, tx: Transaction, turn: Turn, done: list[Message]) -> None:
        """The turn has ended, and `done` will get no other."""


def choices(launch: Launch, host: str) -> list[Choice]:
    """The launch, and then its fallback. It blocks."""
    first = Choice(launch, account(launch, host), is_billed(launch))
    if launch.settings.fallback is None:
        return [first]
    second = fallback_of(launch)
    # Limits can be per model, so on the same account the fallback is held apart.
    suffix = f" ({second.model})" if account(second, host) == first.account else ""
    return [first, Choice(second, account(second, host) + suffix, is_billed(second))]


def fallback_of(launch: Launch) -> Launch:
    fallback = launch.settings.fallback
    assert fallback
    runtime = fallback.runtime or launch.runtime
    model = model_for(runtime, fallback.model or "standard", launch.env)
    return structs.replace(launch, runtime=runtime, model=model)


def owner(workspace: Path, address: str) -> str:
    """Tells an agent's processes from those of its namesakes in other workspaces."""
    return f"{hashlib.sha256(bytes(workspace)).hexdigest()[:12]}:{address}"
