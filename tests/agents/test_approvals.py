import json

from tests.support.daemon import DaemonTestCase, RpcError, member
from tests.support.waiting import until

WAIT = {"approvals": {"unattended": "wait", "timeoutMs": 3_600_000}}


class ApprovalTests:
    runtime: str

    def team(self, **config):
        agents = [
            member(name, runtime=self.runtime, codexSandbox="workspace-write")
            for name in ("dev", "ops")
        ]
        self.outside = self.root / "outside"
        return self.start({"agents": agents, **config}, movable_clock=True)

    def ask(self):
        """Have the agent try a command that needs permission."""
        return self.daemon.send("dev", self.marker(f"touch {self.outside}"))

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
        self.assertFalse(self.outside.exists())

    def test_with_nobody_watching_a_request_is_denied_at_once_and_recorded(self):
        daemon = self.team()
        self.assertEqual(len(daemon.settled(self.ask())["denied"]), 1)
        self.assertEqual(len(daemon.rpc("approval.list", status="denied")["approvals"]), 1)
        self.assertFalse(self.outside.exists())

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

    def test_a_request_is_asked_again_after_a_kill(self):
        daemon = self.team(**WAIT)
        self.ask()
        before = self.pending()["id"]
        daemon.kill()
        daemon.start()
        self.assertNotEqual(self.pending()["id"], before)


class ClaudeApprovalTests(ApprovalTests, DaemonTestCase):
    runtime = "claude"

    def marker(self, command):
        return f"[[bash:{command}]]"

    def test_a_withdrawn_request_gives_the_turn_its_deadline_and_its_slot_back(self):
        # claude asks a hook and us at once, and withdraws our request if the hook is first.
        allow = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
        said = json.dumps({"hookSpecificOutput": allow})
        hook = self.script(f"until [ -e {self.root}/go ]; do sleep 0.05; done; echo '{said}'")
        hooks = {"PermissionRequest": [{"hooks": [{"type": "command", "command": hook}]}]}
        session = {"maxConcurrent": 1, "timeoutMs": 600_000, "maxRetries": 0}
        session["extraArgs"] = ["--settings", json.dumps({"hooks": hooks})]
        daemon = self.team(**WAIT, session=session)
        daemon.send("dev", self.marker(f"touch {self.outside}") + " [[wait:never]]")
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
        options = [{"label": label, "description": label} for label in ("Red", "Blue")]
        question = {"question": "Which?", "header": "Hue", "options": options, "multiSelect": False}
        number = daemon.send(
            "dev", f"[[tool:AskUserQuestion {json.dumps({'questions': [question]})}]]"
        )
        daemon.rpc("approval.answer", id=self.pending()["id"], decision="allow", message="Teal")
        daemon.settled(number)
        self.assertIn("Teal", self.model.requests[-1].results[0])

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

    def marker(self, command):
        call = {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "why"}
        return f"[[tool:exec_command {json.dumps(call)}]]"
