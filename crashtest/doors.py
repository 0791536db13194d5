"""Every way in. A door's `send` returns once it has a receipt, and raises NoReceipt otherwise."""

import hashlib
import hmac
import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from crashtest import wire
from crashtest.daemon import CAPS, HOOK_SECRET, REAL, TEAM
from crashtest.wire import NoReceipt


class Mail(NamedTuple):
    name: str
    to: str
    text: str
    sender: str
    """The center's id. A repeat is known by its key and its sender, so it stays as it first was."""


class Door(NamedTuple):
    send: Callable
    recipients: Sequence[str]
    pause: float
    """Mean seconds between two sends."""
    outcome: str = "work"
    """What must come of its mail: an agent's `work`, a cap's `reply` or a peer's `letter`."""
    repeats: bool = True
    """It has a key that makes it safe to send again."""
    size: int = 1


def all_doors(daemon, peers):
    team = list(TEAM)
    return {
        "letter": Door(letter, [peer.name for peer in peers], 0.05, "letter"),
        "kick": Door(kick, CAPS, 0.25, "reply"),
        "report": Door(report, CAPS, 0.5, "reply", repeats=False),
        "rpc": Door(rpc, team, 0.2),
        "batch": Door(batch, team, 0.8, size=5),
        "steer": Door(steer, team, 1.5),
        "ws": Door(websocket, team, 0.4),
        "mcp": Door(mcp, team, 0.4),
        "event": Door(event, ["fresh"], 0.5),
        "hook": Door(hook, ["cached"], 0.6),
        "cli": Door(lambda mail, **_: cli(daemon, mail), team, 1.5, repeats=False),
        "real": Door(rpc, [REAL], 4),
    }


def letter(mail, **options):
    body = {"to": mail.to, "text": mail.text, "from_id": mail.sender, "idempotencyKey": mail.name}
    wire.broker("send-message", body, **options)


def kick(mail, **options):
    command = {"type": "kick_cap", "cap_id": mail.to, "prompt": mail.text, "request_id": mail.name}
    letter(mail._replace(to="bantou-server", text=json.dumps({"bantou": 1, **command})), **options)


def report(mail, **options):
    headers = {"x-bantou-cap-id": mail.to, "x-bantou-worker-id": mail.name}
    arguments = {"kind": "progress", "text": mail.text}
    wire.tool(wire.MCP, "report", arguments, headers=headers, **options)


def rpc(mail, **options):
    wire.rpc("agent.send", _params(mail), **options)


def batch(*mails, **options):
    wire.batch("agent.send", map(_params, mails), **options)


def steer(mail, **options):
    wire.rpc("agent.send", _params(mail) | {"priority": "steer"}, **options)


def websocket(mail, **options):
    wire.websocket("agent.send", _params(mail), **options)


def mcp(mail, **options):
    wire.tool(wire.RPC, "agent_send", _params(mail), **options)


def event(mail, **options):
    body = {"type": "news", "payload": {"text": mail.text}}
    wire.post(f"{wire.RPC}/events", body, {"X-Delivery-Id": mail.name}, **options)


def hook(mail, **options):
    body = {"text": mail.text}
    mac = hmac.new(HOOK_SECRET.encode(), json.dumps(body).encode(), hashlib.sha256).hexdigest()
    wire.post(f"{wire.RPC}/hooks/hooked", body, {"X-Signature-256": f"sha256={mac}"}, **options)


def cli(daemon, mail):
    command = [Path(sys.executable).with_name("bantou"), "send", mail.to, mail.text]
    done = subprocess.run([*command, "--url", wire.RPC], env=daemon.env, capture_output=True)
    if done.returncode:
        raise NoReceipt(done.stderr)


def _params(mail):
    return {"to": mail.to, "payload": mail.text, "idempotencyKey": mail.name}
