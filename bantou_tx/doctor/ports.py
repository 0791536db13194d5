"""Opens each port for a moment, as the daemon would."""

import json
import socket
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from twisted.web.resource import Resource

from bantou_tx.client import NoDaemon, discovery
from bantou_tx.config import places
from bantou_tx.config.load import Loaded
from bantou_tx.config.schema import BrokerConfig
from bantou_tx.daemon.ports import PORTS
from bantou_tx.doctor.findings import Finding, fail, ok, warn
from bantou_tx.errors import StartupError
from bantou_tx.web.access import Gate
from bantou_tx.web.listener import listen

CHECK = "ports"


async def check(reactor: Any, loaded: Loaded) -> list[Finding]:
    config = loaded.config
    running = _running_in(Path(config.workspace))
    findings: list[Finding] = []
    # All stay open until the end, so that two sections that name one port collide here too.
    opened = []
    nothing: Any = Resource()
    for name, default in PORTS.items():
        section = getattr(config, name)
        port = default if section.port is None else section.port
        must = section.port is not None or loaded.is_team == (name == "rpc")
        held = urlsplit(running.get(name, "")).port
        has_token = name == "broker" and bool(config.broker.token)
        try:
            gate = Gate(name, section, "any", token_required=has_token)
            if held and (held == port or not (must and port)):
                text = f"{held} is held by this workspace's daemon (pid {running['pid']})"
            else:
                opened.append(listen(reactor, reactor, gate, nothing, port, must=must))
                text = _outcome(port, opened[-1].port)
        except StartupError as error:
            # The daemon's own errors mostly end with what to do, after a semicolon.
            text, _, advice = str(error).partition("; ")
            findings.append(fail(CHECK, text, advice or f'correct "{name}" in the config'))
            continue
        findings.append(ok(CHECK, f"{name} on {gate.bind}: {text}"))
        if gate.warning:
            text = f"{name} faces the network, but lets no other machine in"
            findings.append(warn(CHECK, text, f"add {gate.advice}"))
    for listening in opened:
        await listening.stop()
    if config.broker.discovery == "on" and not running:
        findings.append(_discovery(config.broker))
    return findings


def _running_in(workspace: Path) -> dict[str, Any]:
    try:
        discovery.address_in(workspace)
        return dict(json.loads((workspace / places.ADDRESSES_FILE).read_bytes()))
    except (NoDaemon, OSError):
        return {}


def _outcome(wanted: int, got: int) -> str:
    if wanted == got:
        return f"{wanted} is free"
    return f"{wanted} is taken, so it takes a free port" if wanted else "it takes a free port"


def _discovery(broker: BrokerConfig) -> Finding:
    port = broker.discovery_port
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        # Brokers share this port.
        for option in (socket.SO_REUSEADDR, socket.SO_REUSEPORT):
            probe.setsockopt(socket.SOL_SOCKET, option, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError as error:
            text = f"UDP port {port} cannot be had ({error.strerror}), so discovery will be off"
            return warn(CHECK, text, "change broker.discoveryPort, or give clients the address")
    return ok(CHECK, f"discovery: UDP {port} can be had")
