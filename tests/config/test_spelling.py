from bantou_tx.doctor.checkup import variables_in
from tests.config.files import ConfigTestCase, agent, team

WITH_AND_WITHOUT_AGENTS = ({"workspace": "/w"}, team())


class Spellings(ConfigTestCase):
    def test_a_value_with_one_meaning_loads_as_its_usual_spelling(self):
        for key, usual, others in (
            ("runtime", "codex", ["CODEX", " Codex ", "\uff43odex"]),
            ("lifecycle", "on-demand", ["On Demand", "on_demand"]),
            ("permissionMode", "acceptEdits", ["accept-edits", "ACCEPTEDITS"]),
            ("model", "high", ["HIGH"]),
            ("fallback", {"model": "high"}, [{"model": "High"}]),
            ("timeoutMs", 20_000, ["20000", " 20000\n", "20_000", "2E4", "20000.0"]),
            ("codexFast", True, ["true", "TRUE", "yes", "on", 1]),
            ("codexFast", False, ["False", "no", "0", 0]),
            ("events", ["push"], ["push"]),
            ("env", {"PORT": "80", "CI": "true"}, [{"PORT": 80, "CI": True}]),
            ("sandbox", {"mode": "off"}, [{"mode": False}, {"mode": "No"}]),
            ("sandbox", {"ports": [5432]}, [{"ports": ["5432"]}, {"ports": "5432"}]),
        ):
            expected = self.load(team(agent(**{key: usual})))
            for other in others:
                self.assertEqual(self.load(team(agent(**{key: other}))), expected, other)

    def test_so_does_a_variable_that_outranks_a_key(self):
        config = self.load(team(), WANMAN_RUNTIME="Codex", WANMAN_TOKEN_BUDGET="1e6").config
        self.assertEqual((config.agents[0].runtime, config.budget.per_day.tokens), ("codex", 10**6))

    def test_free_text_stays_as_it_is(self):
        where = {"a": "20", "b": 20, "c": "TRUE"}
        hooks = {"ci": {"secret": "20", "where": where}}
        config = self.load(team(agent(model="My-Model"), hooks=hooks)).config
        self.assertEqual((config.hooks["ci"].where, config.agents[0].model), (where, "My-Model"))

    def test_a_value_with_two_meanings_or_none_is_refused(self):
        for usd in ("1,500", "010", "20 euros", "nan", "1e999", "-1", True):
            self.assertIn("usd must be", self.refusal(team(budget={"perDay": {"usd": usd}})))
        self.assertIn("token must be a string", self.refusal(team(broker={"token": False})))
        self.assertIn("check must be a string", self.refusal(team(landing={"check": True})))
        self.assertIn("events must be a list", self.refusal(team(agent(events="a,b"))))

    def test_a_limit_may_come_from_a_variable(self):
        for rest in WITH_AND_WITHOUT_AGENTS:
            config = self.load(rest | {"budget": {"perDay": {"usd": "${L}"}}}, L="2.5").config
            self.assertEqual(config.budget.per_day.usd, 2.5)
            self.assertEqual(variables_in(self.path), ["L"])
        bare = '{"workspace": "/w", "session": {"timeoutMs": ${L}}}'
        self.assertEqual(self.load(bare, L="7").config.session.timeout_ms, 7)

    def test_an_unset_variable_lifts_no_limit(self):
        for rest in WITH_AND_WITHOUT_AGENTS:
            refusal = self.refusal(rest | {"budget": {"perDay": {"usd": "${L}"}}})
            self.assertRegex(refusal, "budget.perDay.usd must be a number.*variable unset")
