"""The logins of the CLIs that agents use. None of this is about the daemon's own callers."""

from typing import Annotated, Literal

from msgspec import Meta

from bantou_tx.config.schema import matching
from bantou_tx.operations.core import Core
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.runtimes.logins import Login


class Provider(Params):
    provider: Literal["claude", "codex", "github"]


class StartLogin(Provider):
    code: Annotated[
        Annotated[str, matching(r"^[!-~]+\Z", "one word of ASCII"), Meta(max_length=2000)] | None,
        Meta(description="The code that Claude's login page shows, to finish a pending login."),
    ] = None


class Providers(Result):
    providers: list[Login]


@operation("auth.providers", callers=OPERATOR, reads=True)
async def providers(core: Core, caller: Caller, params: Params) -> Providers:
    """Say which of Claude, Codex and GitHub have a key or a login."""
    return Providers(providers=await core.logins.providers())


@operation("auth.start", callers=OPERATOR)
async def start(core: Core, caller: Caller, params: StartLogin) -> Login:
    """Run a CLI's own login, and return the link to open."""
    return await core.logins.start(params.provider, params.code)


@operation("auth.status", callers=OPERATOR, reads=True)
async def status(core: Core, caller: Caller, params: Provider) -> Login:
    """Say how the login begun by `auth.start` stands."""
    return core.logins.status(params.provider)
