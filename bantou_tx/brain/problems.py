"""The error that every failure to reach the brain becomes."""

from bantou_tx.errors import Refusal


class BrainUnavailable(Refusal):
    """The text holds neither the URL nor the token."""

    reason = "brain_unavailable"
