"""What a call can raise."""

WHILE_STOPPING = ("cancelled", "store_unavailable")
"""A daemon that is stopping refuses for these reasons. After its restart the call may work."""
RESTART_SECONDS = 120
"""How long a client waits for a restart."""


class ClientError(Exception):
    """The text is for a person, and holds no credential."""


class NoDaemon(ClientError):
    """Nothing was sent."""


class Suspended(ClientError):
    """The daemon's process is stopped, as by Ctrl-Z. Nothing was sent."""


class Disconnected(ClientError):
    """The request was sent and no answer came, so it may or may not have been carried out."""


class Refused(ClientError):
    """The daemon said no, and changed nothing."""

    def __init__(self, message: str, code: int, reason: str) -> None:
        super().__init__(message, code, reason)
        self.code = code
        """JSON-RPC's, or the HTTP status if the request never reached an operation."""
        self.reason = reason
        """A word such as `invalid`, `not_found`, `conflict`, `unknown_agent` or `forbidden`."""

    def __str__(self) -> str:
        return str(self.args[0])


class Missed(ClientError):
    """Retention has removed changes that a follower of the journal had not seen."""

    def __init__(self, count: int, cursor: int) -> None:
        super().__init__(f"{count:,} changes up to {cursor} are no longer in the journal")
        self.count = count
        self.cursor = cursor
        """Follow from here to go on without them."""


def may_be_restart(error: ClientError) -> bool:
    """Whether the same call might succeed once the daemon is back."""
    if isinstance(error, Refused):
        return error.reason in WHILE_STOPPING
    return isinstance(error, NoDaemon | Suspended | Disconnected)
