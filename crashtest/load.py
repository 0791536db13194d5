"""One sender for each door. Each waits for its receipt, so its mail has an order."""

import itertools
import threading
import time
from random import Random

from crashtest import witness
from crashtest.child import QUIRKS
from crashtest.daemon import REAL, comes_true
from crashtest.doors import Mail, all_doors
from crashtest.peers import Peer, RereadingPeer
from crashtest.wire import NoReceipt

QUIRKY = 0.06
HUNG_UP = 0.05


class Load:
    def __init__(self, daemon, record, random):
        self.center = Peer("center", 1, record)
        self.peers = [self.center, RereadingPeer("rereader", 2, record, Random(random.random()))]
        self.senders = {
            name: Sender(name, door, self.center, record, Random(random.random()))
            for name, door in all_doors(daemon, self.peers).items()
        }
        self._threads = []
        self._is_ending = threading.Event()

    def start(self):
        comes_true(lambda: all(peer.id for peer in self.peers))
        self._is_ending.clear()
        self._threads = [
            threading.Thread(target=sender.run, args=[self._is_ending], daemon=True)
            for sender in self.senders.values()
        ]
        for thread in self._threads:
            thread.start()

    def stop(self):
        """What is being sent is still repeated until it has its receipt."""
        self._is_ending.set()

    def stopped(self):
        return comes_true(lambda: not any(thread.is_alive() for thread in self._threads))


class Sender:
    def __init__(self, name, door, center, record, random):
        self.door = door
        self._name = name
        self._center = center
        self._record = record
        self._random = random
        self._numbers = itertools.count(1)

    def run(self, is_ending):
        random = self._random
        while True:
            to = random.choice(self.door.recipients)
            is_quirky = random.random() < QUIRKY and to != REAL and self.door.outcome != "letter"
            seconds = random.uniform(0, 0.01) if random.random() < HUNG_UP else None
            self.send(to, random.choice(QUIRKS) if is_quirky else "plain", seconds)
            if is_ending.wait(random.uniform(0, 2 * self.door.pause)):
                return

    def send(self, to, quirk, hang_up_after=None):
        """Returns the name of the last message."""
        door, mails = self.door, []
        for position in range(door.size):
            name = f"{self._name}-{next(self._numbers)}"
            text = witness.token(name, "plain" if position else quirk)
            mails.append(Mail(name, to, text, self._center.id))
        names = [mail.name for mail in mails]
        about = {"door": self._name, "to": to, "outcome": door.outcome, "quirk": quirk}
        self._record.saw("send", names=names, **about)
        if hang_up_after is not None and self._name != "cli":
            self._record.saw("fault", fault="drop a connection")
        while not self._try(mails, hang_up_after) and door.repeats:
            hang_up_after = None
            if len(mails) > 1:
                # Each call of a batch has its own receipt, so a repeat may fill a gap.
                self._record.saw("unordered", names=names)
            time.sleep(0.1)
        return names[-1]

    def _try(self, mails, hang_up_after):
        try:
            self.door.send(*mails, hang_up_after=hang_up_after)
        except NoReceipt:
            return False
        self._record.saw("receipt", names=[mail.name for mail in mails])
        return True
