"""What all of a daemon's sandboxes share: the check of each connection, and the refusals."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from twisted.internet.defer import DeferredSemaphore
from twisted.internet.protocol import Protocol
from twisted.internet.threads import deferToThread

from bantou_tx.config.schema import SandboxConfig
from bantou_tx.sandbox.network import Address, Network, Target, addresses_of, is_this_machine
from bantou_tx.sandbox.proxy import Refused

MOST_LOOKUPS = 4
MOST_REPORTS = 20


class Door(NamedTuple):
    """The daemon's RPC port, as an agent finds it on its own loopback."""

    address: Target
    serve: Callable[[str], Protocol]


class Origin(NamedTuple):
    """The part of the config that a sandbox was made from."""

    template: str | None
    """None for the checks."""
    settings: SandboxConfig


class Wall:
    """Decides on connections, and reports what was refused. An agent of None is the checks."""

    def __init__(self, reactor: Any, workspace: Path) -> None:
        self.reactor = reactor
        self.workspace = workspace
        self.door: Door | None = None
        self.daemon_ports: set[int] = set()
        """A connection to one of these would come from the daemon's user, and so be trusted."""
        self.on_report: Callable[[str | None, str], object] = lambda agent, text: None
        self.is_outdated: Callable[[Origin | None], bool] = lambda origin: False
        """Whether a reload has replaced those settings, which a turn or check keeps to its end."""
        # Each holds a thread of the pool that the whole daemon uses.
        self._lookups = DeferredSemaphore(MOST_LOOKUPS)
        self._reported: defaultdict[str | None, set[str]] = defaultdict(set)
        self._refusals: defaultdict[str | None, list[str]] = defaultdict(list)

    async def admit(
        self,
        agent: str | None,
        origin: Origin | None,
        network: Network,
        target: Target,
        is_passed_on: bool,
    ) -> list[Address]:
        addresses: list[Address] = []
        if not (why := network.objection_to_name(target)):
            async with self._lookups:
                addresses, why = await deferToThread(self._look_up, network, target, is_passed_on)
        if not why:
            return addresses
        text = f"The sandbox refused a connection to {str(target)[:300]}. {why}."
        self._refusals[agent] = [*self._refusals[agent], text][-3:]
        self.report(agent, origin, text)
        raise Refused(text)

    def take_refusals(self, agent: str | None) -> list[str]:
        """The latest ones since the last call."""
        return self._refusals.pop(agent, [])

    def report(self, agent: str | None, origin: Origin | None, text: str) -> None:
        """The operator is not asked for what the new settings may already allow."""
        reported = self._reported[agent]
        if text not in reported and len(reported) < MOST_REPORTS and not self.is_outdated(origin):
            reported.add(text)
            self.on_report(agent, text)

    def forget_reports(self) -> None:
        self._reported.clear()
        self._refusals.clear()

    def _look_up(
        self, network: Network, target: Target, is_passed_on: bool
    ) -> tuple[list[Address], str | None]:
        addresses = addresses_of(target)
        # The user's proxy looks the name up again, and may be told another address.
        may_be_here = is_passed_on or any(map(is_this_machine, addresses))
        if target.port in self.daemon_ports and may_be_here:
            return [], "That is a port of the daemon's, which no key opens"
        return addresses, network.objection_to_addresses(target, addresses)
