"""Each host's config offers agents. The fleet's team is all of them together."""

from msgspec import json

from bantou_tx.config.schema import AgentConfig, Config
from bantou_tx.store import Transaction

# What the rules need. Prompts, keys and environments stay in each host's own config.
_SHARED = ("name", "lifecycle", "model", "runtime", "crons", "cron", "timezone", "events", "label")


def publish(tx: Transaction, config: Config) -> None:
    withdraw(tx, tx.host)
    first = tx.value("SELECT max(position) FROM offers") or 0
    fitting = {"", tx.host, *config.fleet.labels}
    tx.execute_many(
        "INSERT INTO offers (agent, host, position, can_run, definition) VALUES (?, ?, ?, ?, ?)",
        [
            (agent.name, tx.host, place, agent.label in fitting and not config.headless, _of(agent))
            for place, agent in enumerate(config.agents, first + 1)
        ],
    )


def _of(agent: AgentConfig) -> str:
    shared = AgentConfig(system_prompt="", **{name: getattr(agent, name) for name in _SHARED})
    return json.encode(shared).decode()


def withdraw(tx: Transaction, host: str) -> None:
    tx.execute("DELETE FROM offers WHERE host = ?", host)


def team(tx: Transaction) -> list[AgentConfig]:
    """Where two configs differ on an agent, the one that was loaded last holds."""
    latest: dict[str, str] = dict(tx.rows("SELECT agent, definition FROM offers ORDER BY position"))
    return [json.decode(definition, type=AgentConfig) for definition in latest.values()]


def able_hosts(tx: Transaction, template: str | None) -> list[str]:
    """Those that are up and may run the agent."""
    return tx.column(
        "SELECT host FROM offers JOIN hosts ON name = host WHERE agent = ? AND can_run = 1"
        " AND is_lost = 0 AND expires_at > clock_ms() ORDER BY host",
        template,
    )


def misplaced(tx: Transaction) -> list[str]:
    """The team agents that are on this host, although its config no longer lets it run them."""
    return tx.column(
        "SELECT address FROM agents WHERE host = ? AND kind <> 'cap' AND NOT EXISTS (SELECT 1"
        " FROM offers WHERE agent = template AND offers.host = agents.host AND can_run = 1)",
        tx.host,
    )
