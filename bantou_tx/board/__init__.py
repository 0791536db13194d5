"""What a team shares: tasks, initiatives, capsules, artifacts, hypotheses, context and guides."""

from bantou_tx.mail.mailbox import SYSTEM
from bantou_tx.store import Change

_CONCEPTS = ("task.", "initiative.", "capsule.", "artifact.", "hypothesis.")
_INCIDENTAL_DETAILS = ("by", "from", "version")


def progress_mark(change: Change) -> str | None:
    """Names where a change has brought the work, whoever made it and from where.

    None for a value that is written again, and for the daemon's own bookkeeping.
    """
    is_context = change.kind == "context.set" and change.agent != SYSTEM
    if not (is_context or change.kind.startswith(_CONCEPTS)):
        return None
    state = {key: value for key, value in change.detail.items() if key not in _INCIDENTAL_DETAILS}
    return f"{change.kind} {state}"
