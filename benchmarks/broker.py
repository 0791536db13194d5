"""The broker's cost with few and with many stored messages."""

import time

from bantou_tx.mail import mailbox
from bantou_tx.peers import letters, roster
from bantou_tx.store.database import Database
from benchmarks.load import Connection
from benchmarks.table import medians, timed, within


def mail(bench):
    few, many = (_Client(bench, stored) for stored in (1_000, 1_000_000))
    steps = ("send", "poll", "acknowledge")
    found = medians(500, *(getattr(client, step) for step in steps for client in (few, many)))
    for step, base, ours in zip(steps, found[::2], found[1::2], strict=True):
        yield within(f"Broker {step}, 1,000,000 stored", ours, "1,000 stored", base, 1.3)


class _Client:
    """A peer of a broker whose other peers have a backlog: half waiting, half acknowledged."""

    def __init__(self, bench, stored):
        daemon = bench.daemon()
        daemon.workspace.mkdir()
        database = Database.open(daemon.workspace / "bantou.db")
        for number in range(10):
            with database.writing(round(time.time() * 1000)) as tx:
                peer = roster.register(tx, pid=number, hostname="far", name=f"p{number}")
                for _ in range(stored // 10):
                    letters.send(
                        tx, peer, letters.Letter("cli", "", "A message of a usual length.")
                    )
                while number % 2 and (batch := mailbox.peek(tx, roster.address(peer), 1000)):
                    mailbox.move(tx, batch, "settled")
        database.close()
        self._daemon = daemon
        self._broker = None

    def send(self):
        if self._broker is None:
            self._broker = Connection(self._daemon.start().urls["broker"])
            self._id = self._broker.post("/register", {"pid": 99})["id"]
        return self._timed("/send-message", to=self._id, text="Hello.")

    def poll(self):
        return self._timed("/poll-messages", id=self._id)

    def acknowledge(self):
        [message] = self._replies[-1]["messages"]
        return self._timed("/acknowledge-messages", id=self._id, message_ids=[message["id"]])

    def _timed(self, path, **body):
        self._replies = []
        return timed(lambda: self._replies.append(self._broker.post(path, body)))
