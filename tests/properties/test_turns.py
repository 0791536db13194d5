"""Whatever happens to a team, the store agrees with the model in promise.py."""

import contextlib
from collections import Counter
from types import SimpleNamespace

from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule

from bantou_tx.agents import directory, turns
from bantou_tx.agents.guards import approvals, budgets, chains, holds, ledger
from bantou_tx.agents.outcomes import CONSEQUENCES
from bantou_tx.agents.role import Choice, Lease
from bantou_tx.agents.turn import leases, recovery, settlement
from bantou_tx.agents.turn.settlement import TurnReport
from bantou_tx.agents.views import agent_status
from bantou_tx.errors import Conflict
from bantou_tx.mail import mailbox
from bantou_tx.operations import agents, messages
from bantou_tx.runtimes.events import PermissionRequest, Spend
from bantou_tx.times import DAY, HOUR, SECOND
from tests.properties.machine import MachineTestCase
from tests.properties.promise import DAILY_TOKENS, SHORT_CHAIN, Promise, Running, Sent

CLEARED_ALERTS = "SELECT seq FROM messages WHERE kind = 'alert' AND state = 'settled'"
CHOICES = [Choice(SimpleNamespace(runtime="claude", model="m"), "claude key")]

names = st.sampled_from(["dev", "qa", "solo"])
outcomes = st.sampled_from(["completed", "crashed", "crashed"]) | st.sampled_from([*CONSEQUENCES])
while_running = precondition(lambda self: self.running)


class Team(Promise):
    @rule(
        to=names, priority=st.sampled_from(["normal", "steer"]), by=names, count=st.integers(1, 3)
    )
    def send(self, to, priority, by, count):
        for _ in range(count):
            caller = by if by in self.running else None
            self.call(messages.send, caller, to=to, payload="work", priority=priority)

    @rule(name=names, wait=st.sampled_from([HOUR, 0, SECOND, DAY]))
    def begin(self, name, wait):
        self.tx.now += wait
        self.note_new_mail()
        lease = leases.begin(self.tx, self.roles[name], CHOICES, "")
        is_spent = self.spent[name, ledger.day_of(self.tx.now)] >= DAILY_TOKENS
        if not isinstance(lease, Lease):
            self.note_held(name)
            may_wait = name in self.running or name in self.paused or is_spent
            assert may_wait or not self.waiting(name) or lease.until, "it would wait for ever"
            return
        assert not (name in self.running or name in self.paused or is_spent)
        assert lease.messages or name == "qa", "only a 24/7 agent starts without mail"
        assert lease.turn.chain <= SHORT_CHAIN
        mail = [self.sent[message.seq] for message in lease.messages]
        assert len(mail) == 1 or not any(sent.goes_alone for sent in mail)
        assert ("An earlier turn" in lease.prompt) == any(sent.was_seen for sent in mail)
        self.running[name] = Running(lease.turn.id, [])
        self.note_leased(name, lease.messages)
        leases.launched(self.tx, self.roles[name], lease.turn.id, "session", "log", 0)

    @while_running
    @rule(data=st.data())
    def fetch_during_the_turn(self, data):
        name, _ = self.one_running(data)
        if name != "solo":
            fetched = self.call(messages.receive, name, limit=2).messages
            self.note_leased(name, [mailbox.get(self.tx, each.number) for each in fetched])

    @while_running
    @rule(data=st.data(), outcome=outcomes, progress=st.booleans())
    def end(self, data, outcome, progress):
        name, _ = self.one_running(data)
        self.finish(name, TurnReport(outcome, changed_board=progress))

    @rule(
        data=st.data(),
        name=names,
        outcomes=st.lists(outcomes, min_size=2, max_size=5),
        pass_to=st.none() | names,
    )
    def run_several_turns(self, data, name, outcomes, pass_to):
        """Single steps seldom get as far as a third crash or a long chain."""
        for outcome in outcomes:
            self.begin(name, HOUR)
            if name in self.running:
                self.send(pass_to or name, "normal", name if pass_to else "nobody", 1)
                self.ask(data, None)
                self.finish(name, TurnReport(outcome))

    @rule(name=names)
    def talk_in_a_circle(self, name):
        for _ in range(SHORT_CHAIN + 1):
            self.begin(name, HOUR)
            if name in self.running:
                self.send(name, "normal", name, 1)
                self.finish(name, TurnReport("completed"))

    @rule(data=st.data(), name=names)
    def spend_all_and_set_the_same_budget(self, data, name):
        self.send(name, "normal", "nobody", 1)
        self.begin(name, HOUR)
        if list(self.running) == [name]:
            self.spend(data, DAILY_TOKENS)
            self.finish(name, TurnReport("over_budget"))
            budgets.change(self.tx, budgets.in_force(self.tx))
            self.begin(name, 0)

    @precondition(lambda self: self.ended)
    @rule(data=st.data(), outcome=outcomes)
    def give_a_late_result(self, data, outcome):
        name, turn = data.draw(st.sampled_from(self.ended))
        changes = len(self.tx.changes)
        settlement.settle(self.tx, self.roles[name], turn, TurnReport(outcome))
        budgets.charge(self.tx, turn, [Spend("m", 5000, 0)])
        assert len(self.tx.changes) == changes

    @while_running
    @rule()
    def kill_the_daemon(self):
        recovery.reopen(self.tx, self.roles.get, {})
        for name in list(self.running):
            self.note_end(name, "cut_off")

    @rule(name=names)
    def pause_or_resume(self, name):
        self.call(agents.resume_agent if name in self.paused else agents.pause_agent, agent=name)
        self.paused ^= {name}

    @while_running
    @rule(data=st.data())
    def stop(self, data):
        name, turn = self.one_running(data)
        self.call(agents.stop, agent=name)
        turn.is_stopped = True

    @rule(name=names, state=st.sampled_from(["dead", "held"]))
    def retry(self, name, state):
        stuck = mailbox.peek(self.tx, name, 1000, state)
        mailbox.revive(self.tx, stuck)
        for message in stuck:
            old = self.sent[message.seq]
            self.sent[message.seq] = Sent(old.to, old.sender, old.is_steer, was_seen=old.was_seen)

    @while_running
    @rule(data=st.data(), tokens=st.sampled_from([0, 10, 850]))
    def spend(self, data, tokens):
        name, turn = self.one_running(data)
        turn.tokens += tokens
        budgets.charge(self.tx, turn.id, [Spend("m", turn.tokens, 0)])
        self.spent[name, ledger.day_of(self.tx.now)] += tokens
        today = self.spent[name, ledger.day_of(self.tx.now)]
        assert ledger.today(self.tx, name).tokens == today
        assert today < DAILY_TOKENS or turns.get(self.tx, turn.id).stop_reason

    @while_running
    @rule(data=st.data(), decision=st.sampled_from([None, "allow", "deny"]))
    def ask(self, data, decision):
        name, turn = self.one_running(data)
        asking = turns.get(self.tx, turn.id)
        request = PermissionRequest("1", "Bash", {"command": f"step {next(self.serial)}"})
        id = approvals.ask(self.tx, asking, request, HOUR, is_heard=True).id
        if decision is None:
            self.asked[id] = name
            return
        first = approvals.answer(self.tx, id, decision, "", always=False)
        approvals.expire(self.tx, id, asking)
        with contextlib.suppress(Conflict):
            approvals.answer(self.tx, id, "allow", "again", always=False)
        assert approvals.get(self.tx, id) == first

    @invariant()
    def the_store_agrees_with_the_model(self):
        self.note_new_mail()
        for seq in self.tx.column(CLEARED_ALERTS):
            self.sent[seq].state = "settled"
        stored = self.tx.rows("SELECT seq, state, attempts FROM messages ORDER BY seq")
        assert stored == [(seq, sent.state, sent.crashes) for seq, sent in self.sent.items()]
        running = {turn.agent: turn.id for turn in turns.running(self.tx)}
        assert running == {name: turn.id for name, turn in self.running.items()}
        assert [each.id for each in approvals.with_status(self.tx, "pending", 1000)] == [
            *self.asked
        ]
        assert sum((role.replies for role in self.roles.values()), Counter()) == +self.answered

    @rule(name=names)
    def ask_why(self, name):
        now = agent_status.of(self.tx, directory.get(self.tx, name))
        assert (now.state == "running") == (name in self.running)
        assert name in self.running or name not in self.paused or now.state == "paused"
        assert all(hold.until or hold.reason == "paused" for hold in holds.in_force(self.tx))


class TurnTests(MachineTestCase):
    def test_every_message_is_handled_once_in_order_or_is_visibly_dead(self):
        self.patch(chains, "LONGEST", SHORT_CHAIN)
        self.explore(Team, runs=50, steps=30)

    def test_a_repeat_is_announced_after_a_retry_or_many_turns_that_never_began(self):
        def play(tx):
            team = Team(tx)
            team.send("dev", "normal", by="nobody", count=1)
            for outcome in ["failed", *["session_lost"] * 30]:
                team.begin("dev", wait=HOUR)
                team.finish("dev", TurnReport(outcome))
                team.retry("dev", "dead")
            return leases.repeat_note(tx, mailbox.peek(tx, "dev", 1))

        self.assertIn("An earlier turn on this failed", self.do(play))

    def test_a_24_7_agent_takes_mail_and_steers_without_the_clock_moving(self):
        def play(tx):
            team = Team(tx)
            for outcome, priority in ("completed", "normal"), ("steered", "steer"):
                team.begin("qa", wait=0)
                team.send("qa", priority, by="dev", count=1)
                team.finish("qa", TurnReport(outcome))
            team.begin("qa", wait=0)
            return team.running["qa"].mail

        self.assertEqual(self.do(play), [2, 1])
