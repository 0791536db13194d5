"""What `status` says of each cap and worker."""

from pathlib import Path
from typing import Any

import msgspec

from bantou_tx.agents import directory
from bantou_tx.caps import state_file, wire
from bantou_tx.caps.cap import Caps, folders
from bantou_tx.caps.state_file import BadState, State
from bantou_tx.mail import mailbox
from bantou_tx.store import Transaction
from bantou_tx.workspace.layout import Layout


def of_caps(tx: Transaction, caps: Caps) -> list[dict[str, Any]]:
    layout = caps.layout
    entries = {entry.address: entry for entry in directory.caps(tx)}
    busy = [a for a, entry in entries.items() if entry.turn or mailbox.depth(tx, a)]
    # A cap whose clone is under way has no directory yet.
    ids = {folder.name for folder in folders(layout.caps)} | set(map(wire.cap_id, busy))
    elsewhere = {wire.cap_id(a) for a, entry in entries.items() if caps.host.elsewhere(entry)}
    lines = []
    for cap_id in sorted(ids | elsewhere):
        address = wire.address(cap_id)
        if cap_id in elsewhere:
            path, state = (
                f"{entries[address].host}:caps/{cap_id}",
                state_file.last_known(tx, cap_id),
            )
        else:
            path, state = str(layout.cap_dir(cap_id)), _state_in(layout.cap_dir(cap_id))
        if address in entries and entries[address].turn and state.state != "error":
            state.state = "running"
        lines.append(_line("cap", cap_id, path, state, mailbox.depth(tx, address)))
    return lines


def workers(layout: Layout) -> list[dict[str, Any]]:
    found = folders(layout.workers)
    return [_line("worker", each.name, str(each), _state_in(each), 0) for each in found]


def _state_in(folder: Path) -> State:
    try:
        return state_file.read(folder)
    except BadState as bad:
        return State(state="error", last_error=str(bad))


def _line(kind: str, id: str, path: str, state: State, queued: int) -> dict[str, Any]:
    state.last_error = state.last_error or msgspec.UNSET
    return {"kind": kind, "id": id, "path": path, **msgspec.to_builtins(state), "queued": queued}
