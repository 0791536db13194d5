import contextlib
from dataclasses import dataclass

from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule

from bantou_tx.mail import mailbox
from tests.properties.machine import Machine, MachineTestCase
from tests.properties.seeded import encoded, values

ADDRESSES = ("dev", "human", "cap:a")
OPEN_STATES = ("waiting", "leased", "held", "dead")

addresses = st.sampled_from(ADDRESSES)


@dataclass
class Expected:
    seq: int
    address: str
    priority: int
    payload: object
    state: str = "waiting"


class Mailboxes(Machine):
    """The model is a list."""

    def __init__(self, tx):
        super().__init__(tx)
        self.model = []

    def expected(self, address, state):
        return [each for each in self.model if (each.address, each.state) == (address, state)]

    @rule(to=addresses, priority=st.sampled_from([mailbox.NORMAL, mailbox.STEER]), payload=values)
    def post(self, to, priority, payload):
        seq = mailbox.post(self.tx, to, "someone", "message", payload, priority)
        assert all(seq > each.seq for each in self.model)
        assert encoded(mailbox.get(self.tx, seq).payload) == encoded(payload)
        self.model.append(Expected(seq, to, priority, payload))

    @rule(address=addresses, limit=st.integers(1, 3))
    def lease(self, address, limit):
        due = sorted(self.expected(address, "waiting"), key=lambda each: each.priority)[:limit]
        messages = mailbox.peek(self.tx, address, limit)
        assert [message.seq for message in messages] == [each.seq for each in due]
        mailbox.lease(self.tx, messages, None)
        for each in due:
            each.state = "leased"

    @precondition(lambda self: self.model)
    @rule(data=st.data(), state=st.sampled_from(["waiting", "settled", "held", "dead"]))
    def move(self, data, state):
        moved = data.draw(st.sampled_from(self.model))
        mailbox.move(self.tx, [mailbox.get(self.tx, moved.seq)], state)
        moved.state = state

    @rule(address=addresses, state=st.sampled_from(["held", "dead"]))
    def revive(self, address, state):
        mailbox.revive(self.tx, mailbox.peek(self.tx, address, 100, state))
        for each in self.expected(address, state):
            each.state = "waiting"

    @rule(to=addresses)
    def fail_half_way(self, to):
        def broken():
            mailbox.move(self.tx, mailbox.peek(self.tx, to, 1), "settled")
            mailbox.post(self.tx, to, "someone", "message", "never")
            raise LookupError

        with contextlib.suppress(LookupError):
            self.tx.attempt(broken)

    @rule(address=addresses, state=st.sampled_from(OPEN_STATES), size=st.integers(1, 3))
    def browse(self, address, state, size):
        seen = [0]
        while page := list(mailbox.browse(self.tx, address, state, seen[-1], size)):
            seen += [message.seq for message in page]
        assert seen[1:] == [each.seq for each in self.expected(address, state)]

    @invariant()
    def the_depth_is_what_waits(self):
        for address in ADDRESSES:
            assert mailbox.depth(self.tx, address) == len(self.expected(address, "waiting"))


class MailboxTests(MachineTestCase):
    def test_mailboxes_behave_as_a_list_with_steers_first(self):
        self.explore(Mailboxes, runs=20, steps=40)
