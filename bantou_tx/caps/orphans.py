"""At start: fails each state.json that says `running`, and ends the claude behind it."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from bantou_tx.agents.turn.recovery import end_orphans
from bantou_tx.caps import state_file, wire
from bantou_tx.caps.cap import Caps, folders
from bantou_tx.caps.state_file import BadState, State
from bantou_tx.processes import families
from bantou_tx.processes.families import Finding
from bantou_tx.store import Transaction
from bantou_tx.text import phrases
from bantou_tx.workspace.layout import Layout

REASONS: dict[Finding | None, tuple[str, str]] = {
    "killed": ("killed", phrases.ORPHAN_KILLED),
    "gone": ("failed", phrases.ORPHAN_GONE),
    "stuck": ("error", phrases.ORPHAN_STUCK),
    None: ("error", phrases.ORPHAN_UNKNOWN),
}


class OrphanSweep:
    """What the sweep has found, until `record` writes it."""

    def __init__(self, layout: Layout, findings: dict[str, Finding]) -> None:
        """Blocks. `findings` tells what became of the processes that the store knew of."""
        self.counts = Counter(killed=0, failed=0, error=0)
        self._caps: dict[str, State] = {}
        for folder in [*folders(layout.caps), *folders(layout.workers)]:
            try:
                state = state_file.read(folder)
            except BadState:
                self.counts["error"] += 1
                continue
            if state.state != "running":
                continue
            is_cap = folder.parent == layout.caps
            known = findings.get(wire.address(folder.name)) if is_cap else None
            count, state.last_error = REASONS[known or _end_by_session(folder, state)]
            self.counts[count] += 1
            state.state = "error" if count == "error" else "failed"
            if is_cap:
                self._caps[folder.name] = state
            else:
                with suppress(OSError):
                    state_file.write(folder, state)

    def record(self, tx: Transaction, caps: Caps) -> None:
        for cap_id, state in self._caps.items():
            caps.get(cap_id).mark_swept(tx, state)


def _end_by_session(folder: Path, state: State) -> Finding | None:
    """The original recorded no pid, so its claude is known by its arguments and its directory."""
    if state.session_id is None:
        return "gone"
    try:
        found = families.find_by_session(state.session_id, folder)
    except (OSError, psutil.Error):
        return None
    return end_orphans([("", process) for process in found]).get("", "gone")
