"""The refusals for a directory or worktree that cannot be made ready."""

from bantou_tx.errors import Refusal


class NotPrepared(Refusal):
    """An agent's directories are not fit for a turn. The text says what to do."""

    reason = "not_prepared"


class SetupFailed(NotPrepared):
    """What is committed in the worktree may be the cause."""
