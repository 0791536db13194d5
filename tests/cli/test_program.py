import json
import os
import signal
import socket
import sys

from bantou_tx import __version__
from bantou_tx.cli import parsing, table
from tests.cli.running import CliTestCase, Pipe
from tests.client.scripted import serve
from tests.support.daemon import BIN, merged
from tests.support.git import git, new_repo, write
from tests.support.waiting import PATIENCE


class ArgumentTests(CliTestCase):
    def test_unknown_arguments_exit_2_with_the_usage(self):
        for line in ("--bogus", "--config", "--config a --bogus", "sned", "task x", "why a b"):
            code, out, err = self.call(line)
            self.assertEqual((code, out), (2, ""), line)
            self.assertIn("usage: bantou [--config <path>]", err)
        self.assertIn('did you mean "send"', self.call("sned")[2])

    def test_a_bad_value_is_one_line(self):
        self.assertFails("send dev", "required: message")
        self.assertFails("send dev hi --type gossip", "decision")
        self.assertFails("send dev -", "empty", input=" \n")
        self.assertFails("task", "create, list")
        self.assertFails("budget --per-day-usd nan", "above 0")
        self.assertFails("--config nowhere.json", "nowhere.json")
        self.assertFails("--config nowhere.json status", "nowhere.json")

    def test_options_stand_anywhere_and_text_may_look_like_one(self):
        cases = {
            "dev --steer push --force -h": ("push --force -h", True),
            "--type=DECISION dev -1 --steer": ("-1", True),
            "dev git checkout -- file": ("git checkout -- file", False),
            "dev -- --steer -- on": ("--steer -- on", False),
        }
        for line, expected in cases.items():
            args = parsing.Parser("send").read(line.split())
            self.assertEqual((args.message, args.steer), expected)
        args = parsing.Parser("task create").read(["- a list", "--desc", "--force"])
        self.assertEqual((args.title, args.description), ("- a list", "--force"))
        slip = self.assertRaises(parsing.Unknown, parsing.Parser("send").read, ["a", "b", "--ster"])
        self.assertIn("did you mean --steer", str(slip))

    def test_help_covers_every_command(self):
        overview = self.out("--help")
        for name in table.COMMANDS:
            self.assertIn(f"  {name} ", overview)
            self.assertIn("--json", parsing.Parser(name).format_help())
        self.assertIn("--steer", self.out("help send"))
        self.assertIn(__version__, self.out("--version"))

    def test_bare_wanman_prints_help_and_so_does_an_agents_bantou(self):
        (self.root / "wanman").symlink_to(BIN / "bantou")
        self.assertIn("usage: wanman", self.out("", program=self.root / "wanman"))
        self.assertIn("usage: bantou", self.out("", env={"WANMAN_URL": "http://127.0.0.1:1/as/x"}))

    def test_no_daemon_is_one_line_without_the_credential(self):
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        env = {"WANMAN_URL": f"{url}/as/dev.secret"}
        self.assertFails("kick a hi", f"no daemon answers at {url} ", "start one with", env=env)

    def test_a_closed_pipe_is_no_traceback(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for line in ("--help", "send --help"):
            self.assertEqual(self.call(line, stdout=writer), (141, None, ""))

    def test_send_loads_nothing_slow_and_ignores_proxies(self):
        body = b'{"id": 0, "result": {"id": "m", "status": "queued"}}'
        server = serve(self, b"HTTP/1.0 200 OK\r\n\r\n" + body)
        script = (
            "import sys; before = set(sys.modules); from bantou_tx.cli import main;"
            " main(['send', 'dev', 'hi']); print(*set(sys.modules) - before)"
        )
        proxy = serve(self)
        env = {"WANMAN_URL": server.url, "http_proxy": proxy.url}
        loaded = set(self.out(["-c", script], program=sys.executable, env=env).split())
        slow = {"twisted", "msgspec", "rich", "typing", "http", "ssl", "pathlib", "shutil"}
        self.assertEqual((loaded & slow, len(server.requests), proxy.requests), (set(), 1, []))


class InitTests(CliTestCase):
    def test_after_init_a_bare_bantou_runs_a_team_that_works(self):
        repo = new_repo(self, {"src/a.py": ""}).resolve()
        self.assertIn("bantou send ceo", self.out("init", cwd=repo))
        path = repo / "agents.json"
        config = json.loads(path.read_text())
        self.assertEqual(config["gitRoot"], str(repo))
        self.assertFails("status", "no daemon is running in", cwd=repo / "src")

        offline = {key: v for key, v in self.new_daemon().config.items() if key != "workspace"}
        path.write_text(json.dumps(merged(config, offline)))
        daemon = self.spawn("", cwd=repo)
        self.addCleanup(daemon.wait, PATIENCE)
        self.addCleanup(daemon.terminate)
        Pipe(daemon, daemon.stdout).wait_for("daemon.ready")
        self.assertIn("$20", self.out("budget", cwd=repo / "src"))
        self.out("send dev '[[bash:bantou send human hello]]'", cwd=repo / "src")
        logs = self.spawn("logs dev -f", cwd=repo)
        Pipe(logs, logs.stdout).wait_for("The turn completed.")
        self.assertIn("message from dev", self.out("inbox", cwd=repo))
        daemon.send_signal(signal.SIGTERM)
        self.assertEqual(daemon.wait(PATIENCE), 0)

    def test_init_never_overwrites_and_needs_no_repository(self):
        self.assertNotIn("gitRoot", self.json("init")["config"])
        self.assertEqual(self.json("config check")["agents"], ["ceo", "dev", "reviewer"])
        (self.root / "agents.json").write_text("mine")
        self.assertFails("init", "exists")
        self.assertEqual((self.root / "agents.json").read_text(), "mine")

    def test_init_takes_the_command_of_an_acp_agent(self):
        self.assertFails("init --runtime acp", "--acp")
        config = self.json("init --acp goose")["config"]
        self.assertEqual({one["runtime"] for one in config["agents"]}, {"acp"})
        self.assertEqual(config["session"]["acp"], ["goose"])
        self.assertEqual(self.json("config check")["agents"], ["ceo", "dev", "reviewer"])

    def test_init_offers_a_forge_and_turns_it_on_only_when_asked(self):
        repo, env = new_repo(self), {"GH_TOKEN": "made-up-token", "GITEA_TOKEN": "made-up-token"}
        path = repo / "agents.json"
        self.assertFails("init --forge", "no remote", cwd=repo)
        git(repo, "remote", "add", "origin", "git@github.example.invalid:ann/app.git")
        line = '"forge": {"kind": "github", "label": "bantou"'
        self.assertIn(f'{line}, "assignee": "dev"}}', self.out("init", cwd=repo, env=env))
        self.assertNotIn("forge", json.loads(path.read_text()))
        self.assertFails("init --forge --runtime codex", f"add to it: {line}}}", cwd=repo)

        path.unlink()
        git(repo, "remote", "set-url", "origin", "https://ann:made-up@git.example.invalid/ann/app")
        self.assertFails("init --forge", "say which kind git.example.invalid is", cwd=repo)
        said = self.out("init --forge gitea", cwd=repo, env=env)
        self.assertIn("at https://git.example.invalid/ann/app, pushes", said)
        self.assertEqual(json.loads(path.read_text())["forge"]["kind"], "gitea")
        self.assertNotIn("made-up", said + path.read_text())
        self.assertEqual(self.json("config check", cwd=repo)["agents"][0], "ceo")

    def test_config_check_names_a_bad_value_and_warns_of_an_unknown_key(self):
        write(self.root, {"bad.json": '{"workspace": "/w", "rpc": {"port": "x"}}'})
        write(self.root, {"odd.json": '{"workspace": "/w", "budgit": {}}'})
        self.assertFails("config check bad.json", "bad.json", "rpc.port")
        code, _, err = self.call("config check --config odd.json")
        self.assertEqual(code, 0)
        self.assertIn('did you mean "budget"', err)


class SkillCheckTests(CliTestCase):
    def problems_in(self, text):
        write(self.root, {"skills/one/SKILL.md": text})
        code, out, _ = self.call("skill:check skills --json")
        problems = {each["line"]: each["problem"] for each in json.loads(out)["problems"]}
        self.assertEqual(code, 1 if problems else 0)
        return problems

    def test_the_bundled_skills_pass(self):
        found = self.json("skill:check")
        self.assertEqual((found["skills"], found["problems"]), (6, []))
        self.assertGreater(found["commands"], 20)

    def test_commands_subcommands_flags_and_choices_are_checked(self):
        lines = {
            "Run `wanman tsak list`.": "tsak",
            "Or `bantou task lsit`, or not.": "task lsit",
            "```sh": None,
            "wanman task list --owner dev": "--owner",
            "cd x && bantou task update 1 --status finished": "finished",
            'wanman send dev "hi" --urgent': "--urgent",
            "$ wanman initiative create Faster": "--goal",
            "```": None,
        }
        problems = self.problems_in("\n".join(lines))
        expected = {number: word for number, word in enumerate(lines.values(), 1) if word}
        self.assertEqual(problems.keys(), expected.keys())
        for number, word in expected.items():
            self.assertIn(word, problems[number])

    def test_placeholders_and_the_shells_syntax_are_understood(self):
        text = """The wanman team uses `wanman send` and `bantou task`.
```
wanman task update <id> --status <status> [--priority $N]  # it's optional
wanman task list --json 2>/dev/null | jq --raw-output .
WANMAN_AGENT_NAME=dev wanman initiative create "Two
lines; one title" \\
  --goal "$(cat goal.txt)"
```
"""
        self.assertEqual(self.problems_in(text), {})


class CompletionTests(CliTestCase):
    def test_bash_completes_commands_options_and_choices(self):
        cases = {
            "bantou sen": "send",
            "bantou skill:ch": "check",
            "bantou --json task cl": "claim",
            "bantou send dev --st": "--steer",
            "bantou task list --status d": "done",
            "bantou completion ": "bash fish zsh",
            "bantou import ": "",
        }
        script = """eval "$("$0" completion bash)"
            for COMP_LINE; do
                COMP_POINT=${#COMP_LINE}; _bantou "$0"; echo "${COMPREPLY[@]}"
            done"""
        out = self.out(["-c", script, BIN / "bantou", *cases], program="bash")
        self.assertEqual(out.splitlines(), list(cases.values()))
