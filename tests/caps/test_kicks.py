import json
import stat

from tests.support.daemon import Center, DaemonTestCase
from tests.support.git import git, new_repo
from tests.support.waiting import is_alive, until

BASH = {"session": {"allowedTools": ["Bash"]}}


class KickTests(DaemonTestCase):
    def setUp(self):
        super().setUp()
        self.center = Center(self.start(BASH))
        self.caps = self.daemon.workspace / "caps"

    def state(self, cap):
        return json.loads((self.caps / cap / "state.json").read_text())

    def test_a_second_kick_runs_in_the_same_session_and_process(self):
        first = self.center.ask("a", "[[bash:echo $CLAUDE_PID]] [[say:one]]", request_id={"n": 1})
        session = first["session_id"]
        self.assertEqual(
            first,
            {"bantou": 1, "type": "cap_result", "cap_id": "a", "session_id": session}
            | {"ok": True, "result_text": "one", "request_id": {"n": 1}},
        )
        state = self.state("a")
        self.assertEqual((state["state"], state["session_id"]), ("idle", session))
        self.assertNotIn("last_error", state)

        second = self.center.ask("a", "[[bash:echo $CLAUDE_PID]] [[say:two]]")
        self.assertEqual((second["session_id"], second["result_text"]), (session, "two"))
        self.assertEqual(self.model.requests[1].results, self.model.requests[3].results)

        log = self.caps / "a" / "logs" / f"{session}.jsonl"
        headings = [line.split()[2:] for line in log.read_text().splitlines() if line[0] == "#"]
        self.assertEqual(headings, [[f"mode={m}", f"session={session}"] for m in ("new", "resume")])
        self.assertEqual(stat.S_IMODE(log.stat().st_mode), 0o600)
        center = json.loads((self.caps / "a" / "logs" / "center.json").read_text())
        self.assertEqual(center, {"center_id": self.center.id})
        for line in (
            "指示受信: type=kick_cap from=center(",
            "claude 起動: kind=cap id=a mode=resume",
        ):
            self.assertIn(line, self.daemon.log)
        self.assertRegex(self.daemon.log, r"claude 終了: .* ok=true ms=\d+ retries=0 event=claude")

    def test_one_caps_kicks_keep_their_order_while_another_cap_runs(self):
        self.center.kick("a", "[[wait:go]] [[say:a1]]")
        self.center.kick("a", "[[say:a2]]")
        self.model.wait_for("a1")
        self.assertEqual(self.center.ask("b", "[[say:b1]]")["result_text"], "b1")
        status = self.center.status()
        self.assertEqual((status["a"]["state"], status["a"]["queued"]), ("running", 1))
        self.assertEqual((status["b"]["state"], status["b"]["queued"]), ("idle", 0))
        self.model.release("go")
        self.assertEqual([self.center.reply()["result_text"] for _ in "12"], ["a1", "a2"])

    def test_a_prompt_is_text(self):
        (self.root / "secret").write_text("kumquat")
        prompt = f"/clear @{self.root}/secret $(touch ran) -- 日本語"
        self.assertTrue(self.center.ask("a", prompt)["ok"])
        [request] = self.model.requests
        self.assertEqual(request.prompt, prompt)
        self.assertNotIn("kumquat", json.dumps(request.body))

    def test_what_is_no_command_gets_no_reply(self):
        kick = {"bantou": 1, "type": "kick_cap", "cap_id": "a", "prompt": "p"}
        wrong = [{"cap_id": "../x"}, {"cap_id": "a\n"}, {"prompt": ""}, {"prompt": "\0"}]
        wrong += [{"repo": "-x"}, {"branch": None}, {"bantou": 2}, {"type": "hello"}]
        for text in ["hello\nforged line", "[" * 100_000, *(json.dumps(kick | w) for w in wrong)]:
            self.center.say(text)
        self.center.say(json.dumps(kick), mode="ping")
        self.center.say(json.dumps(kick), meta={"protocol": "other", "version": "1.0.0"})
        self.assertEqual(self.center.status(), {})
        self.assertEqual(self.daemon.log.count("無視: "), 11)
        self.assertIn("無視(他 protocol): from=center", self.daemon.log)
        self.assertNotIn("\nforged", self.daemon.log)

    def test_replies_carry_meta_and_warn_of_another_version(self):
        status = json.dumps({"bantou": 1, "type": "status"})
        self.center.say(status)
        letter = self.center.letter()
        self.assertEqual(letter["meta"], {"protocol": "bantou", "version": "1.0.0"})
        self.assertEqual((letter["from_name"], letter["mode"]), ("bantou-server", "pull"))
        self.center.say(status, meta={"protocol": "bantou", "version": "1.2.0"})
        warning, body = self.center.letter()["text"].split("\n")
        self.assertIn("you sent bantou@1.2.0, this server serves bantou@1.0.0", warning)
        self.assertEqual(json.loads(body)["type"], "status_result")

    def test_resume_worker_is_refused(self):
        self.center.command("resume_worker", worker_id="w", prompt="p")
        reply = self.center.reply()
        self.assertEqual((reply["type"], reply["message"]), ("error", "resume_worker は未対応"))

    def test_a_result_that_no_peer_can_get_goes_to_the_operator(self):
        kick = {"bantou": 1, "type": "kick_cap", "cap_id": "a", "prompt": "[[say:kept]]"}
        self.daemon.broker("send-message", to="bantou-server", text=json.dumps(kick))
        [message] = until(self.daemon.inbox)
        self.assertEqual(message["payload"]["text"], "kept")
        self.assertIn("返信失敗: to=cli", self.daemon.log)

    def test_a_center_that_restarts_gets_its_result(self):
        self.center.kick("a", "[[wait:go]] [[say:late]]")
        self.model.wait_for("late")
        self.daemon.broker("unregister", id=self.center.id)
        self.model.release("go")
        self.daemon.turns(finished=1)
        self.assertEqual(Center(self.daemon, pid=2).reply()["result_text"], "late")

    def test_a_repo_is_cloned_and_then_fetched(self):
        origin = new_repo(self, name="my repo")
        git(origin, "branch", "side")
        self.assertTrue(self.center.ask("a", "go", repo=str(origin), branch="side")["ok"])
        self.assertEqual(git(self.caps / "a", "branch", "--show-current"), "side")
        self.assertEqual(git(self.caps / "a", "status", "--porcelain"), "")
        git(origin, "branch", "newer")
        self.assertTrue(self.center.ask("a", "again", repo=str(origin))["ok"])
        self.assertIn("origin/newer", git(self.caps / "a", "branch", "--remotes"))

    def test_a_failed_clone_leaves_nothing_and_shows_no_password(self):
        reply = self.center.ask("a", "go", repo="http://me:hunter2@127.0.0.1:1/r.git")
        self.assertEqual((reply["type"], reply["cap_id"]), ("error", "a"))
        self.assertEqual((reply["command"], reply["reason"]), ("kick_cap", "git_failed"))
        self.assertTrue(reply["message"].startswith("git clone 失敗: "))
        self.assertEqual(list(self.caps.iterdir()), [])
        self.assertNotIn("hunter2", self.daemon.log + reply["message"])

    def test_a_repo_is_not_cloned_over_other_work(self):
        self.center.ask("a", "go")
        reply = self.center.ask("a", "go", repo=str(new_repo(self)))
        self.assertEqual(reply["message"], f"cap の path は git repo でない: {self.caps / 'a'}")
        self.assertEqual(self.state("a")["state"], "failed")

    def test_an_id_too_long_for_a_directory_gets_an_error(self):
        self.assertEqual(self.center.ask("x" * 5000, "go")["type"], "error")

    def test_stop_cap_ends_the_turn_and_its_command_and_later_kicks_run(self):
        self.center.kick("a", "[[bash:echo $$ > pid; sleep 600]]")
        self.center.kick("a", "[[say:next]]")
        pid_file = self.caps / "a" / "pid"
        pid = int(until(lambda: pid_file.exists() and pid_file.read_text().strip()))
        self.center.command("stop_cap", cap_id="a")
        stop, kick, later = (self.center.reply() for _ in range(3))
        self.assertEqual((stop["type"], stop["stopped"]), ("stop_result", True))
        self.assertEqual((kick["ok"], kick["reason"], kick["result_text"]), (False, "stopped", ""))
        self.assertFalse(is_alive(pid))
        self.assertEqual((later["result_text"], later["session_id"]), ("next", kick["session_id"]))
        self.center.command("stop_cap", cap_id="a")
        self.assertFalse(self.center.reply()["stopped"])

    def test_stop_cap_withdraws_a_kick_that_is_held(self):
        self.daemon.rpc("supervisor.pause")
        self.center.kick("a", "never")
        self.center.command("stop_cap", cap_id="a")
        replies = {reply["type"]: reply for reply in (self.center.reply(), self.center.reply())}
        self.assertTrue(replies["stop_result"]["stopped"])
        self.assertEqual(replies["cap_result"]["reason"], "stopped")
        self.assertEqual(self.model.requests, [])

    def test_a_turn_is_judged_by_its_result(self):
        reply = self.center.ask("a", "[[error:400]] [[message:no good]]")
        self.assertEqual((reply["ok"], reply["reason"]), (False, "failed"))
        self.assertIn("no good", reply["error"])
        self.assertEqual(self.state("a")["last_error"], reply["error"])
        self.assertTrue(self.center.ask("a", "[[say:fine]]")["ok"])
        self.assertNotIn("last_error", self.state("a"))

    def test_a_persons_edit_of_the_state_is_obeyed(self):
        session = self.center.ask("a", "go")["session_id"]
        file = self.caps / "a" / "state.json"
        sound = self.state("a")
        for text, message in [
            (json.dumps(sound | {"state": "error"}), "a は state=error のため起動しない"),
            (json.dumps(sound | {"state": "running"}), "a は実行中"),
            ("{oops", "state が JSON として不正: "),
            (json.dumps(sound | {"session_id": "../../x"}), "state の形が不正: "),
        ]:
            file.write_text(text)
            self.assertTrue(self.center.ask("a", "go")["message"].startswith(message), message)
            self.assertEqual(file.read_text(), text)
        self.assertEqual(self.center.status()["a"]["state"], "error")
        file.write_text("\ufeff" + json.dumps(sound) + "\r\n")
        self.assertEqual(self.center.ask("a", "go")["session_id"], session)
        file.unlink()
        self.assertIsNone(self.center.status()["a"]["session_id"])
        self.assertNotEqual(self.center.ask("a", "go")["session_id"], session)

    def test_an_edit_during_a_turn_is_not_overwritten(self):
        self.center.kick("a", "[[wait:go]]")
        self.model.wait_for("go")
        file = self.caps / "a" / "state.json"
        until(file.exists)
        file.write_text('{"state": "error"}')
        self.model.release("go")
        self.assertTrue(self.center.reply()["ok"])
        self.assertEqual(self.center.ask("a", "go")["reason"], "state_error")

    def test_a_lost_session_is_replaced_without_a_retry(self):
        lost = "14a3e7d7-eb7a-4aca-9371-f35483d23c7c"
        (self.caps / "a").mkdir()
        (self.caps / "a" / "state.json").write_text(
            json.dumps({"session_id": lost, "state": "idle"})
        )
        reply = self.center.ask("a", "[[say:anew]]")
        self.assertEqual(reply["result_text"], "anew")
        self.assertNotEqual(reply["session_id"], lost)
        self.assertEqual(self.state("a")["retries"], 0)
        self.assertEqual(self.model.requests[0].prompt, "[[say:anew]]")
        self.assertIn(
            f"session が無いので新規に切り替え: kind=cap id=a old={lost}", self.daemon.log
        )
