"""A client that uses the workspace's store itself when it finds no daemon."""

from __future__ import annotations

from bantou_tx.client import Client, NoDaemon

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from bantou_tx.client.calls import Params
    from bantou_tx.config.schema import Config


class StoreClient(Client):
    _stored: Config | None = None

    def _exchange(self, calls: list[tuple[str, Params]], as_batch: bool) -> list[Any]:
        try:
            return super()._exchange(calls, as_batch)
        except NoDaemon:
            if (mission := self.last_mission()) and mission != self.workspace:
                self.workspace = mission
                return self._exchange(calls, as_batch)
            self._stored = self._stored or self._find_store()
            if self._stored is None:
                raise
        return _serve(self._stored, calls)

    def _find_store(self) -> Config | None:
        if self.workspace is None:
            return None
        from bantou_tx.cli.config import load_config
        from bantou_tx.cli.output import note
        from bantou_tx.config import places
        from bantou_tx.config.schema import Config

        config = Config(workspace=str(self.workspace.absolute()))
        if not (self.workspace / places.STORE_FILE).exists():
            config = load_config(str(self._config) if self._config else None).config
            if not config.store or config.workspace != str(self.workspace):
                return None
        note(f"No daemon is running in {self.workspace}, so this goes by its store.")
        return config


def _serve(config: Config, calls: list[tuple[str, Params]]) -> list[Any]:
    from bantou_tx.client import ClientError, Refused
    from bantou_tx.concurrency.blocking import block_on
    from bantou_tx.daemon import stopped
    from bantou_tx.errors import Refusal, StartupError

    try:
        outcomes = block_on(stopped.serve(config, calls))
    except (StartupError, Refusal) as error:
        raise ClientError(str(error)) from None
    return [Refused(str(o), -32000, o.reason) if isinstance(o, Refusal) else o for o in outcomes]
