"""This daemon's share of the agents. Alone it has them all, and `fleet/` overrides this."""

from collections.abc import Sequence

from bantou_tx.agents.role import Role
from bantou_tx.agents.turns import Turn
from bantou_tx.config import schema
from bantou_tx.runtimes.contract import Launch
from bantou_tx.store import Transaction


class Host:
    name = ""

    @property
    def may_run(self) -> bool:
        """No other daemon can have taken its turns over."""
        return True

    @property
    def leads(self) -> bool:
        """It does what only one daemon should. The change `host.leads` tells of a new leader."""
        return True

    def has(self, address: str) -> bool:
        return True

    async def launch(self, role: Role) -> Launch | None:
        return await role.launch()

    async def keep_work(self, turn: Turn, used_tools: bool) -> None:
        """The turn has ended, and is about to be settled."""

    async def fetch_work(self) -> None:
        """Bring the other hosts' commits, and what they have landed, into `gitRoot`."""

    async def share_landed(self, tip: str) -> None:
        """Call this before the other hosts hear of the integration branch's new tip."""

    def offer(self, tx: Transaction, config: schema.Config) -> None:
        """The config has been loaded."""

    def team(self, tx: Transaction, config: schema.Config) -> Sequence[schema.AgentConfig]:
        return config.agents

    def is_attended_elsewhere(self, tx: Transaction, agent: str) -> bool:
        return False
