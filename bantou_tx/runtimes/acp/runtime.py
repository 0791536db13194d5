"""An agent of which only the protocol is known."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath

import msgspec

from bantou_tx.config.schema import Settings
from bantou_tx.runtimes import payers
from bantou_tx.runtimes.acp.session import AcpSession
from bantou_tx.runtimes.acp.settings import AcpSettings
from bantou_tx.runtimes.events import Event
from bantou_tx.runtimes.launch import Launch, Needs, Team
from bantou_tx.runtimes.payers import Payer
from bantou_tx.runtimes.runtime import UNASKED, Runtime, Setup
from bantou_tx.runtimes.wire import Json


class Acp(Runtime):
    session = AcpSession
    login_advice = "give the agent its key in `env`, or its login's directory in `share`"

    def translate(self, message: Json) -> Iterator[Event]:
        """The protocol sends only fragments, so the log has our own events."""
        with suppress(msgspec.ValidationError):
            yield msgspec.convert(message.raw, Event)

    def payer(self, setup: Setup) -> Payer:
        """Whose key it uses is unknown, so all who run one command are taken to share it."""
        program, *arguments = AcpSettings.of(setup.settings).acp or ("",)
        # An argument may be a key.
        return Payer(f"{PurePath(program).name} #{payers.digest(shlex.join(arguments))}")

    def needs(self, launch: Launch, team: Team) -> Needs:
        return Needs()

    def permissions(self, settings: Settings, is_confined: bool) -> str:
        return AcpSettings.of(settings).acp_permissions or (UNASKED if is_confined else "ask")


RUNTIME = Acp
