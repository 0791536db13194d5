"""Which host has an agent. One is chosen when the agent has work, and kept from then on."""

from collections.abc import Callable

from bantou_tx.agents import directory, team, turns
from bantou_tx.agents.directory import AgentRecord
from bantou_tx.agents.guards import alerts, ledger
from bantou_tx.agents.role import Role
from bantou_tx.agents.turn import recovery
from bantou_tx.board.paths import listed
from bantou_tx.errors import Conflict, Missing
from bantou_tx.fleet import membership, offers, work_locations
from bantou_tx.mail import mailbox
from bantou_tx.store import Transaction

MOVED = (
    "[bantou] You have moved from the machine {old} to {new}, so this session is new and you"
    " remember nothing of earlier ones. {files}"
)
WITH_FILES = (
    "Your worktree and output/ are as they were last saved, at the end of a turn, uncommitted"
    " changes included. Files that git ignores, and the edits of a turn that was cut off, are gone."
)
WITHOUT_FILES = "Your files could not come along."


def of_everyone(tx: Transaction) -> dict[str, str]:
    return dict(tx.rows("SELECT address, host FROM agents"))


def place_all(tx: Transaction) -> None:
    for address in tx.column(
        "SELECT address FROM agents LEFT JOIN mailboxes USING (address)"
        " WHERE host = '' AND (lifecycle = '24/7' OR waiting > 0) ORDER BY kind, position"
    ):
        place(tx, address)


def place(tx: Transaction, address: str) -> None:
    """On the host that has its session, or else on the one that has the fewest agents."""
    entry = directory.get(tx, address)
    if entry is None or entry.host:
        return
    able, last = offers.able_hosts(tx, entry.template), turns.last(tx, address)
    if entry.kind == "cap":
        able = [tx.host]
    if not able:
        text = f"{address} has work, and no host that is up has it in its config, with its label."
        alerts.alert(tx, "no_host", address, text, once=(address, ledger.day_of(tx.now)))
    elif last and last.host in able:
        _assign(tx, entry, last.host)
    else:
        load: dict[str, int] = dict(tx.rows("SELECT host, count(*) FROM agents GROUP BY host"))
        _assign(tx, entry, min(able, key=lambda host: load.get(host, 0)))
        if last:
            _start_afresh(tx, entry, last.host)


def _assign(tx: Transaction, entry: AgentRecord, host: str) -> None:
    entry.host = host
    tx.execute("UPDATE agents SET host = ? WHERE address = ?", host, entry.address)
    tx.record("agent.placed", entry.address, host=host)
    if host:
        _has_a_host(tx, entry.address)


def _has_a_host(tx: Transaction, address: str) -> None:
    alerts.clear(tx, "no_host", agent=address)
    alerts.rearm(tx, "no_host", (address, ledger.day_of(tx.now)))


def clear_alerts(tx: Transaction, misplaced: set[str]) -> None:
    """Those of the agents that this host's config lets it run again."""
    for entry in _on(tx, tx.host) if alerts.waiting(tx, "no_host") else ():
        if entry.address not in misplaced:
            _has_a_host(tx, entry.address)


def _start_afresh(tx: Transaction, entry: AgentRecord, old_host: str) -> None:
    found = work_locations.get(tx, entry.address)
    files = WITH_FILES if found and found.parcel else WITHOUT_FILES
    if found and found.left_behind:
        files += f" This could not come along: {listed(found.left_behind)}."
    entry.note = MOVED.format(old=old_host, new=entry.host, files=files)
    entry.fingerprint = entry.waiting_on = None
    directory.save(tx, entry)
    tx.execute("DELETE FROM sessions WHERE agent = ?", entry.address)


def _on(tx: Transaction, host: str) -> list[AgentRecord]:
    return [entry for entry in directory.everyone(tx) if entry.host == host]


def take_over(tx: Transaction, name: str, role_of: Callable[[str], Role]) -> None:
    """Closes a silent host's turns, so that whatever it reports later is rejected."""
    if name not in membership.overdue(tx):
        return
    record = membership.get(tx, name)
    assert record
    membership.mark_lost(tx, name)
    recovery.cut_off(tx, name, role_of, min(record.renewed_at, tx.now))
    waiting = []
    for entry in _on(tx, name):
        if work_locations.can_follow(tx, entry):
            _assign(tx, entry, "")
        else:
            waiting.append(entry.address)
    text = f"The host {name} has stopped answering."
    if waiting:
        text += (
            f" {listed(waiting)} must wait for it, since their files cannot"
            f" follow. If it is gone for good, run `bantou hosts forget {name}`."
        )
    alerts.alert(tx, "host_lost", None, text, host=name, waiting=len(waiting))
    place_all(tx)


def let_go(tx: Transaction, address: str) -> None:
    """This host may no longer run the agent."""
    entry = directory.get(tx, address)
    if entry is None or entry.host != tx.host or entry.turn:
        return
    if work_locations.can_follow(tx, entry):
        _assign(tx, entry, "")
        place_all(tx)
    elif mailbox.depth(tx, address) or entry.lifecycle == "24/7":
        text = f"{address} waits: its files are on {tx.host}, whose config no longer lets it run."
        alerts.alert(tx, "no_host", address, text, once=(address, ledger.day_of(tx.now)))


def forget(tx: Transaction, name: str) -> int:
    """Lets a lost host's agents go on without the files that only it has. Says how many."""
    record = membership.get(tx, name)
    if record is None:
        raise Missing(f'host "{name[:200]}" not found in the fleet')
    if not record.is_lost:
        raise Conflict(f"{name} is not lost: stop its daemon, and wait for its lease to end")
    freed = _on(tx, name)
    for entry in freed:
        _assign(tx, entry, "")
        if entry.kind == "cap":
            tx.execute("DELETE FROM sessions WHERE agent = ?", entry.address)
    membership.remove(tx, name)
    offers.withdraw(tx, name)
    team.configure(tx, offers.team(tx))
    tx.record("config.loaded")
    place_all(tx)
    return len(freed)
