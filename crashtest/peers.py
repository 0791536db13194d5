"""Messenger peers that poll for their mail."""

import json
import threading
import time

from crashtest import wire, witness
from crashtest.wire import NoReceipt


class Peer:
    """Like agent-messenger's own client, it knows only what its polls tell it."""

    rereads = False

    def __init__(self, name, pid, record):
        self.name = name
        self.id = None
        self.names = set()
        self._registration = {"pid": pid, "hostname": "desk", "name": name}
        self._record = record
        self._unacknowledged = []
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self):
        while True:
            try:
                self._keep_registered()
                self._acknowledge()
                for message in self._fetch():
                    self._read(message)
                self._acknowledge()
            except NoReceipt:
                pass
            time.sleep(0.05)

    def _keep_registered(self):
        if not (self.id and wire.post(f"{wire.BROKER}/heartbeat", {"id": self.id})["ok"]):
            self.id = wire.broker("register", self._registration)["id"]

    def _fetch(self):
        return wire.broker("poll-messages", {"id": self.id})["messages"]

    def _read(self, message):
        text = message["text"]
        seen = {"peer": self.name, "to": message["to_id"], "number": message["id"]}
        if message["from_name"] == "bantou-server":
            reply = json.loads(text)
            seen["name"] = reply.get("request_id") or reply.get("worker_id")
            seen["reply"] = {key: reply.get(key) for key in ("ok", "result_text", "reason")}
        else:
            seen["name"] = next(iter(witness.names(text)), text)
        self._record.saw("letter", rereads=self.rereads, **seen)
        self.names.add(seen["name"])
        self._unacknowledged.append(message["id"])

    def _acknowledge(self):
        if numbers := self._unacknowledged:
            wire.broker("acknowledge-messages", {"id": self.id, "message_ids": numbers})
            self._unacknowledged = []


class RereadingPeer(Peer):
    """Hangs up on some of its polls, and so reads its mail from the broker's buffer."""

    rereads = True

    def __init__(self, name, pid, record, random):
        self._random = random
        super().__init__(name, pid, record)

    def _fetch(self):
        seconds = self._random.uniform(0, 0.05) if self._random.random() < 0.2 else None
        wire.broker("poll-messages", {"id": self.id}, hang_up_after=seconds)
        return wire.broker("get-buffered-messages", {"id": self.id})["messages"]
