"""Reads a failed command's output for signs of the sandbox, and names the key that would help."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil
from twisted.internet.threads import deferToThread

from bantou_tx.sandbox import mounts
from bantou_tx.sandbox.sandbox import Sandbox

MOST_READ = 20_000
MOST_ADVICE = 5

_READ_ONLY = re.compile(r"read-only file ?system|EROFS", re.IGNORECASE)
_MISSING = re.compile(r"no such file|ENOENT|not found|does not exist|can.?t open|cannot open", re.I)
_NO_SERVER = re.compile(r"connection refused|ECONNREFUSED|(failed to|could.{1,3}t) connect", re.I)
_NO_NETWORK = re.compile(
    r"temporary failure in name resolution|EAI_AGAIN|network is unreachable|ENETUNREACH", re.I
)
_SIGNS = (_READ_ONLY, _MISSING, _NO_SERVER, _NO_NETWORK)
_PATH = re.compile(r"""(?<=['"\u2018])~?/[^'"\u2019\n]+|(?<![\w./])~?/[^\s'"\u2019:,;)]+""")
_PORT = re.compile(r"(?:port[ =]|:|, )(\d{4,5})\b")

ONLY_BY_PROXY = (
    "In the sandbox, a program reaches other machines only through the proxy in $HTTPS_PROXY. One"
    ' that cannot use it needs a tunnel on a port in sandbox.ports, or sandbox.mode "off".'
)
OUTDATED = "The sandbox's settings have changed. The new ones hold from the next turn or check."


async def about(sandbox: Sandbox | None, output: str) -> str:
    """Nothing if the sandbox had no part in it. The operator is told the same."""
    if sandbox is None:
        return ""
    found = sandbox.wall.take_refusals(sandbox.agent)
    output = output[-MOST_READ:]
    if any(sign.search(output) for sign in _SIGNS):
        found += await deferToThread(lambda: list(islice(_advice(sandbox, output), MOST_ADVICE)))
    for text in found:
        sandbox.wall.report(sandbox.agent, sandbox.origin, text)
    if found and sandbox.wall.is_outdated(sandbox.origin):
        found.append(OUTDATED)
    return "\n".join(f"[bantou] {text}" for text in dict.fromkeys(found))


def _advice(sandbox: Sandbox, output: str) -> Iterator[str]:
    for line in output.splitlines():
        is_write = bool(_READ_ONLY.search(line))
        # A shell names the script first, and then what it could not open.
        for name in _PATH.findall(line)[-1:] if is_write or _MISSING.search(line) else ():
            path = Path(os.path.normpath(re.sub("^~", lambda _: str(sandbox.home), name)))
            if text := _about_path(sandbox, path, is_write):
                yield text
    if _NO_SERVER.search(output) and sandbox.network:
        named = {int(port) for port in _PORT.findall(output)} - set(sandbox.network.ports)
        for port in sorted(named.intersection(_listening()) - sandbox.wall.daemon_ports):
            yield (
                f"The sandbox has a loopback of its own. To reach port {port} of this machine, add"
                " it to sandbox.ports."
            )
    if _NO_NETWORK.search(output):
        yield ONLY_BY_PROXY


def _about_path(sandbox: Sandbox, path: Path, is_write: bool) -> str | None:
    mode = mounts.mode_at(sandbox.mounts, path)
    if mode in ("write", "own") or path.parts[1:2] in (("proc",), ("dev",), ()):
        return None
    is_there = os.path.exists(path)
    if not (is_write or is_there):
        is_write = os.path.isdir(path.parent) and not mounts.exists(sandbox.mounts, path.parent)
    if not is_write and (mode == "read" or not is_there):
        return None
    verb, key = ("written", "write") if is_write else ("read", "read")
    text = f"In the sandbox, {path} cannot be {verb}."
    if path.is_relative_to(sandbox.wall.workspace) or ".git" in path.parts:
        return f"{text} It is the daemon's or the repository's own, and should stay closed."
    caution = " If it holds a key, the agent then has that." * (mode != "read")
    return (
        f'{text} To allow it, add "{path if is_there else path.parent}" to sandbox.{key}.{caution}'
    )


def _listening() -> set[int]:
    with suppress(psutil.Error):
        connections = psutil.net_connections("tcp")
        return {each.laddr.port for each in connections if each.laddr and not each.raddr}
    return set()
