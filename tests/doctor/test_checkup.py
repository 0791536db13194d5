import os
import socket
import subprocess

from bantou_tx.runtimes.registry import RUNTIMES
from tests.doctor.setups import DoctorTestCase
from tests.support import postgres
from tests.support.daemon import member
from tests.support.programs import needs

NO_KEYS = {"ANTHROPIC_API_KEY": "", "OPENAI_API_KEY": ""}


class CheckupTests(DoctorTestCase):
    def repository(self, daemon):
        path = self.root / "repo"
        path.mkdir()
        self.git = lambda *words: subprocess.check_output(
            ["git", "-c", "user.name=a", "-c", "user.email=a@b", *words], cwd=path, env=daemon.env
        )
        self.git("init", "-qb", "main")
        self.git("commit", "-qm", "first", "--allow-empty")
        daemon.configure({"gitRoot": str(path)})

    def test_a_filter_that_no_checkout_gets_past_is_named(self):
        daemon = self.new_daemon({"agents": [member("dev")]})
        self.repository(daemon)
        (self.root / "repo/.gitattributes").write_text("* filter=vault\n")
        self.git("add", ".")
        self.git("commit", "-qm", "Encrypt")
        self.git("config", "filter.vault.smudge", "no-such-vault")
        self.git("config", "filter.vault.required", "true")
        self.assertIn("the filter vault fails", self.doctor(daemon)["git"])

    @needs("bwrap")
    def test_a_sound_team_passes_and_nothing_is_spent_or_created(self):
        agents = [member("dev"), member("qa", runtime="codex"), member("far", apiKey="made-up-2")]
        daemon = self.new_daemon({"agents": agents})
        self.repository(daemon)
        found = self.doctor(daemon)
        self.assertEqual(
            {line[:2] for text in found.values() for line in text.splitlines()}, {"ok"}
        )
        for runtime in ("claude", "codex"):
            self.assertIn(f"ok {RUNTIMES[runtime].tested} at ", found[runtime])
        self.assertRegex(
            found["billing"],
            r"caps, dev: billed to claude ANTHROPIC_API_KEY #\w{6}.*\n"
            r".*far: billed to claude ANTHROPIC_AUTH_TOKEN.*\n.*qa: billed to codex OPENAI_API_KEY",
        )
        self.assertIn(f"unasked in the sandbox, in {daemon.workspace}/worktree/qa", found["agents"])
        self.assertEqual((self.model.requests, daemon.workspace.exists()), ([], False))
        self.assertEqual(self.git("branch"), b"* main\n")

    def test_damaged_refs_are_a_finding(self):
        daemon = self.new_daemon({"agents": [member("dev")]})
        self.repository(daemon)
        damaged = f"# pack-refs with: peeled fully-peeled sorted \n{'z' * 40} refs/heads/old\n"
        (self.root / "repo/.git/packed-refs").write_text(damaged)
        self.assertRegex(self.doctor(daemon)["git"], "fail gitRoot .*packed-refs")

    def test_each_fault_is_named_with_what_to_do(self):
        taken = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(taken.close)
        port = taken.getsockname()[1]
        dev = member("dev", share=[".npmrc"], permissionMode="auto")
        daemon = self.new_daemon(
            {
                "agents": [dev, member("qa", runtime="codex", codex="no-such-codex")],
                "goal": "${UNSET_GOAL}",
                "gaol": "",
                "rpc": {"port": port},
                "retention": {"minFreeDiskMb": 2**40},
                "session": {"env": NO_KEYS},
            }
        )
        self.repository(daemon)
        self.git("branch", "bantou")
        (daemon.workspace / "worktree/qa/mine").mkdir(parents=True)
        found = self.doctor(daemon)
        self.assertEqual(self.failed, {"disk", "ports", "git", "codex", "billing", "agents"})
        self.assertRegex(found["config"], r'warn gaol .* "goal".*\nwarn .*not set: UNSET_GOAL')
        self.assertRegex(found["ports"], rf"port {port}: .* -> stop the program .* rpc\.port")
        self.assertIn("the branch bantou in", found["git"])
        self.assertIn("no-such-codex is not on the PATH, so qa cannot run", found["codex"])
        self.assertRegex(found["billing"], r"caps, dev: no key, and no claude login.*/login")
        for words in (
            "dev: claude's permission mode",
            ".npmrc, which does not exist",
            "qa holds files",
        ):
            self.assertIn(words, found["agents"])

    def test_only_a_cli_in_use_can_fail_it(self):
        old = self.script("echo codex-cli 0.9.0")
        config = {"session": {"claude": self.script("echo broken >&2; exit 3", "c"), "codex": old}}
        daemon = self.new_daemon(config)
        found = self.doctor(daemon)
        self.assertEqual(self.failed, {"claude"})
        self.assertIn("failed (broken)", found["claude"])
        self.assertIn("no agent uses it", found["codex"])
        daemon.configure({"agents": [member("qa", runtime="codex")]})
        found = self.doctor(daemon)
        self.assertEqual(self.failed, {"codex"})
        self.assertRegex(found["codex"], r"0\.9\.0 .* is older than 0\.160\.0")
        daemon.configure({"session": {"codex": self.script("echo codex-cli 0.160.0", "x")}})
        self.assertRegex(self.doctor(daemon)["codex"], r"^warn 0\.160\.0 .* bantou is tested")

    def test_it_says_who_pays_and_which_login_is_at_risk(self):
        daemon = self.new_daemon({"session": {"env": {"CLAUDE_CODE_OAUTH_TOKEN": "made-up-3"}}})
        self.assertIn("wins over claude CLAUDE_CODE_OAUTH_TOKEN", self.doctor(daemon)["billing"])
        daemon.configure({"session": {"env": NO_KEYS}})
        self.assertIn("a cap's workers have no login", self.doctor(daemon)["billing"])
        self.log_in_to_claude()
        keyed = member("keyed", env={"ANTHROPIC_API_KEY": "made-up-4"})
        without_token = {"env": {"CLAUDE_CODE_OAUTH_TOKEN": ""}}
        daemon.configure({"agents": [member("dev"), keyed], "session": without_token})
        found = self.doctor(daemon)
        self.assertRegex(found["budget"], r"^ok \$50 per day .* It holds keyed -> ")
        billing = found["billing"]
        self.assertIn(f"caps, dev: billed to claude login in {self.root}/home/.claude", billing)
        self.assertRegex(billing, r"warn caps, dev .* rotating login.*`claude setup-token`")
        self.assertIn("warn ANTHROPIC_API_KEY wins over claude login", billing)
        self.assertEqual(self.failed, set())

    def test_a_port_that_the_workspaces_own_daemon_holds_is_fine(self):
        daemon = self.start()
        port = int(daemon.urls["rpc"].rpartition(":")[2])
        daemon.configure({"rpc": {"port": port}})
        done = daemon.cli("doctor")
        self.assertIn(f"{port} is held by this workspace's daemon", done.stdout)
        self.assertEqual((done.returncode, done.stdout.splitlines()[-1]), (0, "All is well."))
        daemon.configure({"workspace": os.devnull + "/another"})
        done = daemon.cli("doctor")
        self.assertRegex(done.stdout, r"FAIL  disk .* not a directory\n +-> set")
        self.assertRegex(done.stdout, r"FAIL  ports +cannot listen")
        self.assertEqual(done.returncode, 1)

    def test_a_bad_config_is_the_one_finding(self):
        found = self.doctor(self.new_daemon({"rpc": {"port": "x"}}), "--live")
        self.assertEqual(list(found), ["config"])
        self.assertIn("rpc.port must be an integer", found["config"])

    def test_a_database_that_refuses_fails_it_only_if_it_is_the_store(self):
        url = postgres.new_database(self)
        wrong = url.replace(postgres.PASSWORD, "made-up-wrong")
        daemon = self.new_daemon({"store": url, "brain": {"url": wrong}})
        self.assertRegex(self.doctor(daemon)["brain"], "^warn .*password authentication failed")
        self.assertEqual(self.failed, set())
        daemon.configure({"store": wrong, "brain": {"url": url}})
        self.assertIn("lets the daemon in", self.doctor(daemon)["brain"])
        self.assertEqual(self.failed, {"store"})
        self.assertEqual(postgres.query(url, "SELECT * FROM pg_stat_user_tables"), [])
