"""A message dies only for its own fault, on each runtime."""

import json

from bantou_tx.agents.turn import probe
from tests.support.daemon import Center, DaemonTestCase, member
from tests.support.long import long
from tests.support.model import Reply
from tests.support.waiting import until

UNKNOWN = Reply("Something new, in request 7f3a.", status=400)
DECLINED = Reply("Output blocked by content filtering policy", status=400)
DISABLED = Reply("This organization has been disabled.", status=400)


class BlameTests:
    runtime: str

    def team(self, **more):
        agents = [member("dev", "idle_cached", runtime=self.runtime, **more)]
        daemon = self.start({"agents": agents}, movable_clock=True)
        self.first = daemon.settled(daemon.send("dev", "the parser is in lib"))
        return daemon

    def refuse(self, reply, when=lambda request: True):
        self.model.script = lambda request: reply if when(request) else "[[say:ok]]"

    def state(self, number):
        return self.daemon.rpc("message.get", number=number)["state"]

    def hurry(self, condition):
        """Skips each back-off."""

        def is_met():
            if (why := self.daemon.why("dev")).get("until") and not condition():
                self.daemon.advance(max(why["until"] / 1000 - self.daemon.now(), 0) + 0.1)
            return condition()

        until(is_met)

    def test_a_message_that_spoils_its_session_dies_alone_and_the_next_is_told_what_is_lost(self):
        daemon = self.team()
        self.refuse(DECLINED, lambda request: "poison" in str(request.prompts))
        bad = daemon.send("dev", "poison")
        daemon.settled(bad, "dead")
        daemon.stop()
        turn = daemon.start().settled(daemon.send("dev", "next"))
        self.assertEqual(
            daemon.outcomes(), ["completed", "spoiled", "spoiled", "failed", "completed"]
        )
        self.assertNotEqual(turn["sessionId"], self.first["sessionId"])
        self.assertRegex(self.model.requests[-1].prompt, "(?s)remembers nothing.*parser is in lib")
        self.assertEqual(len(daemon.alerts("new_session")), 1)
        daemon.settled(daemon.send("dev", "and on"))
        self.assertNotIn("remembers nothing", self.model.requests[-1].prompt)
        [line] = daemon.rpc("usage.summary")["lines"]
        self.assertEqual(line["inputTokens"], self.model.input_tokens)

    def test_a_history_that_draws_an_unknown_error_costs_no_message(self):
        daemon = self.team()
        self.refuse(UNKNOWN, lambda request: len(request.prompts) > 1)
        number = daemon.send("dev", "innocent")
        self.hurry(lambda: self.state(number) == "settled")
        self.assertEqual(daemon.outcomes(), ["completed", "faltered", "spoiled", "completed"])

    def test_excerpts_that_the_model_declines_cost_no_message(self):
        daemon = self.team()
        self.refuse(DECLINED, lambda request: "parser" in str(request.prompts))
        daemon.settled(daemon.send("dev", "innocent"))
        self.assertEqual(daemon.outcomes(), ["completed", "spoiled", "spoiled", "completed"])

    def test_a_403_for_one_messages_words_does_not_hold_the_account(self):
        daemon = self.team()
        self.refuse(Reply("Blocked", status=403), lambda request: "rm -rf" in str(request.prompts))
        bad = daemon.send("dev", "rm -rf")
        self.hurry(lambda: self.state(bad) == "dead")
        self.assertEqual(daemon.alerts("logged_out"), [])

    def test_an_error_that_hits_everything_holds_the_mail_and_costs_no_session(self):
        daemon = self.team()
        for reply, outcome, alert, words in (
            (DISABLED, "account_refused", "logged_out", "disabled"),
            (UNKNOWN, "unavailable", "error", "Something new"),
        ):
            self.refuse(reply)
            numbers = [daemon.send("dev", text) for text in ("one", "two")]
            self.hurry(lambda alert=alert: daemon.alerts(alert))
            self.assertIn(words, daemon.alerts(alert)[0]["text"])
            self.assertIn(outcome, daemon.outcomes())
            self.assertEqual(daemon.rpc("health.check")["status"], "degraded")
            self.model.script = None
            self.hurry(lambda last=numbers[-1]: self.state(last) == "settled")
            self.assertEqual(daemon.settled(numbers[0])["sessionId"], self.first["sessionId"])
            self.assertEqual(daemon.inbox(), [])

    def test_an_unknown_error_that_hits_a_second_message_holds_it_until_it_is_given_up(self):
        daemon = self.team()
        self.refuse(UNKNOWN, lambda r: probe.PROMPT not in r.prompt and "third" not in r.prompt)
        first = daemon.send("dev", "first")
        self.hurry(lambda: self.state(first) == "dead")
        second = daemon.send("dev", "second")
        self.hurry(lambda: daemon.outcomes().count("unexplained") >= 2)
        self.assertIn("`bantou stop dev`", daemon.why("dev")["why"])
        third = daemon.send("dev", "third")
        daemon.rpc("agent.stop", agent="dev")
        self.hurry(lambda: self.state(third) == "settled")
        self.assertEqual(self.state(second), "dead")

    def test_a_cli_that_will_not_start_holds_the_mail(self):
        flags = {"extraArgs": ["--no-such-flag"], "codexArgs": ["--no-such-flag"]}
        agents = [member("dev", runtime=self.runtime, **flags)]
        daemon = self.start({"agents": agents}, movable_clock=True)
        number = daemon.send("dev", "kept")
        self.hurry(lambda: daemon.outcomes().count("unavailable") >= 4)
        [alert] = daemon.alerts("error")
        self.assertIn("--no-such-flag", alert["text"])
        daemon.stop()
        daemon.configure({"agents": [member("dev", runtime=self.runtime)]})
        daemon.start().settled(number)
        self.assertEqual(daemon.inbox(), [])

    def test_a_timeout_while_the_api_is_down_uses_no_retry(self):
        retrying = ["-c", "model_providers.stand-in.stream_max_retries=100"]
        usual = self.new_daemon().config["session"]["codexArgs"]
        daemon = self.team(timeoutMs=600_000, maxRetries=0, codexArgs=usual + retrying)
        self.refuse(Reply("Down", status=503))
        number = daemon.send("dev", "kept")
        until(lambda: len(self.model.requests) > 2)
        daemon.advance(601)
        self.assertEqual(daemon.outcomes(finished=2)[1], "unavailable")
        self.model.script = None
        self.hurry(lambda: self.state(number) == "settled")

    def test_a_reset_starts_the_running_turn_again_in_a_new_session(self):
        daemon = self.team()
        self.model.script = lambda request: (
            "[[wait:never]]" if request.prompts[1:] else "[[say:ok]]"
        )
        number = daemon.send("dev", "stuck")
        self.model.wait_for("stuck")
        self.assertEqual(daemon.cli("reset", "dev").returncode, 0)
        self.assertNotEqual(daemon.settled(number)["sessionId"], self.first["sessionId"])
        self.assertIn("has reset your session", self.model.requests[-1].prompt)
        self.assertEqual(daemon.outcomes(), ["completed", "reset", "completed"])


class ClaudeBlameTests(BlameTests, DaemonTestCase):
    runtime = "claude"

    def test_a_cap_answers_for_a_declined_kick_once_and_goes_on(self):
        center = Center(self.start())
        first = center.ask("a", "hello")
        self.refuse(Reply(stop="refusal"), lambda request: "poison" in str(request.prompts))
        self.assertEqual(center.ask("a", "poison")["reason"], "failed")
        second = center.ask("a", "next")
        self.assertEqual(second["result_text"], "ok")
        self.daemon.rpc("agent.reset", agent="a")
        third = center.ask("a", "again")
        self.assertEqual(len({each["session_id"] for each in (first, second, third)}), 3)
        state = json.loads((self.daemon.workspace / "caps/a/state.json").read_text())
        self.assertEqual(state["session_id"], third["session_id"])

    def test_a_session_that_fails_two_messages_alike_is_replaced(self):
        daemon = self.team()
        self.refuse(UNKNOWN, lambda request: len(request.prompts) > 1)
        first = daemon.send("dev", "first")
        until(lambda: "faltered" in daemon.outcomes())
        daemon.send("dev", "second", priority="steer")
        self.hurry(lambda: self.state(first) == "settled")
        self.assertNotIn("unexplained", daemon.outcomes())

    def test_an_unknown_error_after_costly_work_is_not_tried_for_ever(self):
        daemon = self.team()
        self.model.script = lambda request: (
            "" if probe.PROMPT in request.prompt else UNKNOWN if request.step else "[[bash:true]]"
        )
        daemon.send("dev", "first")
        self.hurry(lambda: "failed" in daemon.outcomes())
        second = daemon.send("dev", "second")
        self.hurry(
            lambda: (
                daemon.why("dev").get("waitsFor") == "backoff" and "until" not in daemon.why("dev")
            )
        )
        self.assertIn("`bantou resume dev`", daemon.why("dev")["why"])
        self.model.script = None
        daemon.rpc("agent.resume", agent="dev")
        daemon.settled(second)

    def test_an_accounts_alert_outlasts_the_turns_of_a_fallback(self):
        daemon = self.team(fallback={"runtime": "codex"})
        self.model.script = lambda r: DISABLED if r.api == "claude" else "[[wait:go]]"
        number = daemon.send("dev", "kept")
        self.model.wait_for(lambda request: request.api == "codex")
        daemon.advance(120)
        self.model.release("go")
        daemon.settled(number)
        self.assertEqual(len(daemon.alerts("logged_out")), 1)

    def test_a_kick_that_waits_for_a_repair_says_so_and_stays_queued(self):
        daemon = self.start()
        self.refuse(Reply("model: gone", status=404, kind="not_found_error"))
        done = daemon.cli("kick", "a", "kept")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "selected model.*the kick stays queued")
        self.model.script = None
        until(lambda: "completed" in daemon.outcomes())

    def test_a_cli_that_always_crashes_kills_no_message(self):
        crashing = self.script("kill -SEGV $$")
        daemon = self.start({"agents": [member("dev", claude=crashing)]}, movable_clock=True)
        number = daemon.send("dev", "kept")
        self.hurry(lambda: len(daemon.turns()) > 4)
        self.assertNotEqual(self.state(number), "dead")


@long
class CodexBlameTests(BlameTests, DaemonTestCase):
    runtime = "codex"
