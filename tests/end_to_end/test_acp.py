"""Real ACP agents as members of a team, on default settings."""

import json
import re

from tests.sandbox.fixture import TeamTestCase
from tests.support.clis import GEMINI_KEY, OPENCODE, gemini_env, opencode_config
from tests.support.daemon import Center, RpcError, member
from tests.support.git import commit, git, write
from tests.support.long import long
from tests.support.programs import needs
from tests.support.waiting import until

OFF = {"sandbox": {"mode": "off"}}
MCP_SERVER = r"""
while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  greeting='"protocolVersion":"2025-06-18","capabilities":{"tools":{}}'
  about='"serverInfo":{"name":"own","version":"1"}'
  tools='"tools":[{"name":"look","inputSchema":{"type":"object"}}]'
  [ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'"$id"',"result":{'"$greeting,$about,$tools}}"
done
"""
NO_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENCODE_CONFIG_CONTENT")


@needs("opencode", "bwrap")
class MixedTeamTests(TeamTestCase):
    def test_claude_hands_out_a_task_that_opencode_does_and_codex_reviews(self):
        def script(request):
            if found := re.search(r"`(bantou capsule approve [^`]+)`", request.prompt):
                return f"[[bash:{found[1]}]]"
            if request.api == "claude" and "the goal" in request.prompt:
                return "[[bash:bantou task create Greet --assign dev]]"
            if request.api == "opencode":
                file = json.dumps({"filePath": "hello.txt", "content": "hello"})
                submit = "git add -A && git commit -qm Greet && bantou submit"
                return f"[[tool:write {file}]] [[bash:{submit}]]"
            return "[[say:ok]]"

        self.model.script = script
        roles = {"lead": "claude", "dev": "opencode", "qa": "codex"}
        agents = [member(name, runtime=runtime) for name, runtime in roles.items()]
        landing = {"reviewer": "qa", "check": "test -s hello.txt"}
        daemon = self.team({"agents": agents, "landing": landing}).start()
        daemon.send("lead", "the goal")
        until(lambda: [each["status"] for each in daemon.rpc("task.list")["tasks"]] == ["done"])
        self.assertEqual(git(self.repo, "show", "bantou-integration:hello.txt"), "hello")
        self.assertEqual({(t["agent"], t["runtime"]) for t in daemon.turns()}, set(roles.items()))
        self.assertEqual(daemon.rpc("approval.list", status="denied")["approvals"], [])

    def test_a_session_hears_of_the_turns_that_ran_on_another_runtime(self):
        daemon = self.team({"agents": []}).start()
        heard = []
        for runtime, text in (
            ("claude", "heron"),
            ("codex", "crane"),
            ("codex", "x"),
            ("claude", ""),
        ):
            daemon.configure({"agents": [member("dev", "idle_cached", runtime=runtime)]})
            daemon.rpc("config.reload")
            self.model.script = lambda request, text=text: f"[[say:{text}.]]"
            daemon.settled(daemon.send("dev", "Go on."))
            heard.append(re.findall(r"You ended with: (\w+)", self.model.requests[-1].prompt))
        self.assertEqual(heard, [[], ["heron"], [], ["crane", "x"]])


@long
@needs("opencode", "bwrap")
class OpenCodeTests(TeamTestCase):
    def dev(self, config=None, **more):
        without = more.pop("without", ())
        agents = [member("dev", "idle_cached", runtime="opencode", **more)]
        return self.team({"agents": agents, **(config or {})}, without=without)

    def set_up_as_a_user(self):
        settings = opencode_config(self.model.url) | {"mcp": {"own": {"url": "the-users-server"}}}
        del settings["model"]
        recent = {"recent": [{"providerID": "anthropic", "modelID": "claude-haiku-4-5"}]}
        files = {
            ".config/opencode/opencode.jsonc": f"// Mine.\n{json.dumps(settings)[:-1]},}}",
            ".local/state/opencode/model.json": json.dumps(recent),
            ".local/share/opencode/auth.json": '{"anthropic": {"type": "api", "key": "stored"}}',
        }
        write(self.home, files)

    def test_it_has_the_users_login_and_model_and_nothing_else_of_theirs(self):
        self.set_up_as_a_user()
        daemon = self.dev(without=NO_KEYS, commands=["printenv"]).start()
        seen = self.run_as("dev", "cat ~/.ssh/id_ed25519 ~/.config/opencode/*")
        self.assertNotRegex(seen, "the-users-(private-key|server)")
        daemon.stop()
        daemon.configure(OFF)
        daemon.start()
        self.assertIn(str(daemon.workspace), self.run_as("dev", "printenv XDG_DATA_HOME"))
        self.assertEqual(
            {(r.auth, r.model) for r in self.model.requests}, {("stored", "claude-haiku-4-5")}
        )
        self.assertEqual([each.read_text() for each in daemon.workspace.rglob("auth.json")], [""])

    def test_settings_that_are_broken_hold_the_mail_so_that_no_other_model_gets_it(self):
        files = {
            "opencode": (".config/opencode/opencode.json", '{"model": "local/one" "x": 1}'),
            "gemini": (".gemini/settings.json", "[]"),
            "codex": (".codex/config.toml", "model_provider = local"),
        }
        write(self.home, dict(files.values()))
        agents = [member(name, runtime=name) for name in files]
        daemon = self.team({"agents": agents}, without=["OPENAI_API_KEY"]).start()
        for name, (file, _) in files.items():
            daemon.send(name, "hello")
            turn = daemon.rpc("turn.get", id=daemon.turns(name, finished=1)[0]["id"])
            self.assertIn(f"{self.home / file} is malformed", turn["error"])
        self.assertEqual(self.model.requests, [])

    def test_it_has_its_skills_its_servers_and_the_repositorys_guide_but_only_its_own_key(self):
        self.set_up_as_a_user()
        settings = {"permission": {"bash": "allow"}, "model": "anthropic/claude-sonnet-4-5"}
        files = {
            ".opencode/opencode.json": json.dumps(settings | {"instructions": ["docs/*.md"]}),
            ".opencode/skills/fish/SKILL.md": "---\nname: fish\ndescription: Feed the carp.\n---\n",
            "docs/a.md": "Greet the crane.",
        }
        commit(self.repo, files | {"AGENTS.md": "Mind the heron."})
        server = self.script(MCP_SERVER)
        daemon = self.dev(
            model="anthropic/claude-haiku-4-5", mcpServers={"own": {"command": server}}
        )
        daemon.env["GROQ_API_KEY"] = "made-up-groq-key"
        daemon.start()
        request = self.ask("dev", "echo keys: ${GROQ_API_KEY+groq} ${ANTHROPIC_API_KEY+its own}")
        self.assertEqual(request.results[0].strip(), "keys: its own")
        for words in ("Mind the heron", "Greet the crane", "Feed the carp", "wanman-cli"):
            self.assertIn(words, request.system)
        self.assertIn("own_look", [each["name"] for each in request.body["tools"]])
        self.assertEqual(self.run_as("dev", "echo changed: $(git status --porcelain)"), "changed:")

        daemon.configure({"agents": [member("dev", runtime="opencode")], **OFF})
        daemon.rpc("config.reload")
        [denied] = daemon.settled(daemon.send("dev", "[[bash:touch no]]"))["denied"]
        self.assertEqual(denied["input"]["command"], "touch no")
        self.assertEqual(self.model.requests[-1].model, "claude-sonnet-4-5")

    def test_a_turn_goes_on_after_a_kill_a_pause_and_a_reload_that_changes_its_model(self):
        daemon = self.dev().start()
        number = daemon.send("dev", "heron [[bash:echo once >> file]] [[wait:never]]")
        self.model.wait_for(lambda request: request.step == 1)
        daemon.rpc("supervisor.pause")
        daemon.kill()
        until(lambda: not daemon.processes())
        self.model.script = lambda request: "[[say:ok]]"
        daemon.start()
        daemon.configure({"agents": [daemon.config["agents"][0] | {"model": "claude-haiku-4-5"}]})
        daemon.rpc("config.reload")
        self.assertEqual(len(self.model.requests), 2)
        daemon.rpc("supervisor.resume")
        self.assertEqual(daemon.settled(number)["result"], "ok")
        last = self.model.requests[-1]
        self.assertEqual((last.model, len(last.prompts)), ("claude-haiku-4-5", 2))
        self.assertEqual(len({turn["sessionId"] for turn in daemon.turns()}), 1)

    def test_a_cap_falls_back_to_it(self):
        config = {"session": {"fallback": {"runtime": "opencode"}}, "agents": []}
        daemon = self.team(config, env={"npm_config_offline": "true"}).start()
        limit = "[[error:400]] [[message:Your credit balance is too low]]"
        self.model.script = lambda request: limit if request.api == "claude" else "[[say:ok]]"
        center = Center(daemon)
        center.kick("one", "heron")
        self.assertEqual(daemon.outcomes(finished=2), ["usage_limit", "completed"])
        self.assertIn("ok", center.reply().values())
        self.assertIn("heron", self.model.wait_for(lambda r: r.api == "opencode").prompt)

    def test_with_no_provider_no_code_goes_to_its_free_models(self):
        daemon = self.dev(without=NO_KEYS)
        del daemon.env["OPENCODE_MODELS_PATH"]
        daemon.start().send("dev", "hello")
        self.assertEqual(daemon.outcomes(finished=1), ["logged_out"])
        self.assertIn("opencode auth login", daemon.alerts("logged_out")[0]["text"])

    def test_outside_a_sandbox_only_the_teams_work_runs_unasked(self):
        daemon = self.dev(OFF).start()
        inside, outside = (
            f"[[tool:write {json.dumps({'filePath': str(path), 'content': 'x'})}]]"
            for path in ("new.txt", self.root / "outside.txt")
        )
        send = '[[tool:bantou_agent_send {"to": "human", "payload": "hello"}]]'
        text = f"{inside} [[bash:git add -A && git commit -qm 'A; b']] {send} {outside}"
        turn = daemon.settled(daemon.send("dev", text))
        self.assertEqual(git(self.repo, "log", "-1", "--format=%s", "bantou/dev"), "A; b")
        self.assertEqual(
            [call["input"]["file_path"] for call in turn["denied"]],
            [str(self.root / "outside.txt")],
        )
        self.assertIn("hello", [each["payload"] for each in daemon.inbox()])
        tools = [each["name"] for each in self.model.requests[0].body["tools"]]
        self.assertEqual(
            [name for name in tools if re.match("bantou|task", name)], ["bantou_agent_send"]
        )

    def test_a_long_session_is_compacted_and_cannot_be_attached(self):
        daemon = self.dev(compactAtTokens=100).start()
        self.assertEqual(
            daemon.settled(daemon.send("dev", "heron [[say:Done.]]"))["result"], "Done."
        )
        self.assertEqual(len(self.model.requests), 2)
        [line] = daemon.rpc("usage.summary")["lines"]
        self.assertEqual(line["inputTokens"], self.model.input_tokens)
        refusal = self.assertRaises(RpcError, daemon.rpc, "terminal.open", name="dev")
        self.assertIn("cannot be attached", str(refusal))

    def test_doctor_opens_a_session_and_names_a_model_that_is_not_there(self):
        daemon = self.dev(model="claude-sonet-4-5")
        said = daemon.cli("doctor").stdout
        self.assertRegex(
            said, r"no model claude-sonet-4-5\. The nearest.*anthropic/claude-sonnet-4-5"
        )
        self.assertEqual(self.model.requests, [])

    def test_as_any_acp_agent_it_resumes_and_pays_for_no_history_twice(self):
        config = opencode_config(self.model.url) | {"agent": {"title": {"disable": True}}}
        names = ("ANTHROPIC_API_KEY", "OPENCODE_MODELS_PATH", "OPENCODE_DISABLE_MODELS_FETCH")
        daemon = self.team()
        env = {name: daemon.env[name] for name in names} | {"npm_config_offline": "true"}
        env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
        # Nothing is known of this agent, so the config says what it needs.
        port = int(self.model.url.rpartition(":")[2])
        opened = {"ports": [port], "read": [env["OPENCODE_MODELS_PATH"]]}
        dev = member(
            "dev", "idle_cached", runtime="acp", acp=[OPENCODE, "acp"], env=env, sandbox=opened
        )
        daemon.configure({"agents": [dev]})
        daemon.start()
        first = self.ask("dev", "bantou send human hello")
        self.assertIn("You are dev.", first.system)
        daemon.stop()
        self.assertEqual(len(daemon.start() and self.ask("dev").prompts), 2)
        self.ask("dev")
        usd = [
            daemon.rpc("turn.get", id=each["id"])["spends"][0].get("usd") for each in daemon.turns()
        ]
        self.assertEqual(usd, [0.0009, None, 0.00045])
        self.assertEqual([each["payload"] for each in daemon.inbox()], ["hello"])


@needs("gemini", "bwrap")
class GeminiTests(TeamTestCase):
    def dev(self, config=None):
        agents = [member("dev", "idle_cached", runtime="gemini")]
        return self.team({"agents": agents, **(config or {})}, env=gemini_env(self.model)).start()

    def test_a_turn_a_steer_and_a_resume(self):
        daemon = self.dev()
        first = self.ask("dev", "echo $((6 * 7)); cat ~/.ssh/id_ed25519")
        self.assertRegex(first.results[0], "(?s)42.*No such file")
        self.assertEqual((first.auth, first.agent), (GEMINI_KEY, "dev"))

        self.model.script = lambda request: "[[say:ok]]" if "[steer/" in request.prompt else None
        long_job = daemon.send("dev", "long job [[bash:sleep 300]]")
        until(lambda: any(each.name() == "sleep" for each in daemon.processes()))
        daemon.settled(daemon.send("dev", "change course", priority="steer"))
        self.assertEqual(daemon.settled(long_job)["result"], "ok")
        until(lambda: not any(each.name() == "sleep" for each in daemon.processes()))

        daemon.stop()
        daemon.start()
        self.assertIn("6 * 7", self.ask("dev").prompts[0])
        turns = daemon.turns()
        self.assertEqual(daemon.outcomes(), ["completed", "steered", "completed", "completed"])
        self.assertEqual(len({turn["sessionId"] for turn in turns}), 1)
        last = daemon.rpc("turn.get", id=turns[-1]["id"])
        self.assertEqual(
            [(each["inputTokens"], each["outputTokens"]) for each in last["spends"]], [(100, 10)]
        )
        events = daemon.rpc("turn.events", id=last["id"])["events"]
        self.assertEqual([each["type"] for each in events], ["started", "text", "finished"])

    def test_outside_a_sandbox_only_the_teams_work_runs_unasked_and_a_bad_key_holds_the_mail(self):
        daemon = self.dev(OFF)
        write_file = '[[tool:write_file {"file_path": "new.txt", "content": "x"}]]'
        send = '[[tool:mcp_bantou_agent_send {"to": "human", "payload": "hello"}]]'
        text = f"{write_file} [[bash:git add -A && git commit -qm New]] {send} [[bash:touch no]]"
        turn = daemon.settled(daemon.send("dev", text))
        self.assertEqual(git(self.repo, "log", "-1", "--format=%s", "bantou/dev"), "New")
        self.assertEqual([call["input"] for call in turn["denied"]], [{"command": "touch no"}])
        self.assertIn("nobody is there to ask", self.model.requests[-1].prompt)
        self.assertIn("hello", [each["payload"] for each in daemon.inbox()])
        tools = self.model.requests[0].body["tools"][0]["functionDeclarations"]
        self.assertFalse({"enter_plan_mode", "invoke_agent"} & {each["name"] for each in tools})
        daemon.send(
            "dev", "[[error:400]] [[message:API key not valid. Please pass a valid API key.]]"
        )
        self.assertEqual(daemon.outcomes(finished=2)[1], "logged_out")
        self.model.script = lambda request: "[[error:404]] [[message:models/gone is not found]]"
        daemon.rpc("supervisor.resume")
        self.assertEqual(daemon.outcomes(finished=3)[2], "unavailable")

    def test_a_turn_that_breaks_off_without_a_word_is_not_taken_for_done(self):
        commit(self.repo, {"GEMINI.md": "Mind the heron.", ".env": "GEMINI_API_KEY=the-projects"})
        daemon = self.dev()
        self.model.script = lambda r: "[[say:Late.]]" if "[bantou] Your" in r.prompt else None
        turn = daemon.settled(daemon.send("dev", "[[bash:true]] [[say:]]"))
        self.assertEqual(turn["result"], "Late.")
        self.assertEqual({each.auth for each in self.model.requests}, {GEMINI_KEY})
        self.assertIn("Mind the heron", self.model.requests[0].system)

    def test_it_has_the_key_that_the_users_own_keeps_in_a_file(self):
        settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        write(
            self.home / ".gemini",
            {"settings.json": json.dumps(settings), ".env": "GEMINI_API_KEY=stored"},
        )
        env = gemini_env(self.model)
        del env["GEMINI_API_KEY"]
        daemon = self.team({"agents": [member("dev", runtime="gemini")]}, env=env).start()
        self.assertEqual(self.ask("dev").auth, "stored")
        daemon.stop()
        daemon.configure(OFF)
        daemon.start()
        self.assertEqual(self.ask("dev").auth, "stored")
