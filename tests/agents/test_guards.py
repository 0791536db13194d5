import json
import re
import sqlite3
from contextlib import closing

from tests.runtimes.test_billing import log_in
from tests.support import model
from tests.support.daemon import Center, DaemonTestCase, member
from tests.support.git import new_repo
from tests.support.long import long
from tests.support.programs import needs
from tests.support.waiting import until

SUBSCRIPTION = {"env": {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "made-up-token"}}
HOUR = 3600
TOOLS = {"claude": "mcp__bantou__", "codex": "mcp__bantou/", "opencode": "bantou_"}


class GuardTests:
    runtime: str

    def team(self, *names, lifecycle="on-demand", **config):
        agents = [member(name, lifecycle, runtime=self.runtime) for name in names]
        return self.start({"agents": agents, **config}, movable_clock=True)

    def test_a_usage_limit_costs_one_request_and_all_mail_is_handled_after_the_reset(self):
        daemon = self.team("a", "b", session=SUBSCRIPTION)
        reset = int(daemon.now()) + 3 * HOUR
        self.model.script = lambda request: f"[[error:429]] [[resets:{reset}]]"
        numbers = [daemon.send("a", "one")]
        self.assertEqual(daemon.outcomes(finished=1), ["usage_limit"])
        numbers += [daemon.send("b", "two"), daemon.send("a", "three")]
        daemon.advance(HOUR)
        daemon.kill()
        daemon.start().advance(HOUR + 3000)
        until(lambda: daemon.why("b")["waitsFor"] == "usage_limit")
        self.assertEqual(daemon.why("b")["until"], reset * 1000)
        self.assertEqual((len(self.model.requests), len(daemon.alerts("usage_limit"))), (1, 1))

        self.model.script = None
        daemon.advance(601)
        for number in numbers:
            turn = daemon.settled(number)
            self.assertEqual({m.get("attempts", 0) for m in turn["messages"]}, {0})

    def test_a_lost_login_holds_the_mail_with_one_alert(self):
        daemon = self.team("a")
        self.model.script = lambda request: "[[error:401]]"
        number = daemon.send("a", "kept")
        daemon.turns(finished=1)
        self.assertEqual(daemon.rpc("health.check")["status"], "degraded")
        self.assertRegex(daemon.why("a")["why"], "API_KEY #.* is refused")
        daemon.advance(61)
        self.assertEqual(daemon.outcomes(finished=2), ["logged_out"] * 2)
        self.assertEqual(len(daemon.alerts("logged_out")), 1)
        self.model.script = lambda request: "[[wait:go]]"
        asked = len(self.model.requests)
        daemon.advance(121)
        until(lambda: len(self.model.requests) > asked)
        self.assertEqual(daemon.rpc("health.check")["status"], "degraded")
        self.model.release("go")
        daemon.settled(number)
        self.assertEqual(daemon.rpc("health.check")["status"], "ok")

    def test_the_ledger_equals_the_models_count_through_warm_turns_resumes_and_a_kill(self):
        daemon = self.team("a", lifecycle="idle_cached")
        for text in ("one", "[[bash:git --version]] two"):
            daemon.settled(daemon.send("a", text))
        for end in (daemon.stop, daemon.kill):
            end()
            daemon.start().settled(daemon.send("a", "again"))
        number = daemon.send("a", "[[bash:git --version]] [[wait:go]] cut")
        self.model.wait_for(lambda request: "cut" in request.prompt and request.step == 1)
        until(lambda: self.counted() == (self.model.input_tokens, self.model.output_tokens))
        daemon.kill()
        until(lambda: not daemon.processes())
        # The gate stays shut: a dying CLI's socket may still be open, and the model would count on.
        self.model.script = lambda request: "[[bash:git --version]]"
        daemon.start().settled(number)
        self.assertEqual(self.counted(), (self.model.input_tokens, self.model.output_tokens))
        [line] = daemon.rpc("usage.summary", by="model")["lines"]
        self.assertEqual(line["usd"] is None, self.runtime == "codex")

    def counted(self):
        [line] = self.daemon.rpc("usage.summary")["lines"]
        return line["inputTokens"], line["outputTokens"]

    def test_a_budget_stops_a_turn_that_loops_on_tools_and_holds_its_mail(self):
        daemon = self.team("a", budget={"perTurn": {"tokens": 1000}})
        number = daemon.send("a", "[[bash:sleep 0.1]] [[loop]]")
        self.assertEqual(daemon.outcomes(finished=1), ["over_budget"])
        self.assertLess(len(self.model.requests), 20)
        daemon.stop()
        daemon.start().advance(48 * HOUR)
        self.assertEqual((daemon.why("a")["state"], daemon.why("a")["queued"]), ("stopped", 1))
        self.assertEqual([len(daemon.alerts(r)) for r in ("budget_warning", "budget")], [0, 1])
        self.model.script = lambda request: "[[say:ok]]"
        daemon.rpc("budget.set", perTurn={"tokens": 5000})
        daemon.settled(number)
        self.assertEqual(daemon.alerts("budget"), [])

    def test_a_daily_budget_in_dollars_stops_everyone_until_the_next_day(self):
        daemon = self.team("a", budget={"perDay": {"usd": 0.003}})
        self.assertIn("budget: $0.003 per day", daemon.log)
        daemon.advance(24 * HOUR - daemon.now() % (24 * HOUR) + 60)
        number = daemon.send("a", "[[bash:sleep 0.1]] [[loop]]")
        self.assertEqual(daemon.outcomes(finished=1), ["over_budget"])
        kick = daemon.rpc("cap.kick", cap="c", prompt="held too")["number"]
        self.assertEqual(daemon.why("c")["waitsFor"], "budget")
        self.model.script = lambda request: "[[say:ok]]"
        daemon.advance(24 * HOUR)
        self.assertEqual([daemon.settled(n)["result"] for n in (number, kick)], ["ok", "ok"])
        until(lambda: not daemon.alerts("budget"), "yesterday's alert to be cleared")


class SubscriptionTests:
    def test_the_default_holds_a_key_and_spares_a_login_that_the_key_had_displaced(self):
        log_in(self.root / "home")
        daemon = self.team("a")
        self.assertRegex(daemon.log, f"_API_KEY wins over your {self.runtime} login")
        daemon.advance(24 * HOUR - daemon.now() % (24 * HOUR) + 60)
        self.patch(model, "OUTPUT_TOKENS", 13_000_000)
        daemon.send("a", "[[say:costly]]")
        daemon.turns(finished=1)
        self.patch(model, "OUTPUT_TOKENS", 10)
        number = daemon.send("a", "[[say:ok]]")
        until(lambda: daemon.why("a").get("waitsFor") == "budget")
        self.assertIn("default budget of $50", daemon.why("a")["why"])
        self.assertGreater(daemon.rpc("overview.get")["budgetUsed"], 1)
        self.assertEqual(len(daemon.alerts("key_displaces_login")), 1)

        daemon.stop()
        arguments = [
            word.replace('env_key="OPENAI_API_KEY"', "requires_openai_auth=true")
            for word in daemon.config["session"]["codexArgs"]
        ]
        no_keys = {"ANTHROPIC_API_KEY": "", "OPENAI_API_KEY": ""}
        arguments += ["-c", f'chatgpt_base_url="{self.model.url}"']
        daemon.configure({"session": {"env": no_keys, "codexArgs": arguments}})
        self.assertEqual(daemon.start().settled(number)["result"], "ok")
        self.assertEqual(daemon.alerts("key_displaces_login"), [])


class ClaudeGuardTests(GuardTests, SubscriptionTests, DaemonTestCase):
    runtime = "claude"

    def test_an_agents_own_budget_holds_only_that_agent(self):
        daemon = self.team("a", "b", budget={"perAgentPerDay": {"tokens": 100}})
        daemon.send("a", "uses it up")
        daemon.turns(finished=1)
        daemon.send("a", "held")
        daemon.send("b", "runs")
        daemon.turns("b", finished=1)
        self.assertEqual((len(daemon.turns("a")), daemon.why("a")["state"]), (1, "stopped"))
        usage = json.loads(daemon.rpc("context.get", key="token_usage")["value"])
        self.assertEqual(sorted(usage["byAgent"]), ["a", "b"])

    def test_a_fallback_runs_during_a_usage_limit(self):
        agents = [member("a", fallback={"runtime": "codex"})]
        daemon = self.start({"agents": agents, "session": SUBSCRIPTION})
        limit = f"[[error:429]] [[resets:{int(daemon.now()) + HOUR}]]"
        self.model.script = lambda request: limit if request.api == "claude" else None
        for text in ("one", "two"):
            self.assertEqual(daemon.settled(daemon.send("a", text))["runtime"], "codex")
        self.assertEqual([request.api for request in self.model.requests].count("claude"), 1)
        self.assertRegex(daemon.why("a")["why"], "last turn ran on its fallback, as .* usage limit")
        daemon.send("a", "three [[wait:never]]")
        self.model.wait_for(lambda request: "three" in request.prompt)
        self.assertRegex(daemon.why("a")["why"], "is on its fallback, as .* usage limit")

    def test_overload_backs_off_and_uses_no_attempt(self):
        daemon = self.team("a", session={"env": {"CLAUDE_CODE_MAX_RETRIES": "0"}})
        self.model.script = lambda request: "[[error:529]]"
        number = daemon.send("a", "kept")
        until(lambda: daemon.advance(4) or daemon.outcomes().count("overloaded") >= 5)
        turn = daemon.turns()[4]
        self.assertGreaterEqual(turn["startedAt"] - daemon.turns()[3]["finishedAt"], 6000)
        self.model.script = None
        daemon.advance(HOUR)
        self.assertNotIn("attempts", daemon.settled(number)["messages"][0])

    def test_a_low_disk_holds_turns_with_one_alert(self):
        daemon = self.team("a", retention={"minFreeDiskMb": 2**40})
        number = daemon.send("a", "kept")
        until(lambda: daemon.why("a")["waitsFor"] == "disk")
        daemon.advance(HOUR)
        self.assertEqual((daemon.turns(), len(daemon.alerts("disk"))), ([], 1))
        daemon.configure({"retention": {"minFreeDiskMb": 0}})
        daemon.stop()
        daemon.start().settled(number)


class CodexGuardTests(GuardTests, SubscriptionTests, DaemonTestCase):
    runtime = "codex"


@long
@needs("opencode")
class OpenCodeGuardTests(GuardTests, DaemonTestCase):
    runtime = "opencode"

    def test_the_default_budget_holds_it_and_its_fallback_runs_during_a_usage_limit(self):
        agents = [
            member("a", "idle_cached", runtime="opencode", fallback={"model": "claude-haiku-4-5"})
        ]
        daemon = self.start({"agents": agents}, movable_clock=True)
        daemon.advance(24 * HOUR - daemon.now() % (24 * HOUR) + 60)
        limit = f"[[error:429]] [[resets:{int(daemon.now()) + HOUR}]]"
        self.model.script = lambda request: limit if "sonnet" in request.model else None
        daemon.settled(daemon.send("a", "one"))
        self.assertEqual(self.model.requests[-1].model, "claude-haiku-4-5")
        self.model.script = None
        daemon.advance(HOUR + 1)
        self.patch(model, "OUTPUT_TOKENS", 4_000_000)
        daemon.send("a", "costly")
        self.assertEqual(self.model.wait_for("costly").model, "claude-sonnet-4-5")
        until(lambda: daemon.alerts("budget"))
        self.assertIn("default budget of $50", daemon.alerts("budget")[0]["text"])


class LoopTests(DaemonTestCase):
    def ring(self, names, extra, length, runtime="claude", **config):
        """Each agent passes a counter to the next, after the tool calls that `extra` gives."""

        def script(request):
            if not (found := re.search(r"hop (\d+)", request.prompt)) or int(found[1]) >= length:
                return "[[say:end]]"
            hop = int(found[1]) + 1
            message = json.dumps({"to": names[hop % len(names)], "payload": f"hop {hop}"})
            return f"{extra(hop)} [[tool:{TOOLS[runtime]}agent_send {message}]]"

        self.model.script = script
        more = {"allowedTools": ["Bash"], "runtime": runtime}
        more["loadTools"] = ["task_update", "context_set"] * (runtime == "opencode")
        agents = [member(name, "idle_cached", **more) for name in names]
        self.task = self.start({"agents": agents, **config}).rpc("task.create", title="to and fro")[
            "id"
        ]
        self.daemon.send(names[0], "hop 0")
        return self.daemon

    def test_a_ring_of_three_halts_with_one_alert_while_other_mail_flows(self):
        daemon = self.ring("abc", lambda hop: "", length=40)
        [alert] = until(lambda: daemon.alerts("loop"))
        self.assertIn("a -> b -> c -> a", alert["text"])
        self.assertEqual(len(daemon.turns(finished=30)), 30)
        daemon.stop()
        daemon.start().settled(daemon.send("a", "something else"))
        self.assertEqual((len(daemon.turns()), len(daemon.alerts("loop"))), (31, 1))
        daemon.rpc("message.retry", number=alert["message"])
        self.model.wait_for("hop 40")

    def go_to_and_fro(self, runtime):
        def flip(hop):
            side = hop // 3 % 2
            status = {"id": self.task, "status": ("pending", "review")[side]}
            value = {"key": "side", "value": str(side)}
            return (
                f"[[tool:{TOOLS[runtime]}task_update {json.dumps(status)}]]",
                f"[[tool:{TOOLS[runtime]}context_set {json.dumps(value)}]]",
                f"[[bash:echo {side} > side.txt]]",
            )[hop % 3]

        daemon = self.ring("a", flip, length=60, runtime=runtime)
        until(lambda: daemon.alerts("loop") or len(daemon.turns()) > 60)
        self.assertEqual(len(daemon.alerts("loop")), 1)
        self.assertGreater(len(daemon.turns()), 33, "the first change of each kind is progress")

    def test_going_to_and_fro_is_no_progress_on_claude(self):
        self.go_to_and_fro("claude")

    @long
    def test_going_to_and_fro_is_no_progress_on_codex(self):
        self.go_to_and_fro("codex")

    @long
    @needs("opencode")
    def test_going_to_and_fro_is_no_progress_on_opencode(self):
        self.go_to_and_fro("opencode")

    def test_a_long_exchange_that_changes_the_board_or_files_goes_on(self):
        def work(hop):
            if hop == 20:
                return '[[tool:mcp__bantou__task_create {"title": "found a bug"}]]'
            return "[[bash:echo done > notes.txt]]" if hop == 45 else ""

        daemon = self.ring("ab", work, length=65)
        self.model.wait_for("hop 65")
        self.assertEqual(daemon.alerts("loop"), [])

    def test_an_uncommitted_edit_in_a_worktree_is_progress_once_a_chain_is_long(self):
        def work(hop):
            return "[[bash:echo edited > README.md]]" if hop == 8 else ""

        daemon = self.ring("a", work, length=9, gitRoot=str(new_repo(self)))
        daemon.turns(finished=10)
        with closing(sqlite3.connect(daemon.workspace / "bantou.db")) as store:
            fruitful = store.execute("SELECT id FROM turns WHERE progress").fetchall()
        self.assertEqual(fruitful, [(8,)])

    @needs("curl")
    def test_a_cap_and_its_workers_that_circle_are_held(self):
        daemon = self.start({"session": {"allowedTools": ["Bash"]}})
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        call["params"] = {"name": "report", "arguments": {"kind": "done", "text": "again"}}
        worker = (
            f"curl -s {daemon.urls['mcp']}/mcp -H 'x-bantou-cap-id: a' -H 'x-bantou-worker-id: w'"
            f" -d '{json.dumps(call)}'"
        )
        self.model.script = lambda request: f"[[bash:{worker}]]"
        Center(daemon).kick("a", "begin")
        [alert] = until(lambda: daemon.alerts("loop"))
        self.assertEqual(alert["ring"], ["cap:a"])
        self.assertEqual(len(daemon.turns(finished=30)), 30)
