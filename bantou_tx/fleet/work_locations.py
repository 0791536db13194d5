"""The record of where an agent's or a task's files are, and of their copy on the git remote."""

from msgspec import Struct, json

from bantou_tx.agents import directory, turns
from bantou_tx.agents.directory import AgentRecord
from bantou_tx.agents.guards import alerts
from bantou_tx.board.paths import listed
from bantou_tx.fleet.parcels import Contents, Parcel
from bantou_tx.store import Transaction


class WorkLocation(Struct):
    workspace: str
    parcel: Parcel | None
    is_current: bool
    """Whether the parcel was made after the last turn."""

    @property
    def left_behind(self) -> tuple[str, ...]:
        return self.parcel.left_behind if self.parcel else ()


def get(tx: Transaction, holder: str) -> WorkLocation | None:
    row = tx.row("SELECT workspace, parcel, is_current FROM belongings WHERE agent = ?", holder)
    return WorkLocation(row[0], json.decode(row[1], type=Parcel | None), row[2]) if row else None


def record(
    tx: Transaction, agent: str, task: str, turn: int | None, new: WorkLocation, trouble: str = ""
) -> bool:
    """`turn` is the one that the agent must be in. A superseded host's word changes nothing."""
    holder = task or agent
    entry, old = directory.get(tx, agent), get(tx, holder)
    if entry is None or (entry.host, entry.turn) != (tx.host, turn):
        return False
    tx.execute(
        "INSERT INTO belongings (agent, workspace, parcel, is_current) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (agent) DO UPDATE SET workspace = excluded.workspace,"
        " parcel = excluded.parcel, is_current = excluded.is_current",
        *(holder, new.workspace, json.encode(new.parcel).decode(), new.is_current),
    )
    if task and old and old.workspace != new.workspace and not old.is_current:
        text = (
            f"{agent} goes on with task {task[:8]} on {tx.host}, without the latest of its"
            " work. That was never pushed, and is still on the host that had it."
        )
        alerts.alert(tx, "left_behind", agent, text)
    if new.is_current and old and not old.is_current:
        alerts.clear(tx, "push_failed", holder=holder)
    if trouble and (old is None or old.is_current):
        text = f"The work of {agent} is only on {tx.host} until a later push succeeds: {trouble}"
        alerts.alert(tx, "push_failed", agent, text, holder=holder)
    has_more = set(new.left_behind).difference(old.left_behind if old else ())
    if old and old.left_behind and (has_more or not new.left_behind):
        alerts.clear(tx, "left_behind", holder=holder)
    if has_more:
        text = (
            f"{agent} cannot move to another host while this is only on {tx.host}:"
            f" {listed(new.left_behind)}. The rest of its work is pushed. Have it remove what it"
            " does not need, or keep that where git ignores it."
        )
        alerts.alert(tx, "left_behind", agent, text, holder=holder)
    return True


def pushed_from_elsewhere(tx: Transaction, holder: str, workspace: str) -> Contents | None:
    found = get(tx, holder)
    if found and found.parcel and found.is_current and found.workspace != workspace:
        return found.parcel.contents
    return None


def can_follow(tx: Transaction, entry: AgentRecord) -> bool:
    """Whether the agent loses no finished turn's work by moving."""
    if entry.kind == "cap":
        return False
    of_tasks = tx.column(
        "SELECT id FROM tasks JOIN belongings ON agent = id WHERE assignee = ?"
        " AND status NOT IN ('done', 'failed')",
        entry.address,
    )
    found = (get(tx, holder) for holder in (entry.address, *of_tasks))
    is_whole = all(each and each.is_current and not each.left_behind for each in found)
    return is_whole or turns.last(tx, entry.address) is None
