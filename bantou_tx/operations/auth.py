"""The logins of the CLIs that agents use. None of this is about the daemon's own callers."""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from bantou_tx.config.kinds import matching
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.runtimes.logins import PROVIDERS, Login, Logins

if TYPE_CHECKING:
    ProviderName = str
else:
    ProviderName = Literal[PROVIDERS]


class Provider(Params):
    provider: ProviderName


class StartLogin(Provider):
    code: Annotated[
        Annotated[str, matching(r"^[!-~]+\Z", "one word of ASCII"), Meta(max_length=2000)] | None,
        Meta(description="The code that the login page shows, to finish a pending login."),
    ] = None


class Providers(Result):
    providers: list[Login]


@operation("auth.providers", callers=OPERATOR, reads=True)
async def providers(logins: Logins, caller: Caller, params: Params) -> Providers:
    """Say which of the providers that `auth.start` takes have a key or a login."""
    return Providers(providers=await logins.providers())


@operation("auth.start", callers=OPERATOR)
async def start(logins: Logins, caller: Caller, params: StartLogin) -> Login:
    """Run a CLI's own login, and return the link to open."""
    return await logins.start(params.provider, params.code)


@operation("auth.status", callers=OPERATOR, reads=True)
async def status(logins: Logins, caller: Caller, params: Provider) -> Login:
    """Say how the login begun by `auth.start` stands."""
    return logins.status(params.provider)
