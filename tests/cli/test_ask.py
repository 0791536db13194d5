"""The operator's messages get answers."""

import json
import re

from tests.support.daemon import DaemonTestCase, RpcError, member
from tests.support.waiting import until


class Asking(DaemonTestCase):
    runtime = "claude"

    def setUp(self):
        super().setUp()
        self.start({"agents": [member("ceo", runtime=self.runtime)]})

    def inbox(self):
        return [(each["type"], each["from"], each["payload"]) for each in self.daemon.inbox()]

    def test_the_closing_text_answers_the_operator_and_nobody_else(self):
        daemon = self.daemon
        daemon.settled(daemon.send("ceo", "[[say:To a script.]]"))
        daemon.cli("send", "ceo", "How is it going? [[say:Well.]]")
        self.assertEqual(until(self.inbox), [("reply", "ceo", "Well.")])
        self.assertIn("your closing text goes to human", self.model.requests[-1].prompt)

    def test_ask_streams_the_turn_and_prints_the_answer_which_then_leaves_the_inbox(self):
        done = self.daemon.cli("ask", "ceo", "[[bash:echo 42]] [[say:It is 42.]]")
        self.assertEqual((done.returncode, done.stdout), (0, "It is 42.\n"), done.stderr)
        self.assertRegex(done.stderr, r"> .*echo.*\n\s+42")
        self.assertEqual(self.inbox(), [])

    def test_a_message_to_cli_is_the_answer_and_the_closing_text_does_not_repeat_it(self):
        prompt = "[[bash:bantou send cli Fine]] [[say:I have told them.]]"
        done = self.daemon.cli("ask", "ceo", prompt, "--json")
        self.assertEqual([each["payload"] for each in json.loads(done.stdout)["answers"]], ["Fine"])

    def test_a_conversation_is_retold_to_an_agent_that_keeps_no_session(self):
        done = self.daemon.cli("ask", "ceo", input="Apples?\n\nPears?\r\nPlums?\n")
        self.assertEqual(
            (done.returncode, len(re.findall("^echo", done.stdout, re.M))), (0, 3), done.stderr
        )
        last = self.daemon.rpc("turn.get", id=3)["messages"][0]["payload"]
        said = [remark.partition(": echo")[0] for remark in last["earlier"]]
        self.assertEqual(said, ["human: Apples?", "you", "human: Pears?", "you"])
        self.assertEqual((last["text"], self.inbox()), ("Plums?", []))


class AskingCodex(Asking):
    runtime = "codex"


class Others(DaemonTestCase):
    def test_a_conversation_about_a_task_stays_in_its_session(self):
        daemon = self.start({"agents": [member("dev")]})
        task = daemon.rpc("task.create", title="Paint", assignee="dev")["id"]
        [first] = daemon.turns("dev", finished=1)
        done = daemon.cli("ask", "dev", "--task", task[:8], input="Which colour?\nWhy?\n")
        self.assertEqual(done.returncode, 0, done.stderr)
        where = [(turn["task"], turn["sessionId"]) for turn in daemon.turns("dev")]
        self.assertEqual(where, [(task, first["sessionId"])] * 3)
        remarks = [each.get("remarks") for each in daemon.rpc("task.story", id=task)["episodes"]]
        self.assertEqual(remarks[-1][0]["text"], "Why?")
        daemon.rpc("task.update", id=task, status="failed")
        self.assertIn(
            "its session has ended", daemon.cli("ask", "dev", "--task", task, "Oh").stderr
        )

    def test_a_conversation_goes_on_after_the_agent_has_asked_something(self):
        def script(request):
            asking = "[[bash:bantou send human --type decision Which]]"
            return "[[say:Blue it is.]]" if "Blue" in request.prompt else asking

        daemon = self.start({"agents": [member("dev")]})
        self.model.script = script
        done = daemon.cli("ask", "dev", input="Paint\nBlue\n")
        self.assertEqual(done.stdout, "Which\nBlue it is.\n", done.stderr)

    def test_a_turn_that_carries_on_for_one_that_wrote_to_the_operator_answers_too(self):
        daemon = self.start({"agents": [member("dev")]})
        daemon.send("dev", "[[bash:bantou send cli Looking]] [[wait:never]]", **{"from": "human"})
        until(daemon.inbox)
        daemon.rpc("agent.pause", agent="dev")
        daemon.turns("dev", finished=1)
        self.model.script = lambda request: "[[say:Found.]]"
        daemon.rpc("agent.resume", agent="dev")
        daemon.turns("dev", finished=2)
        self.assertEqual([each["payload"] for each in daemon.inbox()], ["Looking", "Found."])

    def test_a_turn_that_fails_says_so_and_exits_1(self):
        daemon = self.start({"agents": [member("dev")]})
        done = daemon.cli("ask", "dev", "[[error:400]] [[message:Not this one]]")
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertRegex(done.stderr, "the turn of dev failed.*Not this one")

    def test_kick_and_ask_each_point_to_the_other(self):
        daemon = self.start({"agents": [member("dev")]})
        done = daemon.cli("kick", "dev", "Hello")
        self.assertEqual(done.returncode, 1)
        self.assertIn("dev is a team agent, and no cap: `bantou ask dev`", done.stderr)
        self.assertRaises(RpcError, daemon.why, "cap:dev")
        self.assertEqual(daemon.cli("kick", "site", "Hello").returncode, 0)
        self.assertIn("use `bantou kick site`", daemon.cli("ask", "site", "Hello").stderr)
        self.assertIn('Agent "deb" not found', daemon.cli("ask", "deb").stderr)
