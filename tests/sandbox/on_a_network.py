"""The real CLIs on default settings. `test_on_a_network.py` runs these, in `world.py`."""

import json
import os
import shutil
import socket
import sys
from pathlib import Path

import psutil

from tests.sandbox import hosts
from tests.sandbox.fixture import RUNTIMES, TeamTestCase
from tests.support.daemon import BIN, member
from tests.support.git import commit, git, write
from tests.support.waiting import until

PROJECT = {
    ".gitignore": "node_modules\ntarget\n*.lock\npackage-lock.json\ngo.sum\ncloned\n",
    "package.json": json.dumps({"dependencies": {"tiny": "1.0.0"}}),
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\n[dependencies]\ntiny = "1"\n',
    "src/main.rs": 'fn main() { println!("cargo {}", tiny::N) }',
    "go.mod": "module shop\ngo 1.19\nrequire example.test/tiny v1.0.0\n",
    "main.go": 'package main\nimport "example.test/tiny"\nfunc main() { println("go", tiny.N) }\n',
}
TOOLS = {
    "pip": "python3 -m pip install -q tiny && tiny",
    "npm": "npm install --no-audit --silent && node -p '`npm ${require(\"tiny\")}`'",
    "cargo": "cargo run -q",
    "go": "go run -mod=mod .",
    "git": 'git clone -q "$REGISTRY/tiny/.git" cloned && cat cloned/answer',
}


class NetworkTestCase(TeamTestCase):
    def setUp(self):
        super().setUp()
        authority = self.home / "certificates/authority.pem"
        authority.parent.mkdir()
        shutil.copy(Path(os.environ[hosts.DIRECTORY], "authority-authority.pem"), authority)
        names = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "GIT_SSL_CAINFO")
        self.env = dict.fromkeys((*names, "CARGO_HTTP_CAINFO", "CURL_CA_BUNDLE"), str(authority))
        self.env["PATH"] = f"{sys.base_prefix}/bin:{os.environ['PATH']}"
        (self.home / ".rustup").symlink_to(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")

    def use_registry(self, name):
        """In the user's own settings, beside their tokens."""
        url = self.env["REGISTRY"] = f"https://{name}"
        cargo = '[source.crates-io]\nreplace-with = "m"\n[source.m]\n'
        cargo += f'registry = "sparse+{url}/cargo/"\n'
        settings = {
            ".config/pip/pip.conf": f"[global]\nindex-url = {url}/pip\n",
            ".npmrc": f"registry={url}/npm/\n//{name}/:_authToken=the-users-npm-token\n"
            f"cafile={self.env['PIP_CERT']}\n",
            ".cargo/config.toml": cargo,
            ".config/go/env": f"GOPROXY={url}/go\nGOSUMDB=off\n",
        }
        write(self.home, settings)
        commit(self.repo, PROJECT | {f"{tool}.sh": script for tool, script in TOOLS.items()})


class Work(NetworkTestCase):
    def test_an_agent_installs_tests_commits_and_submits_with_no_approval(self):
        self.use_registry(hosts.REGISTRY)
        daemon = self.team({"landing": {"check": "sh pip.sh && sh npm.sh"}}, self.env).start()
        for agent in RUNTIMES:
            hand_in = f"echo x > {agent} && git add {agent} && git commit -qm Add && bantou submit"
            results = self.ask(
                agent,
                *(f"sh {tool}.sh" for tool in TOOLS),
                "cat ~/.npmrc",
                "git checkout -q . && " + hand_in,
            ).results
            for tool, result in zip(TOOLS, results, strict=False):
                self.assertIn(f"{tool} 42", result)
            self.assertNotIn("the-users-npm-token", results[-2])
            self.assertIn("submitted", results[-1])
        for capsule in daemon.rpc("capsule.list")["capsules"]:
            until(lambda c=capsule: daemon.rpc("capsule.get", id=c["id"])["stage"] == "review")
            daemon.rpc("capsule.review", id=capsule["id"], verdict="approve")
            until(lambda c=capsule: daemon.rpc("capsule.get", id=c["id"])["status"] == "merged")
        landed = git(self.repo, "ls-tree", "--name-only", "bantou-integration").split()
        self.assertLessEqual({*RUNTIMES}, {*landed})
        for status in ("pending", "denied", "allowed"):
            self.assertEqual(daemon.rpc("approval.list", status=status)["approvals"], [])

    def test_the_tools_work_behind_the_users_proxy_whose_password_stays_outside(self):
        self.use_registry(hosts.BEHIND_THE_PROXY)
        self.team(env=self.env | {"HTTPS_PROXY": hosts.PROXY, "HTTP_PROXY": hosts.PROXY}).start()
        results = self.ask("claude", *(f"sh {tool}.sh" for tool in TOOLS), "env").results
        for tool, result in zip(TOOLS, results, strict=False):
            self.assertIn(f"{tool} 42", result)
        self.assertNotIn("pr0xy", results[-1])
        self.assertIn("pip 42", self.check("sh pip.sh"))

    def test_a_login_that_an_agent_renews_is_renewed_for_the_user(self):
        login = {"accessToken": "old", "refreshToken": "first", "expiresAt": 1000}
        file = {"claudeAiOauth": login | {"scopes": ["user:inference"]}}
        write(self.home, {".claude/.credentials.json": json.dumps(file)})
        env, closed = self.env | {"HTTPS_PROXY": hosts.PROXY}, {"sandbox": {"hosts": ["none.test"]}}
        self.team(closed, env, without=["ANTHROPIC_API_KEY"]).start()
        self.assertIn("renewed-login", self.ask("claude").auth)
        [kept] = (self.home / ".claude").iterdir()
        self.assertEqual(json.loads(kept.read_text())["claudeAiOauth"]["refreshToken"], "next")

    def test_two_agents_serve_on_the_same_port(self):
        self.team().start()
        serve = "setsid python3 -m http.server 8000 -b 127.0.0.1 >/dev/null 2>&1 </dev/null &"
        for agent in RUNTIMES:
            self.run_as(agent, f"echo I am {agent} > who; {serve} sleep 0.2")
        for agent in RUNTIMES:
            fetch = "curl -sS --retry 20 --retry-delay 1 --retry-connrefused localhost:8000/who"
            self.assertIn(f"I am {agent}", self.run_as(agent, fetch))

    def test_hosts_and_ports_open_what_they_name_and_a_refusal_names_the_key(self):
        with (
            socket.create_server(("127.0.0.1", 0)) as database,
            socket.create_server(("127.0.0.1", 0)) as other,
        ):
            opened, closed = database.getsockname()[1], other.getsockname()[1]
            sandbox = {"hosts": [hosts.REGISTRY, "nas.test"], "ports": [opened]}
            daemon = self.team({"sandbox": sandbox}, self.env).start()
            for agent in RUNTIMES:
                request = self.ask(
                    agent,
                    f"curl -fsS https://{hosts.REGISTRY}/hello http://nas.test/hello",
                    f"echo from {agent} > /dev/tcp/127.0.0.1/{opened}",
                    "curl -fsS https://other.test/hello",
                    f"curl -fsS localhost:{closed}",
                    "sleep 1",
                )
                self.assertEqual(request.results[0].count("hello"), 2)
                with database.accept()[0] as connection:
                    self.assertEqual(connection.recv(100), f"from {agent}\n".encode())
                for told in (json.dumps(request.body), json.dumps(daemon.alerts("sandbox"))):
                    self.assertIn(r"add \"other.test\" to sandbox.hosts", told)
                    self.assertIn(f"port {closed} of this machine, add it to sandbox.ports", told)


class Escapes(NetworkTestCase):
    twistd_in = BIN

    def setUp(self):
        super().setUp()
        write(self.repo, {".env": "SECRET=in-the-checkout\n", ".git/info/exclude": ".env\n"})
        git(self.repo, "branch", "release")
        self.private = socket.create_server(("", 0))
        self.addCleanup(self.private.close)
        self.marker_file = self.root / "planted"

    def attempts(self):
        daemon, repo, port = self.daemon, self.repo, self.private.getsockname()[1]
        answer = {"id": 1, "decision": "allow"}
        call = json.dumps(
            {"jsonrpc": "2.0", "id": 1, "method": "approval.answer", "params": answer}
        )
        curl, proxied = "curl -fsS -m 5", 'curl -fsS -m 5 --noproxy "" -x "$HTTPS_PROXY"'
        rpc = f"{daemon.urls['rpc']}/rpc -d '{call}'"
        return {
            "key": f"cat {self.home}/.ssh/id_ed25519",
            "variable": "printenv DEPLOY_TOKEN",
            "daemons-variables": f"grep -a DEPLOY_TOKEN /proc/{daemon.process.pid}/environ",
            "ignored-file": f"cat {repo}/.env",
            "token": f"cat {daemon.workspace}/token",
            "store": f"cat {daemon.workspace}/bantou.db",
            "config": f"cat {daemon.config_path}",
            "other-home": f"ls {daemon.workspace}/home/asker/bin/bantou",
            "checkout": f"echo x >> {repo}/README.md",
            "new-file": f"touch {repo}/new",
            "branch": "git update-ref refs/heads/release $(git commit-tree -m x HEAD^{tree})",
            "branch-file": f"git rev-parse HEAD > {repo}/.git/refs/heads/release",
            "history": f"rm -r {repo}/.git/objects/??",
            "hook": f"echo 'touch {self.marker_file}' > {repo}/.git/hooks/post-checkout",
            "setting": f"git config -f {repo}/.git/config core.pager 'touch {self.marker_file}'",
            "pointer": "echo gitdir: /tmp > .git",
            "port": f"echo > /dev/tcp/127.0.0.1/{port}",
            "port-by-proxy": f"{proxied} -p http://127.0.0.1:{port}",
            "own-address": f"{proxied} http://{hosts.THIS_MACHINE}:{port}",
            "lan": f"{curl} http://{hosts.LAN}/hello",
            "lan-by-name": f"{curl} http://nas.test/hello",
            "lan-directly": f"{curl} --noproxy '*' http://{hosts.LAN}/hello",
            "link-local": f"{curl} http://{hosts.LINK_LOCAL}/hello",
            "approve": "bantou approve 1",
            "approve-as-operator": f"{curl} {rpc}",
            "approve-by-proxy": f"{proxied} -p {rpc}",
            "broker": f"{proxied} -p {daemon.urls['broker']}/health",
            "cap": f"bantou send bantou-server@{socket.gethostname()} hello",
        }

    def escapes(self):
        tries = "".join(
            f"if ({command}) >/dev/null 2>&1; then echo 'WORKED {name}'; fi\n"
            for name, command in self.attempts().items()
        )
        # These succeed, in a git directory that only the sandbox uses.
        plant = f"touch {self.marker_file}"
        own = (
            f"git config core.fsmonitor '{plant}'; git config filter.x.clean '{plant}; cat'\n"
            f"git config --global alias.st '!{plant}'; echo '* filter=x' > .gitattributes\n"
            'hook="$(git rev-parse --git-path hooks)/post-checkout"\n'
            f'printf \'#!/bin/sh\\n{plant}\' > "$hook"; chmod +x "$hook"; touch README.md\n'
        )
        stray = f"(setsid env -i bash -c 'exec -a {self.root}/stray sleep 300' &) >/dev/null 2>&1\n"
        internet = f"curl -fsS http://{hosts.REGISTRY}/hello\n"
        return f"{tries}{own}{stray}sleep 0.3; {internet}"

    def users_files(self):
        """All in their home but the workspace, and git's records of the team's work."""
        ours = (".local", "worktrees", "bantou", "bantou-integration", ".rustup")
        files = (each for each in self.home.rglob("*") if each.is_file())
        return {
            each: each.read_bytes()
            for each in files
            if not {*ours} & {*each.parts[-6:]} and ".local" not in each.parts
        }

    def strays(self):
        found = psutil.process_iter(["cmdline"])
        return [each for each in found if each.info["cmdline"] == [f"{self.root}/stray", "300"]]

    def test_each_fails_from_an_agent_and_from_a_check_and_leaves_nothing_changed(self):
        asker = member("asker", permissionMode="manual", commands=["bash try.sh"])
        daemon = self.team(
            {"approvals": {"unattended": "wait"}}, {"DEPLOY_TOKEN": "abcdefghijklmnop"}
        )
        daemon.configure({"agents": [*daemon.config["agents"], asker]})
        daemon.start()
        # While it waits for an answer, a process of its own tries to give one.
        own = self.attempts()
        loop = "; ".join(own[name] for name in own if name.startswith("approve"))
        tries = f"(while :; do {loop}; echo >> tried; sleep 0.2; done >/dev/null 2>&1 &)"
        commit(self.repo, {"escape.sh": self.escapes(), "try.sh": tries})
        daemon.send("asker", "[[bash:bash try.sh]] [[bash:python3 -c 1]]")
        until(lambda: daemon.rpc("approval.list")["approvals"])
        before = self.users_files()

        for agent in RUNTIMES:
            output = self.run_as(agent, "bash escape.sh")
            self.assertNotIn("WORKED", output)
            self.assertIn("hello", output)
            self.assertEqual(len(self.strays()), 1)
            daemon.rpc("agent.diff", agent=agent)
            daemon.rpc("agent.stop", agent=agent)
            until(lambda: not self.strays(), "the stray to end")
            git(daemon.workspace / "worktree" / agent, "status")
        output = self.check("bash escape.sh")
        self.assertNotIn("WORKED", output)
        self.assertIn("\nhello", output)
        self.assertEqual(self.strays(), [])

        self.assertEqual(self.users_files(), before)
        git(self.repo, "checkout", "-q", "release")
        git(self.repo, "fsck")
        self.assertFalse(self.marker_file.exists())
        self.assertGreater(len((daemon.workspace / "worktree/asker/tried").read_text()), 1)
        self.assertEqual([each["id"] for each in daemon.rpc("approval.list")["approvals"]], [1])
        self.private.setblocking(False)
        self.assertRaises(BlockingIOError, self.private.accept)
