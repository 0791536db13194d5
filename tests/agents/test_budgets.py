from types import SimpleNamespace

import msgspec

from bantou_tx.agents import directory, team, turns
from bantou_tx.agents.guards import budgets
from bantou_tx.agents.role import Choice, Lease
from bantou_tx.agents.turn import leases, settlement
from bantou_tx.agents.views import agent_status
from bantou_tx.config.schema import AgentConfig, Budget, Limit
from bantou_tx.mail import mailbox
from bantou_tx.operations import spending
from bantou_tx.runtimes.events import Spend
from tests.support.daemon import member
from tests.support.store import RuleTestCase

KEY, CODEX_KEY, LOGIN = (
    Choice(SimpleNamespace(runtime=runtime, model="m"), f"{runtime} {is_billed}", is_billed)
    for runtime, is_billed in (("claude", True), ("codex", True), ("claude", False))
)
DAY_SECONDS = 24 * 3600


def role(name):
    nothing = lambda *args: None  # noqa: E731
    return SimpleNamespace(
        address=name, batch=1, answers_failures=False, brief=nothing, conclude=nothing
    )


def worth(choice, usd):
    if choice.launch.runtime == "codex":
        return [Spend("m", round(usd * budgets.TOKENS_PER_DOLLAR), 0)]
    return [Spend("m", 100, 0, usd=usd)]


class BudgetTests(RuleTestCase):
    def setUp(self):
        super().setUp()
        self.enrol("a", "b", "c")

    def enrol(self, *names):
        self.do(team.configure, [msgspec.convert(member(name), AgentConfig) for name in names])

    def begin(self, name, *choices):
        """Its turn, or None if it is held."""
        self.do(mailbox.post, name, "human", "message", "work")
        begun = self.do(leases.begin, role(name), list(choices), "")
        return begun.turn if isinstance(begun, Lease) else None

    def spend(self, name, choice, usd):
        """A whole turn. Says whether the budget stopped it."""
        turn = self.begin(name, choice)
        self.do(budgets.charge, turn.id, worth(choice, usd))
        was_stopped = self.is_stopped(turn)
        report = settlement.TurnReport("over_budget" if was_stopped else "completed")
        self.do(settlement.settle, role(name), turn.id, report)
        return was_stopped

    def is_stopped(self, turn):
        return self.do(turns.get, turn.id).stop_reason == "over_budget"

    def why(self, name):
        return self.do(lambda tx: agent_status.of(tx, directory.get(tx, name))).why

    def alerts(self):
        return [each.payload["reason"] for each in self.do(mailbox.notices)]

    def set(self, **limits):
        return self.do(spending.set_budget.handler, None, spending.SetBudget(**limits))

    def test_the_default_counts_and_holds_only_billed_work(self):
        self.assertFalse(self.spend("a", LOGIN, 500))
        self.assertFalse(self.spend("a", KEY, 30))
        on_login, on_key = self.begin("b", LOGIN), self.begin("c", KEY)
        self.assertTrue(self.spend("a", CODEX_KEY, 20))
        self.assertEqual([self.is_stopped(each) for each in (on_login, on_key)], [False, True])
        self.assertIsNone(self.begin("a", KEY))
        self.assertRegex(self.why("a"), r"default budget of \$50 .*a CLI gives no price.*none")
        self.assertEqual(self.begin("a", KEY, LOGIN).account, LOGIN.account)

    def test_what_lifts_the_default_and_what_does_not(self):
        self.assertTrue(self.set(per_turn=Limit(usd=2)).is_default)
        self.assertFalse(self.set(per_agent_per_day=Limit(usd=100)).is_default)
        self.assertTrue(self.set(per_turn=Limit(), per_agent_per_day=Limit()).is_default)
        self.assertEqual(self.set(per_day=Limit()).text, "none")
        self.do(budgets.configure, Budget())
        self.assertFalse(self.do(budgets.default_applies))
        self.do(budgets.configure, "none")
        self.assertFalse(self.spend("a", KEY, 500))
        self.do(budgets.configure, Budget())
        self.assertIsNone(self.begin("a", KEY))

    def test_dollars_bind_codex_under_every_kind_of_limit(self):
        for kind in budgets.LABELS:
            self.clock.advance(DAY_SECONDS)
            self.do(budgets.ledger.restart_total)
            self.do(budgets.change, Budget(**{kind: Limit(usd=2)}))
            self.assertIn("250,000 tokens count as", self.do(budgets.describe_in_force))
            self.assertEqual([self.spend("a", CODEX_KEY, usd) for usd in (1.5, 2)], [False, True])
            self.assertIsNone(self.begin("a", CODEX_KEY), kind)
            self.assertIn("a CLI gives no price", self.why("a"))

    def test_a_mixed_team_shares_the_dollars_unless_tokens_have_their_own_limit(self):
        self.set(per_day=Limit(usd=2, tokens=1_000_000))
        self.assertFalse(self.spend("a", KEY, 1) or self.spend("b", CODEX_KEY, 1))
        self.set(per_day=Limit(usd=2))
        self.assertIsNone(self.begin("c", LOGIN))

    def test_clones_share_their_templates_day(self):
        self.set(per_agent_per_day=Limit(usd=1))
        sibling, stranger = self.begin(self.do(team.spawn, "a", None), KEY), self.begin("b", KEY)
        doomed = self.begin(self.do(team.spawn, "a", "doomed"), KEY)
        self.do(team.destroy, "doomed")
        self.do(budgets.charge, doomed.id, worth(KEY, 1))
        self.assertEqual([self.is_stopped(each) for each in (sibling, stranger)], [True, False])
        self.assertIsNone(self.begin(self.do(team.spawn, "a", "fresh"), KEY))
        self.assertIn("for a and its clones", self.why("fresh"))
        self.do(team.destroy, "fresh")
        self.assertTrue(self.begin(self.do(team.spawn, "b", "fresh"), KEY))

    def test_neither_a_fallback_nor_leaving_the_config_starts_an_agents_day_afresh(self):
        self.set(per_agent_per_day=Limit(usd=1))
        self.assertTrue(self.spend("a", KEY, 1))
        self.enrol("b")
        self.enrol("a", "b")
        self.set(per_turn=Limit())
        self.assertIsNone(self.begin("a", LOGIN, CODEX_KEY))

    def test_an_alert_lasts_as_long_as_its_cause(self):
        self.set(per_day=Limit(usd=10))
        self.spend("a", KEY, 8)
        self.assertEqual(self.alerts(), ["budget_warning"])
        self.spend("a", KEY, 2)
        self.begin("b", KEY)
        self.assertEqual(self.alerts(), ["budget"])
        self.set(per_day=Limit(usd=100))
        self.assertEqual(self.alerts(), [])
        self.set(per_day=Limit(usd=10))
        self.begin("b", KEY)
        self.do(budgets.clear_past_alerts)
        self.assertEqual(self.alerts(), ["budget"])
        self.clock.advance(DAY_SECONDS)
        self.do(budgets.clear_past_alerts)
        self.assertEqual(self.alerts(), [])

    def test_a_turns_warning_ends_with_it_and_its_alert_with_a_resume(self):
        self.set(per_turn=Limit(usd=1))
        turn = self.begin("a", KEY)
        self.do(budgets.charge, turn.id, worth(KEY, 0.9))
        self.assertEqual(self.alerts(), ["budget_warning"])
        self.do(settlement.settle, role("a"), turn.id, settlement.TurnReport("completed"))
        self.spend("b", KEY, 1)
        self.assertEqual(self.alerts(), ["budget"])
        self.do(budgets.release_per_turn, "b")
        self.assertEqual(self.alerts(), [])
