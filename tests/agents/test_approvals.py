import json

from tests.support.asking import COMMAND, QUESTION
from tests.support.daemon import DaemonTestCase, RpcError, member
from tests.support.long import long
from tests.support.programs import needs
from tests.support.waiting import until

TOOLS = ["AskUserQuestion"]
ASKING = {"codexSandbox": "workspace-write", "acpPermissions": "ask"}
WAIT = {"approvals": {"unattended": "wait", "timeoutMs": 3_600_000}}


class ApprovalTests:
    runtime: str

    def team(self, **config):
        agents = [
            member(name, runtime=self.runtime, loadTools=TOOLS, **ASKING) for name in ("dev", "ops")
        ]
        self.outside = self.root / "outside"
        return self.start({"agents": agents, **config}, movable_clock=True)

    def ask(self):
        """Have the agent try a command that needs permission."""
        return self.daemon.send("dev", COMMAND[self.runtime](f"touch {self.outside}"))

    def pending(self):
        [approval] = until(lambda: self.daemon.rpc("approval.list")["approvals"])
        return approval

    def test_an_approved_command_runs_though_its_turn_waited_past_its_timeout_and_slot(self):
        daemon = self.team(**WAIT, session={"maxConcurrent": 1, "timeoutMs": 600_000})
        number = self.ask()
        approval = self.pending()
        self.assertEqual((approval["agent"], approval["tool"]), ("dev", "Bash"))
        self.assertIn(f"touch {self.outside}", approval["input"]["command"])
        self.assertEqual(daemon.why("dev")["waitsFor"], "approval")
        daemon.settled(daemon.send("ops", "has the slot meanwhile"))
        daemon.advance(3000)
        self.assertFalse(self.outside.exists())
        daemon.rpc("approval.answer", id=approval["id"], decision="allow")
        self.assertEqual(daemon.settled(number)["outcome"], "completed")
        self.assertTrue(self.outside.exists())
        self.assertRaises(
            RpcError, daemon.rpc, "approval.answer", id=approval["id"], decision="deny"
        )

    def test_a_request_that_is_cut_off_is_not_reported_as_denied(self):
        daemon = self.team(**WAIT)
        self.ask()
        self.pending()
        daemon.rpc("agent.pause", agent="dev")
        daemon.turns("dev", finished=1)
        self.assertIn("0 denied", daemon.rpc("report.get")["summary"])

    def test_a_denied_or_expired_command_does_not_run(self):
        daemon = self.team(**WAIT)
        number = self.ask()
        daemon.rpc("approval.answer", id=self.pending()["id"], decision="deny", message="No.")
        self.assertEqual([call["tool"] for call in daemon.settled(number)["denied"]], ["Bash"])
        number = self.ask()
        self.pending()
        daemon.advance(3601)
        daemon.settled(number)
        self.assertEqual(len(daemon.rpc("approval.list", status="expired")["approvals"]), 1)
        self.assertEqual(len(daemon.alerts("denied")), 1)
        self.assertFalse(self.outside.exists())

    def test_with_nobody_watching_a_request_is_denied_and_the_inbox_offers_to_allow_it(self):
        daemon = self.team()
        self.assertEqual(len(daemon.settled(self.ask())["denied"]), 1)
        self.assertEqual(len(daemon.rpc("approval.list", status="denied")["approvals"]), 1)
        daemon.settled(self.ask())
        self.assertFalse(self.outside.exists())
        [alert] = daemon.alerts("denied")
        self.assertIn(f"`bantou approve {alert['approval']} --always`", alert["text"])
        daemon.rpc("approval.answer", id=alert["approval"], decision="allow", always=True)
        daemon.settled(self.ask())
        self.assertEqual((self.outside.exists(), daemon.inbox()), (True, []))

    def test_always_is_a_rule_that_survives_a_restart_until_it_is_removed(self):
        daemon = self.team(**WAIT)
        number = self.ask()
        daemon.rpc("approval.answer", id=self.pending()["id"], decision="allow", always=True)
        daemon.settled(number)
        self.outside.unlink()
        daemon.stop()
        daemon.start().settled(self.ask())
        self.assertTrue(self.outside.exists())
        [rule] = daemon.rpc("approval.rules")["rules"]
        daemon.rpc("approval.forget", id=rule["id"])
        self.ask()
        self.pending()

    def test_a_request_keeps_its_id_through_restarts_after_which_nobody_watches(self):
        daemon = self.team(**WAIT)
        number = self.ask()
        first = self.pending()
        daemon.configure({"approvals": {"unattended": "deny"}})
        for end in (daemon.kill, daemon.stop):
            end()
            daemon.start()
            until(lambda: daemon.why("dev").get("waitsFor") == "approval")
            self.assertEqual(self.pending()["id"], first["id"])
        daemon.rpc("agent.pause", agent="dev")
        daemon.turns(finished=3)
        daemon.rpc("approval.answer", id=first["id"], decision="allow")
        daemon.rpc("agent.resume", agent="dev")
        daemon.settled(number)
        self.assertEqual((self.outside.exists(), daemon.inbox()), (True, []))

    def test_with_nobody_watching_a_question_waits_in_the_inbox_and_its_answer_wakes(self):
        daemon = self.team()
        self.model.script = lambda r: (
            QUESTION[self.runtime] if "normal/reply" not in r.prompt else ""
        )
        daemon.settled(daemon.send("dev", "paint the shed"))
        daemon.kill()
        [question] = daemon.start().inbox()
        self.assertEqual((question["type"], question["from"]), ("question", "dev"))
        self.assertRegex(question["payload"], "Which\\?\n- Red")
        daemon.settled(
            daemon.rpc("message.reply", number=question["number"], text="Teal")["number"]
        )
        self.assertRegex(self.model.requests[-1].prompt, "Which.*Teal.*paint the shed")
        self.assertEqual(daemon.inbox(), [])


class ClaudeApprovalTests(ApprovalTests, DaemonTestCase):
    runtime = "claude"

    def test_a_withdrawn_request_gives_the_turn_its_deadline_and_its_slot_back(self):
        # claude asks a hook and us at once, and withdraws our request if the hook is first.
        allow = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
        said = json.dumps({"hookSpecificOutput": allow})
        hook = self.script(f"until [ -e {self.root}/go ]; do sleep 0.05; done; echo '{said}'")
        hooks = {"PermissionRequest": [{"hooks": [{"type": "command", "command": hook}]}]}
        session = {"maxConcurrent": 1, "timeoutMs": 600_000, "maxRetries": 0}
        session["extraArgs"] = ["--settings", json.dumps({"hooks": hooks})]
        daemon = self.team(**WAIT, session=session)
        daemon.send("dev", COMMAND[self.runtime](f"touch {self.outside}") + " [[wait:never]]")
        self.pending()
        (self.root / "go").touch()
        until(lambda: daemon.rpc("approval.list", status="withdrawn")["approvals"])
        until(self.outside.exists)

        number = daemon.send("ops", "needs the slot")
        self.assertEqual(daemon.why("ops")["waitsFor"], "slot")
        daemon.advance(601)
        daemon.settled(number)
        timed_out, later = daemon.turns()
        self.assertEqual(timed_out["outcome"], "timed_out")
        self.assertGreaterEqual(later["startedAt"], timed_out["finishedAt"])

    def test_a_question_gets_the_operators_answer(self):
        daemon = self.team(**WAIT)
        number = daemon.send("dev", QUESTION[self.runtime])
        daemon.rpc("approval.answer", id=self.pending()["id"], decision="allow", message="Teal")
        daemon.settled(number)
        self.assertIn("Teal", self.model.requests[-1].results[0])

    def test_a_question_that_is_not_asked_again_after_a_restart_is_not_lost(self):
        daemon = self.team(**WAIT)
        for gate in ("unanswered", "answered"):
            self.model.script = lambda r, gate=gate: (
                QUESTION[self.runtime] if r.prompt.endswith("paint") else f"[[wait:{gate}]]"
            )
            number = daemon.send("dev", "paint")
            id = self.pending()["id"]
            daemon.kill()
            daemon.start()
            if gate == "answered":
                daemon.rpc("approval.answer", id=id, decision="allow", message="Teal")
            self.model.release(gate)
            daemon.settled(number)
        self.model.wait_for('"text":"Teal"')
        self.assertEqual([message["type"] for message in daemon.inbox()], ["question"])

    def test_a_caps_question_that_lapses_waits_in_the_inbox_and_so_does_what_follows(self):
        daemon = self.team(**WAIT)
        number = daemon.rpc("cap.kick", cap="a", prompt=QUESTION[self.runtime])["number"]
        self.pending()
        daemon.advance(3601)
        daemon.settled(number)
        self.assertIn("waits in the operator's inbox", self.model.requests[-1].results[0])
        [question] = daemon.inbox()
        daemon.rpc("message.reply", number=question["number"], text="[[say:Teal it is.]]")
        [result] = until(daemon.inbox)
        self.assertEqual(result["payload"]["text"], "Teal it is.")

    def test_an_agents_credential_cannot_answer_or_read_anothers_mail(self):
        daemon = self.team(**WAIT)
        self.ask()
        approval = self.pending()
        url = next(p.environ()["WANMAN_URL"] for p in daemon.processes() if "dev" in p.cwd())
        for method, params in [
            ("approval.answer", {"id": approval["id"], "decision": "allow"}),
            ("budget.set", {}),
            ("agent.recv", {"agent": "human"}),
            ("message.list", {"agent": "ops"}),
        ]:
            error = self.assertRaises(RpcError, daemon.rpc, method, url, **params)
            self.assertRegex(str(error), "operator|its own")
        daemon.rpc("agent.send", url, to="human", payload="hi", **{"from": "ops"})
        self.assertEqual([message["from"] for message in daemon.inbox()], ["dev"])


class CodexApprovalTests(ApprovalTests, DaemonTestCase):
    runtime = "codex"

    def test_a_message_to_its_user_reaches_the_inbox(self):
        daemon = self.team()
        daemon.send("dev", '[[tool:send_message_to_user_async {"message": "The key has leaked."}]]')
        [message] = until(daemon.inbox)
        self.assertEqual((message["from"], message["payload"]), ("dev", "The key has leaked."))


@long
@needs("opencode")
class OpenCodeApprovalTests(DaemonTestCase):
    runtime = "opencode"
    team, ask, pending = ApprovalTests.team, ApprovalTests.ask, ApprovalTests.pending
    # Outside its directory, it asks twice about one command.
    test_the_operator_is_asked_once_and_restarts_keep_the_request = (
        ApprovalTests.test_a_request_keeps_its_id_through_restarts_after_which_nobody_watches
    )
