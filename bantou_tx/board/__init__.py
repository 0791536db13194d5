"""What a team shares: tasks, initiatives, capsules, artifacts, hypotheses, context and guides."""

from bantou_tx.mail.mailbox import SYSTEM
from bantou_tx.store import Change

_CONCEPTS = ("task.", "initiative.", "capsule.", "artifact.", "hypothesis.")


def is_progress(change: Change) -> bool:
    """Whether the work moved. A value written again, or the daemon's own bookkeeping, did not."""
    if change.kind == "context.set":
        return change.agent != SYSTEM
    return change.kind.startswith(_CONCEPTS)
