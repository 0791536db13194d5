"""The proxy that the user's environment names, for a sandbox's requests and the daemon's own."""

from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from bantou_tx.sandbox.network import Target


def named(env: Mapping[str, str], target: Target, *kinds: str) -> str:
    """From the first of the variables `<kind>_proxy` that is set. Empty if NO_PROXY exempts it."""
    url = next(filter(None, (_variable(env, kind) for kind in kinds)), "")
    return "" if _is_exempt(target, _variable(env, "no").replace(",", " ").split()) else url


def parsed(url: str) -> SplitResult:
    """Raises ValueError, whose text has no password in it."""
    try:
        proxy = urlsplit(url if "://" in url else f"http://{url}")
        Target.of(proxy.geturl())
    except ValueError:
        raise ValueError("your proxy's URL must look like http://user:password@host:port") from None
    if proxy.scheme != "http":
        raise ValueError(f"it can pass on to an http:// proxy, but not to {proxy.scheme}://")
    return proxy


def login(proxy: SplitResult) -> list[tuple[bytes, bytes]]:
    """The header for it, if its URL has a user."""
    pair = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
    return [(b"Proxy-Authorization", b"Basic " + b64encode(pair))] if proxy.username else []


def _variable(env: Mapping[str, str], kind: str) -> str:
    return (env.get(f"{kind}_proxy") or env.get(f"{kind.upper()}_PROXY", "")).strip()


def _is_exempt(target: Target, entries: list[str]) -> bool:
    for entry in entries:
        with suppress(ValueError):
            if ip_address(target.host) in ip_network(entry, strict=False):
                return True
    names = ",".join(entry.removeprefix("*") for entry in entries)
    return "*" in entries or bool(proxy_bypass_environment(str(target), {"no": names}))
