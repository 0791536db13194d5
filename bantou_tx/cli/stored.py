"""A client that uses the workspace's store itself when it finds no daemon."""

from __future__ import annotations

import time

from bantou_tx.cli.declare import Failed
from bantou_tx.cli.output import note
from bantou_tx.client import Client, ClientError, NoDaemon, Refused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from bantou_tx.client.calls import Params
    from bantou_tx.config.schema import Config

LOCK_SECONDS = 60


class _InUse(ClientError):
    """By a daemon that is starting or stopping, or by another such command."""


class StoreClient(Client):
    _stored: Config | None = None

    def _exchange(self, calls: list[tuple[str, Params]], as_batch: bool) -> list[Any]:
        deadline = None
        while True:
            try:
                return self._try(calls, as_batch)
            except _InUse:
                if deadline is None:
                    deadline = time.monotonic() + LOCK_SECONDS
                    note("Another process has just taken the workspace; waiting for it.")
                if time.monotonic() > deadline:
                    raise
            time.sleep(0.2)

    def _try(self, calls: list[tuple[str, Params]], as_batch: bool) -> list[Any]:
        try:
            return super()._exchange(calls, as_batch)
        except NoDaemon:
            if (mission := self.last_mission()) and mission != self.workspace:
                self.workspace = mission
                return self._try(calls, as_batch)
            self._stored = self._stored or self._find_store()
            if self._stored is None:
                raise
        return _serve(self._stored, calls)

    def _find_store(self) -> Config | None:
        if self.workspace is None:
            return None
        from bantou_tx.cli.config import load_config
        from bantou_tx.config import places
        from bantou_tx.config.schema import Config

        config = Config(workspace=str(self.workspace.absolute()))
        has_file = (self.workspace / places.STORE_FILE).exists()
        try:
            named = load_config(str(self._config) if self._config else None).config
        except Failed:
            if not has_file:
                raise
            named = config
        # A file may be left from before the workspace joined a fleet.
        if named.store and named.workspace == config.workspace:
            config = named
        elif not has_file:
            return None
        note(f"No daemon is running in {self.workspace}, so this goes by its store.")
        return config


def _serve(config: Config, calls: list[tuple[str, Params]]) -> list[Any]:
    from bantou_tx.concurrency.blocking import block_on
    from bantou_tx.daemon import stopped
    from bantou_tx.errors import Refusal, StartupError
    from bantou_tx.workspace import lock

    try:
        outcomes = block_on(stopped.serve(config, calls))
    except lock.InUse as error:
        raise _InUse(str(error)) from None
    except (StartupError, Refusal) as error:
        raise ClientError(str(error)) from None
    return [Refused(str(o), -32000, o.reason) if isinstance(o, Refusal) else o for o in outcomes]
