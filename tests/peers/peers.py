"""Shorthand for tests of peers' mail."""

from itertools import count

from bantou_tx.agents import replies
from bantou_tx.peers import letters, roster
from bantou_tx.peers.letters import Letter
from tests.support.store import RuleTestCase


class PeersTestCase(RuleTestCase):
    def setUp(self):
        super().setUp()
        self.pids = count(100)

    def join(self, name, hostname="desk", **more):
        more.setdefault("pid", next(self.pids))
        return self.do(roster.register, name=name, hostname=hostname, **more)

    def beat(self, *ids):
        for peer_id in ids:
            self.do(roster.heartbeat, self.do(roster.get, peer_id))

    def send(self, to, text, sender="cli"):
        return self.do(letters.send, to, Letter(sender, "", text))

    def reply(self, to, text):
        letter = Letter("cli", "", text)
        return self.do(replies.send, roster.address(to), "cli", "message", text, letter)

    def poll(self, peer_id):
        return [letters.letter_of(item.message).text for item in self.do(letters.deliver, peer_id)]

    def states(self):
        return self.do(lambda tx: tx.column("SELECT state FROM messages ORDER BY seq"))
