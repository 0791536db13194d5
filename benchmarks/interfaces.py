"""A write and a read through each interface, on the large store against the small one."""

import random
import subprocess
from contextlib import closing
from functools import partial

from bantou_tx.client import Client
from benchmarks import stores
from benchmarks.load import Connection, call
from benchmarks.scale import SMALL, TARGET
from benchmarks.stores import AGENT, ROUNDS, prose
from benchmarks.table import medians, timed, within
from tests.support.daemon import BIN
from tests.support.websocket import WebSocket

BATCH = 10
WORDS = {"a line": 10, "100 KB": 16_000}


def interfaces(bench):
    daemons = [daemon.start() for daemon in stores.daemons(bench)]
    works = {
        f"`{method}` of {size}": [prepare(daemon, words) for daemon in daemons]
        for method, prepare in (("agent.send", _send), ("task.get", _get))
        for size, words in WORDS.items()
    }
    for name, open_door in DOORS.items():
        doors = [open_door(bench, daemon) for daemon in daemons]
        for work, makers in works.items():
            samplers = [partial(_sample, *pair) for pair in zip(doors, makers, strict=True)]
            large, small = medians(ROUNDS, *samplers)
            yield within(f"{name}, {work}, on the large store", large, SMALL, small, TARGET)


def _text(words):
    """No two are alike, and each has characters that JSON must escape."""
    return f'{prose(words)}\n\t"{random.random()}" \\ 🙂'


def _send(daemon, words):
    return lambda: ("agent.send", {"to": AGENT, "payload": _text(words)})


def _get(daemon, words):
    task = daemon.rpc("task.create", title=prose(6), description=_text(words))
    return lambda: ("task.get", {"id": task["id"]})


def _sample(door, make_call):
    return timed(partial(door, *make_call()))


def _connection(bench, daemon):
    return bench.enter_context(closing(Connection(daemon.urls["rpc"])))


def _http(bench, daemon):
    connection = _connection(bench, daemon)
    return lambda method, params: connection.rpc(method, **params)


def _batch(bench, daemon):
    connection = _connection(bench, daemon)
    return lambda method, params: connection.post("/rpc", [call(method, **params)] * BATCH)


def _websocket(bench, daemon):
    socket = bench.enter_context(closing(WebSocket(daemon.urls["rpc"])))
    return lambda method, params: socket.call(method, **params)


def _mcp(bench, daemon):
    connection = _connection(bench, daemon)

    def use_tool(method, params):
        request = call("tools/call", name=method.replace(".", "_"), arguments=params)
        result = connection.post("/mcp", request)["result"]
        assert not result.get("isError"), result

    return use_tool


def _python(bench, daemon):
    return bench.enter_context(Client(daemon.urls["rpc"])).call


def _command_line(bench, daemon):
    env = daemon.env | {"WANMAN_URL": daemon.urls["rpc"]}

    def run(method, params):
        words = ["send", AGENT, "-"] if "to" in params else ["task", "get", params["id"]]
        text = params.get("payload", "").encode()
        subprocess.run(
            [BIN / "bantou", *words], input=text, env=env, capture_output=True, check=True
        )

    return run


DOORS = {
    "HTTP": _http,
    f"Batch of {BATCH}": _batch,
    "WebSocket": _websocket,
    "MCP": _mcp,
    "Python client": _python,
    "CLI": _command_line,
}
