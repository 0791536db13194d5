"""All that the rest of the daemon knows of a fleet. Alone it has everything, as written here."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import json

from bantou_tx.agents.directory import AgentRecord
from bantou_tx.agents.role import Role
from bantou_tx.agents.turns import Turn
from bantou_tx.board import queue
from bantou_tx.board.capsules import Capsule
from bantou_tx.config import schema
from bantou_tx.runtimes.launch import Launch
from bantou_tx.store import Transaction
from bantou_tx.workspace.agent_directories import Announce


class Placed(Protocol):
    @property
    def host(self) -> str: ...


class Host:
    """This daemon's share of the agents and of landing. `fleet/host.py` overrides it."""

    name = ""
    is_alone = True

    @property
    def may_run(self) -> bool:
        """No other daemon can have taken its turns over."""
        return True

    @property
    def leads(self) -> bool:
        """It does what only one daemon should."""
        return True

    def watch(self, callback: Callable[[], object]) -> None:
        """Calls back whenever this daemon may have inherited another's duties."""

    def has(self, address: str) -> bool:
        return True

    def elsewhere(self, record: Placed) -> str:
        """The other host that has this agent, turn or merge queue, if one does."""
        return "" if record.host == self.name else record.host

    def require_own(self, tx: Transaction, agent: AgentRecord) -> None:
        """Refuses an agent whose turn here has been taken over."""

    def team(self, tx: Transaction, config: schema.Config) -> Sequence[schema.AgentConfig]:
        return config.agents

    def offer(self, tx: Transaction, config: schema.Config) -> None:
        """The config has been loaded."""

    def is_attended_elsewhere(self, tx: Transaction, agent: str) -> bool:
        return False

    async def launch(self, role: Role, subject: str, announce: Announce) -> Launch | None:
        return await role.launch(subject, announce)

    async def keep_work(self, turn: Turn, used_tools: bool) -> None:
        """The turn has ended, and is about to be settled."""

    def lands(self, tx: Transaction) -> bool:
        policy = queue.policy(tx)
        return policy is not None and not self.elsewhere(policy)

    def take_queue(self, tx: Transaction, config: schema.Config) -> None:
        """Of the daemons that share a store, the last to start with a gitRoot lands."""
        if config.git_root:
            landing, prefix = config.landing, config.worktree.branch_prefix
            settings = hashlib.sha256(
                json.encode((landing, config.worktree, config.sandbox))
            ).hexdigest()[:16]
            named = (self.name, landing.branch, prefix, landing.reviewer, config.git_root)
            forge = config.forge.kind if config.forge else None
            queue.set_policy(tx, queue.Policy(*named, landing.base, settings, forge))
        elif self.lands(tx):
            queue.set_policy(tx, None)

    def checks_work_of(self, tx: Transaction, agent: str | None) -> bool:
        return True

    def is_chosen_from(self, tx: Transaction, hosts: Sequence[str]) -> bool:
        """For work that any of these can do, and only one should."""
        return self.name in hosts

    def is_in_transit(self, tx: Transaction, capsule: Capsule) -> bool:
        """Its commits come when its owner's turn on another host ends."""
        return False

    def pushed_commit(self, tx: Transaction, capsule: Capsule) -> str | None:
        """Its tip, if it is from another host. Raises Conflict if that cannot get here."""
        return None

    def work_elsewhere(self, tx: Transaction, holder: str) -> tuple[str, Sequence[str]] | None:
        """The commit and the uncommitted paths of an agent or task that is on another host."""
        return None

    async def fetch_work(self, commit: str) -> None:
        """Bring a commit that another host may have made into `gitRoot`."""

    async def share_landed(self, tip: str, of: str = "") -> None:
        """Call this before the other hosts hear of a new tip.

        It is the integration branch's, or that of the pull request of the capsule `of`.
        """
