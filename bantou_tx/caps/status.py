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
        line = _line("cap", layout.cap_dir(cap_id), mailbox.depth(tx, address))
        if cap_id in elsewhere:
            line = _remote_line(tx, cap_id, entries[address].host, line["queued"])
        if address in entries and entries[address].turn and line["state"] != "error":
            line["state"] = "running"
        lines.append(line)
    return lines


def workers(layout: Layout) -> list[dict[str, Any]]:
    return [_line("worker", folder, 0) for folder in folders(layout.workers)]


def _remote_line(tx: Transaction, cap_id: str, host: str, queued: int) -> dict[str, Any]:
    fields = msgspec.to_builtins(state_file.last_known(tx, cap_id))
    return {
        "kind": "cap",
        "id": cap_id,
        "path": f"{host}:caps/{cap_id}",
        **fields,
        "queued": queued,
    }


def _line(kind: str, folder: Path, queued: int) -> dict[str, Any]:
    try:
        state = state_file.read(folder)
    except BadState as bad:
        state = State(state="error", last_error=str(bad))
    state.last_error = state.last_error or msgspec.UNSET
    fields = msgspec.to_builtins(state)
    return {"kind": kind, "id": folder.name, "path": str(folder), **fields, "queued": queued}
