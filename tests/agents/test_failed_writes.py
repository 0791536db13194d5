import sqlite3
from contextlib import closing

from tests.support.daemon import Center, Daemon, DaemonTestCase, member
from tests.support.waiting import until

# The store takes the first for a failure of its own. The second is an error that nobody expects.
UNAVAILABLE = "SELECT * FROM no_such_table"
BUG = "SELECT RAISE(ABORT, 'a bug')"
NOTE = "may have seen it before"


class FailedWriteTests(DaemonTestCase):
    def setUp(self):
        super().setUp()
        self.daemon = Daemon(self.root, self.model, {"agents": [member("dev", "idle_cached")]})
        self.addCleanup(self.daemon.close)
        self.daemon.start()

    def sql(self, statement):
        with closing(sqlite3.connect(self.daemon.workspace / "bantou.db", timeout=60)) as store:
            store.execute(statement)

    def fail_writes(self, which, how):
        self.sql(f"CREATE TRIGGER fault BEFORE {which} BEGIN {how}; END")

    def mend(self):
        self.sql("DROP TRIGGER fault")

    def test_an_agent_goes_on_after_a_bug_at_either_end_of_a_turn(self):
        self.fail_writes("INSERT ON turns", BUG)
        number = self.daemon.send("dev", "hello")
        self.daemon.wait_for_log("dev broke, and will try again")
        self.mend()
        self.daemon.settled(number)

        self.fail_writes("UPDATE ON turns WHEN new.result = 'poison'", BUG)
        number = self.daemon.send("dev", "[[say:poison]]")
        self.assertEqual(self.daemon.outcomes(finished=2)[:2], ["completed", "crashed"])
        self.mend()
        self.assertEqual(self.daemon.settled(number)["result"], "poison")

    def test_a_loop_that_keeps_breaking_has_one_alert_even_if_its_agent_then_leaves(self):
        self.daemon.stop()
        daemon = self.daemon = Daemon(self.root, self.model, self.daemon.config, movable_clock=True)
        self.addCleanup(daemon.close)
        self.fail_writes("INSERT ON turns", BUG)
        daemon.start().send("dev", "hello")
        [alert] = until(lambda: daemon.advance(20) or daemon.alerts("agent_loop"))
        self.assertEqual(daemon.rpc("health.check")["problems"], [alert["text"]])
        self.assertIn("dev keeps failing: an internal error", daemon.why("dev")["why"])
        daemon.stop()
        daemon.configure({"agents": []})
        daemon.start()
        until(lambda: not daemon.alerts("agent_loop"))
        self.assertEqual(daemon.rpc("health.check")["status"], "ok")

    def test_a_cli_that_cannot_be_recorded_gets_no_prompt_and_costs_no_attempt(self):
        self.daemon.stop()
        # Such an agent has its process started ahead, where nobody awaits the failure.
        self.daemon.configure({"agents": [member("dev", "on-demand")]})
        self.fail_writes("INSERT ON processes", UNAVAILABLE)
        self.daemon.start().wait_for_log("the store failed")
        number = self.daemon.send("dev", "hello")
        self.assertEqual(self.daemon.outcomes(finished=1)[0], "unavailable")
        self.assertEqual(self.model.requests, [])
        self.mend()
        self.daemon.settled(number)
        self.assertNotIn("attempts", self.daemon.rpc("message.get", number=number))
        self.daemon.stop()
        self.assertEqual(self.daemon.processes(), [])

    def test_a_prompt_that_was_never_recorded_is_repeated_with_a_note(self):
        self.fail_writes("INSERT ON sessions", UNAVAILABLE)
        self.daemon.send("dev", "[[wait:never]]")
        self.model.wait_for("never")
        self.daemon.kill()
        self.mend()
        self.daemon.start()
        until(lambda: NOTE in self.model.requests[-1].prompt, "the note")

    def test_a_session_is_kept_although_its_turn_ends_before_it_can_be_recorded(self):
        center = Center(self.daemon)
        self.fail_writes("INSERT ON sessions", UNAVAILABLE)
        center.kick("a", "one")
        self.daemon.wait_for_log("trying again in 2 s")
        self.mend()
        self.assertEqual(center.reply()["session_id"], center.ask("a", "two")["session_id"])
