"""One sandbox's policy, and the command that starts a process under it."""

import errno
import os
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct, structs

from bantou_tx.processes import launcher
from bantou_tx.processes.spawning import Command, launched
from bantou_tx.sandbox import mounts
from bantou_tx.sandbox.mounts import Mount
from bantou_tx.sandbox.network import LOOPBACK_NAMES, PROXY_PORT, Network, Target
from bantou_tx.sandbox.proxy import Proxied
from bantou_tx.sandbox.relay import Forwarded
from bantou_tx.sandbox.wall import Origin, Wall
from bantou_tx.sandbox.ways_out import Serve, WaysOut

# Bubblewrap kills all that is in it when it or its parent dies. With this shell as its parent, and
# both deaf to SIGTERM, the command gets its second to end in good order.
_PARENT = ("/bin/sh", "-c", 'trap "" TERM; "$@"; exit', "sandbox")
_ISOLATION = ("--unshare-all", "--unshare-user", "--die-with-parent", "--cap-drop", "ALL")
# Without this, root cannot make a sandbox within ours, as Codex and browsers do.
_FOR_ROOT = ("--cap-add", "CAP_SETFCAP") if os.geteuid() == 0 else ()

_OUT_OF_REACH = re.compile(
    r"SSH_(AUTH_SOCK|AGENT_PID|ASKPASS)|GPG_AGENT_INFO|DOCKER_HOST|DBUS_\w+|(WAYLAND_)?DISPLAY"
    r"|XDG_RUNTIME_DIR|(\w+_)?(HTTPS?|ALL|NO|CONFIG|PIP)_PROXY",
    re.IGNORECASE,
)
_PLACES_TO_WRITE = re.compile(
    r"TMP|TEMP|\w*CACHE(_?DIR|_FOLDER)?|CARGO_(HOME|TARGET_DIR)|GOPATH|GOBIN|GRADLE_USER_HOME"
    r"|COREPACK_HOME",
    re.IGNORECASE,
)
"""Without these, each tool uses the agent's own home."""
LOWEST_PORT = 1024
"""Below this, nothing in a sandbox may listen."""
_JAVA_OPTIONS = ("MAVEN_OPTS", "GRADLE_OPTS", "SBT_OPTS")


class Programs(Struct, frozen=True):
    setsid: str
    bwrap: str


class Sandbox(Struct, frozen=True):
    """Compared by value, so that a warm process is kept while its policy stays the same."""

    programs: Programs
    wall: Wall
    home: Path
    """The user's, which is `$HOME` inside as well."""
    mounts: tuple[Mount, ...]
    agent: str | None = None
    """Who it is to the daemon. Without one, it cannot reach the daemon."""
    network: Network | None = None
    withheld: frozenset[str] = frozenset()
    """Variables that stay outside."""
    passed: frozenset[str] = frozenset()
    """Variables that the config sets."""
    origin: Origin | None = None

    def with_mounts(self, *more: Mount) -> "Sandbox":
        return structs.replace(self, mounts=self.mounts + more)

    def around(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Command:
        start, inside = [self.programs.setsid, *_PARENT, *self.prefix()], self._environment(env)
        if self.network is None:
            return Command([*start, "--chdir", str(cwd), "--", *argv], inside)
        served = self._served(self.network, env)
        for each in served:
            if each.port < LOWEST_PORT:
                advice = f'move it to {LOWEST_PORT} or above, or set sandbox.mode to "off"'
                raise OSError(errno.EACCES, f"the sandbox cannot reach {each}: {advice}")
        ways = WaysOut(self.wall.reactor, served)
        command = launched(argv, cwd, (f"{host}:{port}" for host, port in served))
        descriptors = {launcher.SOCKETS_FD: ways.descriptor}
        return Command([*start, "--", *command], inside, descriptors, ways.close)

    def prefix(self) -> list[str]:
        """Bubblewrap and its options."""
        return [self.programs.bwrap, *_ISOLATION, *_FOR_ROOT, *mounts.arguments(self.mounts)]

    def failure_in(self, stderr: str) -> str:
        is_own = stderr.startswith("bwrap: ") and "\n" not in stderr
        return f"the sandbox cannot start ({stderr})" if is_own else ""

    def _served(self, network: Network, env: Mapping[str, str]) -> dict[Target, Serve]:
        wall, reactor = self.wall, self.wall.reactor
        forwarded = (each for each in network.forwarded if each.port not in wall.daemon_ports)
        served: dict[Target, Serve] = {
            each: partial(Forwarded, reactor, each) for each in forwarded
        }
        admit = partial(wall.admit, self.agent, self.origin, network)
        served[Target("127.0.0.1", PROXY_PORT)] = partial(Proxied, reactor, admit, env)
        if self.agent and wall.door:
            served[wall.door.address] = partial(wall.door.serve, self.agent)
        return served

    def _environment(self, env: Mapping[str, str]) -> dict[str, str]:
        inside = {
            name: value
            for name, value in env.items()
            if name in self.passed or not (name in self.withheld or _leads_outside(name, value))
        }
        inside |= {"HOME": str(self.home), "TMPDIR": "/tmp"}
        if self.network is None:
            return inside
        url = f"http://127.0.0.1:{PROXY_PORT}"
        direct = [*LOOPBACK_NAMES, *(each.host for each in self.network.forwarded), ".localhost"]
        proxies = {
            "http_proxy": url,
            "https_proxy": url,
            "no_proxy": ",".join(dict.fromkeys(direct)),
        }
        inside |= proxies | {name.upper(): value for name, value in proxies.items()}
        java = " ".join(
            f"-D{each}.proxyHost=127.0.0.1 -D{each}.proxyPort={PROXY_PORT}"
            for each in ("http", "https")
        )
        inside |= {name: f"{inside.get(name, '')} {java}".lstrip() for name in _JAVA_OPTIONS}
        return inside | {"NODE_USE_ENV_PROXY": "1"}


def _leads_outside(name: str, value: str) -> bool:
    is_path = value.startswith("/")
    return bool(_OUT_OF_REACH.fullmatch(name) or (is_path and _PLACES_TO_WRITE.fullmatch(name)))
