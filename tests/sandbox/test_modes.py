import json
import os
import shutil
import signal

from tests.sandbox.fixture import RUNTIMES, TeamTestCase
from tests.support.git import commit, write
from tests.support.programs import needs
from tests.support.waiting import until


@needs("bwrap")
class Modes(TeamTestCase):
    def with_a_broken_bubblewrap(self, mode):
        (self.root / "bin").mkdir(exist_ok=True)
        self.script("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "bin/bwrap")
        return self.team(
            {"sandbox": {"mode": mode}}, {"PATH": f"{self.root}/bin:{os.environ['PATH']}"}
        )

    def test_auto_says_what_is_missing_and_keeps_the_permission_checks(self):
        daemon = self.with_a_broken_bubblewrap("auto").start()
        [line] = [each for each in daemon.log.splitlines() if "sandbox" in each]
        self.assertRegex(line, "no sandbox: .*uid map.*allow unprivileged user namespaces")
        self.assertRegex(daemon.cli("doctor").stdout, "warn +sandbox .*uid map.*\n.*-> allow")
        request = self.ask("claude", "perl -e 'print 6 * 7'")
        self.assertNotIn("sandbox.read", request.system)
        self.assertNotIn("42", request.results[0])

    def test_on_refuses_to_start_without_it(self):
        daemon = self.with_a_broken_bubblewrap("on")
        self.assertEqual(daemon.spawn().wait(60), 1)
        self.assertIn('sandbox.mode is "on", but there is no sandbox', daemon.log)
        self.assertEqual(daemon.cli("doctor").returncode, 1)

    def test_read_write_and_share_open_what_they_name_and_each_agent_may_differ(self):
        write(self.home, {"notes/a": "read\n", "data/b": "", ".config/gh/hosts": "shared\n"})
        daemon = self.team({"sandbox": {"read": ["~/notes"]}})
        claude, codex = daemon.config["agents"]
        claude |= {"sandbox": {"write": ["~/data"]}, "share": [".config/gh"]}
        daemon.configure(
            {
                "agents": [
                    claude,
                    codex,
                    claude
                    | {
                        "name": "free",
                        "sandbox": {"mode": "off"},
                        "allowedTools": ["Bash"],
                        "permissionMode": "acceptEdits",
                    },
                ]
            }
        )
        daemon.start()
        request = self.ask(
            "claude",
            "cat ~/notes/a ~/.config/gh/hosts; echo x | tee ~/data/b ~/.config/gh/new",
            "touch ~/notes/new",
        )
        self.assertEqual(request.results[0].split(), ["read", "shared", "x"])
        self.assertTrue(
            (self.home / "data/b").read_text() and (self.home / ".config/gh/new").exists()
        )
        self.assertIn(f'add \\"{self.home}/notes\\" to sandbox.write', json.dumps(request.body))
        self.assertIn("No such file", self.run_as("codex", "cat ~/notes/a ~/data/b"))
        self.assertIn("private-key", self.run_as("free", f"cat {self.home}/.ssh/id_ed25519"))
        told = self.check("cat ~/data/b")
        self.assertIn(f'add \\"{self.home}/data/b\\" to sandbox.read', told)

    def test_an_agent_has_its_own_models_key_and_what_the_config_passes(self):
        env = {
            "DEPLOY_TOKEN": "x",
            "DATABASE_URL": "postgres://a:b@c/d",
            "SSH_AUTH_SOCK": "/run/x",
            "CARGO_HOME": "/usr/local/cargo",
            "USE_CACHE": "1",
        }
        self.team({"session": {"env": {"NPM_TOKEN": "passed"}}}, env).start()
        for agent, key in zip(RUNTIMES, ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"), strict=True):
            names = {line.partition("=")[0] for line in self.run_as(agent, "env").splitlines()}
            asked = {*env, "NPM_TOKEN", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"}
            self.assertEqual(names & asked, {"USE_CACHE", "NPM_TOKEN", key})

    def test_the_settings_of_the_users_tools_come_without_their_secrets(self):
        settings = {
            ".cargo/config.toml": '[registries]\ncorp = { index = "kept", token = "s3cret" }\n',
            ".config/mise/config.toml": '[tools]\nnode = "kept"\n[env]\nAPI_KEY = "s3cret"\n',
            ".config/pip/pip.conf": "[global]\nindex-url = https://ann:s3cret@kept/simple\n",
            ".yarnrc.yml": "npmScopes:\n  kept:\n    npmAuthToken: s3cret\n",
            ".npmrc": "# old: s3cret\n@corp:registry=kept\n//host/:_password = s3cret\n",
        }
        write(self.home, settings)
        self.team().start()
        shown = self.run_as("claude", f"cd; cat {' '.join(settings)}")
        self.assertEqual((shown.count("kept"), shown.count("s3cret")), (len(settings), 0))

    def test_disallowed_tools_and_codexs_own_sandbox_still_hold(self):
        self.team(disallowedTools=["Bash(sort:*)"], codexSandbox="read-only").start()
        self.assertIn("denied", self.run_as("claude", "sort README.md"))
        self.assertIn("Hello", self.run_as("codex", "cat README.md"))
        self.run_as("codex", "touch new")
        self.assertFalse((self.daemon.workspace / "worktree/codex/new").exists())

    def test_the_advice_names_what_a_script_could_not_write(self):
        write(self.home, {"notes/a": ""})
        commit(self.repo, {"save.sh": "echo x > ~/notes/new"})
        self.team().start()
        self.ask("claude", "bash $PWD/save.sh", "cat ~/nowhere/a ~/nothing")
        [alert] = until(lambda: self.daemon.alerts("sandbox"))
        self.assertIn(f'add "{self.home}/notes" to sandbox.write', alert["text"])
        self.daemon.configure({"sandbox": {"write": [f"{self.home}/notes"]}})
        self.daemon.process.send_signal(signal.SIGHUP)
        until(lambda: not self.daemon.alerts("sandbox"), "the alert to go")

    def test_a_warm_agent_goes_on_in_a_worktree_that_was_made_again(self):
        daemon = self.team().start()
        for agent in RUNTIMES:
            self.run_as(agent, "true")
            shutil.rmtree(daemon.workspace / "worktree" / agent)
            self.assertEqual(self.run_as(agent, "git status -s; cat README.md"), "Hello.")

    def test_a_change_that_failed_at_the_wall_lands_once_that_is_opened(self):
        write(self.home, {"data": ""})
        daemon = self.team({"landing": {"check": "cat ~/data"}}).start()
        self.run_as("claude", "touch a && git add a && git commit -qm Add && bantou submit")
        [capsule] = until(
            lambda: [c for c in daemon.rpc("capsule.list")["capsules"] if c["stage"] == "review"]
        )
        daemon.rpc("capsule.review", id=capsule["id"], verdict="approve")
        until(lambda: daemon.rpc("capsule.get", id=capsule["id"])["stage"] == "draft")
        daemon.configure({"sandbox": {"read": ["~/data"]}})
        daemon.process.send_signal(signal.SIGHUP)
        until(lambda: daemon.rpc("capsule.get", id=capsule["id"])["status"] == "merged")

    def test_an_install_may_set_up_hooks_and_caches_keep_their_path(self):
        husky = 'test "$HUSKY" = 0 || git config core.hooksPath .husky/_'
        daemon = self.team({"worktree": {"setup": husky}}).start()
        told = self.run_as("claude", "git config core.hooksPath; echo $XDG_CACHE_HOME").split()
        self.assertEqual(told, [".husky/_", f"{daemon.workspace}/home/claude/.cache"])
        self.assertNotIn("hooksPath", (self.repo / ".git/config").read_text())

    def test_an_mcp_server_that_does_not_start_is_reported(self):
        daemon = self.team({"mcpServers": {"lost": {"command": "no-such-server"}}}).start()
        self.assertIn("the MCP server lost, is not found", daemon.cli("doctor").stdout)
        for agent in RUNTIMES:
            self.ask(agent, "true")
            until(
                lambda a=agent: any(
                    f"{a}: The MCP server lost" in e["text"] for e in daemon.alerts("runtime")
                )
            )

    def test_the_setup_runs_in_the_sandbox_and_its_failure_names_the_key(self):
        daemon = self.team({"worktree": {"setup": "cat ~/.ssh/id_ed25519"}}).start()
        daemon.send("claude", "Hello")
        daemon.wait_for_log("to sandbox.read")
        self.assertNotIn("private-key", daemon.log)
