"""Keeps headless coding agents working while nobody watches."""

__version__ = "0.2.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bantou_tx.missions.blocking import run as run
else:

    def __getattr__(name):
        # Every command imports this package, and `run` brings the whole daemon with it.
        if name != "run":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from bantou_tx.missions.blocking import run

        return run
