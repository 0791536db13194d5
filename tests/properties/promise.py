"""A model of the promise that every message is handled, or visibly dead."""

import itertools
from collections import Counter
from dataclasses import dataclass, field

from hypothesis import strategies as st

from bantou_tx.agents import directory, turns
from bantou_tx.agents.guards import budgets
from bantou_tx.agents.turn import leases, settlement
from bantou_tx.config.schema import Budget, Limit
from bantou_tx.mail import mailbox
from bantou_tx.operations.declare import Caller
from tests.properties.machine import Machine

CRASHES = ("crashed", "cut_off")
FAILURES = ("failed", "exited", "refused", "stopped", "timed_out", "cannot_start")
SPLITTING = ("crashed", "failed", "timed_out")
DAILY_TOKENS = 1000
SHORT_CHAIN = 3


@dataclass
class PlainRole:
    address: str
    lifecycle: str
    batch: int
    answers_failures: bool
    replies: Counter = field(default_factory=Counter)

    def is_moot(self, tx, message):
        return False

    def brief(self, tx, lease):
        lease.prompt = leases.repeat_note(tx, lease.messages)

    def launched(self, tx, turn):
        pass

    def conclude(self, tx, turn, done):
        self.replies.update(message.seq for message in done)


@dataclass
class Sent:
    to: str
    sender: str
    is_steer: bool
    state: str = "waiting"
    crashes: int = 0
    was_seen: bool = False
    goes_alone: bool = False


@dataclass
class Running:
    id: int
    mail: list[int]
    tokens: int = 0
    is_stopped: bool = False


class Promise(Machine):
    def __init__(self, tx):
        super().__init__(tx)
        # Two take batches as a team's agents do. One takes a message at a time, as a cap does.
        self.roles = {
            "dev": PlainRole("dev", "on-demand", 3, False),
            "qa": PlainRole("qa", "24/7", 3, False),
            "solo": PlainRole("solo", "idle_cached", 1, True),
        }
        for name, role in self.roles.items():
            directory.add(tx, name, "member", name, role.lifecycle, "m", "claude")
        budgets.change(tx, Budget(per_agent_per_day=Limit(tokens=DAILY_TOKENS)))
        self.sent, self.running, self.ended, self.asked = {}, {}, [], {}
        self.paused, self.spent, self.answered = set(), Counter(), Counter()
        self.newest, self.serial = 0, itertools.count()

    def call(self, operation, caller=None, **params):
        self.tx.turn = self.running[caller].id if caller else None
        result = operation.handler(self.tx, Caller(caller), operation.params(**params))
        self.tx.turn = None
        return result

    def one_running(self, data):
        name = data.draw(st.sampled_from(sorted(self.running)))
        return name, self.running[name]

    def waiting(self, name):
        mine = [
            seq for seq, sent in self.sent.items() if (sent.to, sent.state) == (name, "waiting")
        ]
        return sorted(mine, key=lambda seq: not self.sent[seq].is_steer)

    def note_new_mail(self):
        """Also what the rules post themselves: the notice of a dead letter is mail too."""
        while message := mailbox.get(self.tx, self.newest + 1):
            self.newest += 1
            is_steer = message.priority == mailbox.STEER
            self.sent[message.seq] = Sent(message.mailbox, message.sender, is_steer)

    def note_held(self, name):
        for message in mailbox.peek(self.tx, name, 1000, "held"):
            assert turns.get(self.tx, message.cause).chain >= SHORT_CHAIN
            self.sent[message.seq].state = "held"

    def note_leased(self, name, leased):
        self.note_held(name)
        numbers = [message.seq for message in leased]
        assert numbers == self.waiting(name)[: len(numbers)], "out of order"
        for seq in numbers:
            self.sent[seq].state = "leased"
        self.running[name].mail += numbers

    def finish(self, name, report):
        self.note_new_mail()
        self.tx.attempt(settlement.settle, self.tx, self.roles[name], self.running[name].id, report)
        outcome = turns.get(self.tx, self.running[name].id).outcome
        # The blame may be lifted from a message, and never put on it.
        assert outcome in (report.outcome, "stopped", "spoiled", "unexplained"), outcome
        self.note_end(name, outcome if outcome != "stopped" else report.outcome)

    def note_end(self, name, outcome):
        turn, role = self.running.pop(name), self.roles[name]
        outcome = "stopped" if turn.is_stopped and outcome != "completed" else outcome
        for seq in turn.mail:
            sent = self.sent[seq]
            sent.crashes += outcome in CRASHES
            sent.was_seen |= outcome != "session_lost"
            sent.goes_alone = outcome in (*SPLITTING, "faltered", "spoiled", "unexplained")
            has_failed = outcome == "stopped" or (outcome in FAILURES and len(turn.mail) == 1)
            if outcome == "completed" or (has_failed and role.answers_failures):
                sent.state = "settled"
            else:
                sent.state = "dead" if has_failed or sent.crashes == 3 else "waiting"
            self.answered[seq] += sent.state != "waiting"
            if sent.state == "dead":
                self.check_told_of_death(seq, sent)
        is_over = outcome in ("completed", *FAILURES)
        if all(self.sent[seq].state != "waiting" for seq in turn.mail) and (turn.mail or is_over):
            self.asked = {id: each for id, each in self.asked.items() if each != name}
        self.ended.append((name, turn.id))

    def check_told_of_death(self, seq, sent):
        for told in {"human", sent.sender} & {"human", *self.roles} - {sent.to}:
            news = list(mailbox.browse(self.tx, told, "waiting", self.newest, 1000))
            about = [each.payload["message"] for each in news if each.kind == "dead_letter"]
            assert about.count(seq) == 1
