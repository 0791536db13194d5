"""A run: rounds of faults under load, each followed by a calm in which all mail must settle."""

import json
import sqlite3
import time
from contextlib import closing

from crashtest import sandbox, tracing, wire, witness
from crashtest.census import Census
from crashtest.child import QUIRKS
from crashtest.daemon import CAPS, PATIENCE, REAL, TEAM, Daemon, comes_true
from crashtest.faults import Faults
from crashtest.load import Load
from crashtest.wire import NoReceipt
from tests.support.model import StandInModel

KILLS_PER_ROUND = 80
LONGEST_BACKOFF = 31 * 60
QUIET_SECONDS = 0.3


class Abandoned(Exception):
    """The run cannot go on. What was seen so far is still checked."""


class Trial:
    def __init__(self, root, random, wrapper, grace):
        self._random = random
        self._record = witness.Witness(root / witness.FILE)
        model = StandInModel().start()
        model.script = self._hear_the_real_claude
        self._daemon = Daemon(root, self._record, model, wrapper)
        self._census = Census(self._record, grace)
        self._faults = Faults(self._daemon, self._census, self._record, random)
        self._load = Load(self._daemon, self._record, random)

    def run(self, kills):
        sandbox.mount(self._daemon.disk)
        try:
            self._revive()
            self._send_every_quirk()
            self._trace_every_door()
            while self._faults.kills < kills:
                self._storm(min(self._faults.kills + KILLS_PER_ROUND, kills))
                self._calm()
                print(f"{self._faults.kills} kills", flush=True)
            self._list_dead_letters()
            self._faults.stop_the_daemon()
        except Abandoned as why:
            self._record.saw("mishap", text=str(why))
            self._faults.kill_the_daemon()
        self._census.look_for_strays("the daemon has stopped")
        self._examine_the_store()

    def _hear_the_real_claude(self, request):
        if names := witness.names(request.prompt):
            # The CLI may ask the model twice in a turn, so a repeat here proves nothing.
            self._record.saw("prompt", agent=REAL, names=names, told=True)
            self._record.saw("work", agent=REAL, names=names)

    def _revive(self):
        if not (self._daemon.is_running or self._daemon.start()):
            raise Abandoned("the daemon did not start")

    def _send_every_quirk(self):
        comes_true(lambda: self._load.center.id)
        for place, quirk in enumerate(QUIRKS):
            for sender in (self._load.senders["rpc"], self._load.senders["kick"]):
                recipients = sender.door.recipients
                sender.send(recipients[place % len(recipients)], quirk)
        self._settle(hurry=True)

    def _trace_every_door(self):
        with tracing.witnessing_receipts(self._daemon.process, self._record):
            for sender in self._load.senders.values():
                sender.send(sender.door.recipients[0], "traced")
            # One more request, by whose answer the last receipt is in the trace.
            self._open_mail()

    def _storm(self, kills):
        faults = self._faults
        self._load.start()
        while faults.kills < kills:
            for fault in faults.deck():
                self._inflict(fault)
        # A restart or new mail would hide an agent that a failed write has stalled.
        self._inflict(self._random.choice(faults.write_failures))
        self._load.stop()
        if not self._load.stopped():
            raise Abandoned("a sender gets no receipt, although nothing is wrong any more")

    def _inflict(self, fault):
        if not self._daemon.is_running:
            raise Abandoned(f"the daemon exited by itself, with {self._daemon.process.returncode}")
        self._faults.inflict(fault)
        if self._faults.ends_the_daemon(fault):
            self._revive()

    def _calm(self):
        self._settle(hurry=True)
        self._daemon.skip(LONGEST_BACKOFF)
        self._settle(hurry=True)
        for door in ("rpc", "real", "kick"):
            sender = self._load.senders[door]
            for to in sender.door.recipients:
                sender.send(to, "probe")
        self._settle(hurry=False)
        for peer in self._load.peers:
            last = self._load.senders["letter"].send(peer.name, "probe")
            comes_true(lambda last=last, peer=peer: last in peer.names)
        self._census.look_for_strays("all mail has settled")
        self._census.count_survivors()

    def _settle(self, hurry):
        """With `hurry`, the clock skips whatever timeout or back-off the mail is waiting for."""
        before, changed_at = None, time.monotonic()
        while now := self._open_mail():
            if now != before:
                before, changed_at = now, time.monotonic()
            elif time.monotonic() - changed_at > PATIENCE:
                raise Abandoned(f"mail has stalled: {now[:5]}")
            elif hurry:
                self._daemon.skip(LONGEST_BACKOFF)
            time.sleep(QUIET_SECONDS)

    def _open_mail(self):
        try:
            peers = wire.broker("list-peers", {})
            boxes = [f"peer:{peer['id']}" for peer in peers if peer["name"] == "bantou-server"]
            boxes += [*TEAM, REAL, *(f"cap:{cap}" for cap in CAPS)]
            asked = [
                {"agent": box, "state": state, "limit": 1}
                for box in boxes
                for state in ("waiting", "leased", "waiting")
            ]
            pages = wire.batch("message.list", asked)
        except NoReceipt as why:
            raise Abandoned(f"the daemon does not answer: {why}") from None
        found = (mail for page in pages for mail in page["messages"])
        return [(mail["to"], mail["number"], mail["state"], mail.get("turn")) for mail in found]

    def _list_dead_letters(self):
        asked = {"state": "dead", "limit": 1000}
        while True:
            page = wire.rpc("message.list", asked)
            self._record.saw("dead", names=witness.names(json.dumps(page["messages"])))
            if not page.get("nextCursor"):
                return
            asked["cursor"] = page["nextCursor"]

    def _examine_the_store(self):
        try:
            with closing(sqlite3.connect(self._daemon.workspace / "bantou.db")) as store:
                rows = store.execute("PRAGMA integrity_check")
                findings = [line for [text] in rows for line in text.splitlines()]
        except sqlite3.Error as error:
            findings = [str(error)]
        self._record.saw("store", findings=findings)
