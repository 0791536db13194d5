"""Mail between two brokers, beside mail within one."""

import time
from functools import partial

from benchmarks.load import Connection
from benchmarks.table import medians, within
from tests.support.waiting import until

TOKEN = "a-token-for-the-benchmark"
# Lets the poll arrive first, and the last delivery's syncs end.
REST_SECONDS = 0.02


class _Host:
    def __init__(self, bench, name, *named):
        peers = [host.daemon.urls["broker"] for host in named]
        broker = {"id": name, "mesh": "on", "token": TOKEN, "bind": "127.0.0.1", "peers": peers}
        self.daemon = bench.daemon({"broker": broker}).start()
        self.peer = self.daemon.broker("register", pid=1, hostname=name, name=name)["id"]
        self.sending, self.polling = (
            Connection(self.daemon.urls["broker"], TOKEN) for _ in range(2)
        )

    def knows(self, other):
        return any(peer["id"] == other.peer for peer in self.daemon.rpc("peer.list")["peers"])


def mail(bench):
    far = _Host(bench, "far")
    near = _Host(bench, "near", far)
    until(lambda: near.knows(far) and far.knows(near), "the brokers to meet")
    ways = [(near, near), (near, far), (far, near)]
    local, named, signed = medians(200, *(partial(_delivery, *way) for way in ways))
    yield within("Mail across the mesh, to a configured broker", named, "local", local, 3)
    yield within("Mail across the mesh, signed", signed, "local", local, 3)


def _delivery(sender, recipient):
    """From the send to the answer of a poll that was waiting."""
    polling = recipient.polling
    polling.request("/poll-messages", {"id": recipient.peer})
    time.sleep(REST_SECONDS)
    began = time.perf_counter()
    sender.sending.request("/send-message", {"to": recipient.peer, "text": "Hello."})
    [message] = polling.reply()["messages"]
    elapsed = time.perf_counter() - began
    assert sender.sending.reply()["ok"]
    polling.post("/acknowledge-messages", {"id": recipient.peer, "message_ids": [message["id"]]})
    return elapsed
