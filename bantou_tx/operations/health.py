"""Whether all is well. `/health`, `bantou status`, doctor and the dashboard all ask here."""

from typing import Any

import msgspec

from bantou_tx.agents.guards import disk, holds, troubles
from bantou_tx.agents.views import agent_status
from bantou_tx.board import counts
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Config
from bantou_tx.operations.declare import ANYONE, Caller, Params, Result, operation
from bantou_tx.store import Store, Transaction, facts
from bantou_tx.times import to_iso


class Health(Result):
    status: str
    agents: list[dict[str, str]]
    timestamp: str
    loop: dict[str, Any]
    runtime: dict[str, Any]
    problems: list[str]
    """What keeps agents from working until someone acts."""


@operation("health.check", callers=ANYONE, reads=True, tool=False)
async def health(store: Store, config: LiveConfig, caller: Caller, params: Params) -> Health:
    """`ok`, or `degraded` with the reasons while something keeps work from moving."""
    return await store.read(_read, store.write_failure, config.current)


def unrecorded(tx: Transaction, write_failure: str, config: Config) -> list[str]:
    """The problems that may keep the store from recording that they exist."""
    found = [f"The store refuses writes, such as new mail: {write_failure}"] * bool(write_failure)
    try:
        if not troubles.get(tx, "disk") and (shortage := disk.shortage(config, tx.host)):
            found.append(f"No turn starts: {shortage}.")
    except OSError as error:
        found.append(f"The workspace cannot be reached: {error}")
    return found


def _read(tx: Transaction, write_failure: str, config: Config) -> Health:
    states = agent_status.states(tx)
    problems = [
        *unrecorded(tx, write_failure, config),
        *_holds_on_everyone(tx),
        *(
            f"{entry.address} {why}"
            for entry, state in states
            if (why := agent_status.problem(tx, entry, state))
        ),
        *troubles.current(tx).values(),
    ]
    members = [(entry, state) for entry, state in states if entry.kind != "cap"]
    finished = {entry.address: entry.finished_turns for entry, _ in members if entry.finished_turns}
    return Health(
        status="degraded" if problems else "ok",
        agents=[
            {"name": e.address, "state": state, "lifecycle": e.lifecycle} for e, state in members
        ],
        timestamp=to_iso(tx.now),
        loop={"runId": facts.get(tx, "run", ""), "currentLoop": 0},
        runtime={
            "completedRuns": sum(finished.values()),
            "completedRunsByAgent": finished,
            **msgspec.to_builtins(counts.read(tx)),
        },
        problems=list(dict.fromkeys(problems)),
    )


def _holds_on_everyone(tx: Transaction) -> list[str]:
    """They count with no agent to show them too. A pause is what the operator wants."""
    return [
        f"No turn starts: {hold.detail}."
        for hold in holds.in_force(tx)
        if hold.scope == holds.EVERYONE and hold.reason != "paused"
    ]
