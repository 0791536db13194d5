"""config.reload"""

from collections.abc import Awaitable, Callable

from bantou_tx.errors import Conflict, Invalid, StartupError
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation


class Reloaded(Result):
    changed: list[str]
    """The config's keys whose new values are in force."""
    need_restart: list[str]
    warnings: list[str]


class Reloader:
    """The program that has read the config sets `reload`."""

    reload: Callable[[], Awaitable[Reloaded]] | None = None


@operation("config.reload", callers=OPERATOR)
async def reload(reloader: Reloader, caller: Caller, params: Params) -> Reloaded:
    """Read the config again, and name what needs a restart. A mistake in it changes nothing."""
    if reloader.reload is None:
        raise Conflict("a mission or an embedded daemon reads its config only when it starts")
    try:
        return await reloader.reload()
    except StartupError as error:
        raise Invalid(f"not reloaded, and nothing has changed: {error}") from None
