"""No child of any kind outlives its purpose, and a killed one leaves nothing in the way."""

import os
import signal
import subprocess

import psutil

from tests.support.daemon import Center, DaemonTestCase, member
from tests.support.git import ISOLATED, git, new_repo
from tests.support.programs import needs
from tests.support.waiting import PID_SPACE, is_alive, pid_in, until

COMMIT = "[[bash:git commit -am change]]"
LOCKS = ("index.lock", "HEAD.lock", "refs/heads/main.lock", "refs/remotes/origin/main.lock")


class Unconfined:
    def start(self, config=None):
        return super().start({"sandbox": {"mode": "off"}, **(config or {})})


class StrayTests(DaemonTestCase):
    def check(self, command):
        """Runs it as a task's check."""
        task = self.daemon.rpc("task.create", title="Check it", check=command)
        self.daemon.rpc("task.update", id=task["id"], status="done")
        return until(lambda: pid_in(self.root / "pid"))

    def long_check(self):
        self.start()
        return self.check(
            f"timeout 777 sh -c 'echo $$ {PID_SPACE} > {self.root}/pid; exec sleep 777'; true"
        )

    def test_what_a_check_detaches_ends_with_it(self):
        self.start()
        pid = self.root / "pid"
        # The check waits until the stray has left its group, or the two would end as one.
        detach = f"setsid sh -c 'echo $$ {PID_SPACE} > {pid}; exec sleep 777' &"
        stray = self.check(f"{detach} until [ -e {self.root}/seen ]; do sleep 0.05; done")
        (self.root / "seen").touch()
        until(lambda: not is_alive(stray), "the stray to end")

    def test_a_check_ends_with_a_killed_daemon(self):
        check = self.long_check()
        self.daemon.kill()
        until(lambda: not is_alive(check), "the check to end")

    def test_the_next_daemon_ends_it_if_the_watchdog_was_killed_too(self):
        check = self.long_check()
        daemon = psutil.Process(self.daemon.process.pid)
        [watchdog] = [child for child in daemon.children() if "-P" in child.cmdline()]
        daemon.suspend()
        watchdog.kill()
        self.daemon.kill()
        self.assertTrue(is_alive(check))
        self.daemon.start()
        self.assertFalse(is_alive(check))


class UnconfinedStrayTests(Unconfined, StrayTests):
    pass


class StopTests:
    def test_a_stop_ends_what_an_idle_agent_has_left_running(self):
        freely = {"allowedTools": ["Bash"], "codexSandbox": "danger-full-access"}
        daemon = self.start(
            {"agents": [member("dev", "idle_cached", runtime=self.runtime, **freely)]}
        )
        script = f"echo $$ {PID_SPACE} > {self.root}/pid; exec sleep 777"
        serve = f"setsid sh -c '{script}' >/dev/null 2>&1 &"
        first = daemon.settled(daemon.send("dev", f"[[bash:{serve} sleep 0.5]]"))
        server = until(lambda: pid_in(self.root / "pid"))
        self.assertTrue(is_alive(server))

        self.assertEqual(daemon.cli("stop", "dev").stdout, "Stopped dev.\n")
        until(lambda: not is_alive(server), "the server to end")
        until(lambda: "not running" in daemon.cli("stop", "dev").stdout)
        self.assertEqual(daemon.settled(daemon.send("dev", "go"))["sessionId"], first["sessionId"])


class ClaudeStopTests(StopTests, DaemonTestCase):
    runtime = "claude"


class CodexStopTests(StopTests, DaemonTestCase):
    runtime = "codex"


class UnconfinedStopTests(Unconfined, ClaudeStopTests):
    pass


@needs("bwrap")
class LockTests(DaemonTestCase):
    lock_file = "sandboxed/index.lock"

    def setUp(self):
        super().setUp()
        self.repo = new_repo(self)
        self.lock = self.repo / ".git/worktrees/dev" / self.lock_file
        self.worktree = self.root / "workspace/worktree/dev"
        agents = [member("dev", "idle_cached")]
        self.start({"gitRoot": str(self.repo), "agents": agents})

    def commit_slowly(self):
        """Returns git's process, which waits in its hook."""
        hook = self.repo / ".git/hooks/pre-commit"
        pid = self.root / "pid"
        hook.write_text(
            f"#!/bin/sh\n[ -e {pid} ] && exit 0; echo $PPID {PID_SPACE} > {pid}; sleep 777\n"
        )
        hook.chmod(0o755)
        self.daemon.settled(self.daemon.send("dev", "hello"))
        (self.worktree / "README.md").write_text("Changed.\n")
        self.number = self.daemon.send("dev", COMMIT)
        committing = psutil.Process(until(lambda: pid_in(pid)))
        self.assertTrue(self.lock.exists())
        return committing

    def claude_above(self, process):
        return next(each for each in process.parents() if each.name() == "claude")

    def assert_commits(self):
        self.assertEqual(self.daemon.settled(self.number)["outcome"], "completed")
        self.assertEqual(git(self.repo, "show", "bantou/dev:README.md"), "Changed.")

    def test_the_lock_of_a_killed_git_is_cleared(self):
        committing = self.commit_slowly()
        claude = self.claude_above(committing)
        claude.suspend()
        committing.kill()
        claude.kill()
        self.assert_commits()
        self.assertIn("which a killed git had left", self.daemon.log)


class UnconfinedLockTests(Unconfined, LockTests):
    lock_file, skip = "index.lock", None

    def test_git_is_given_the_chance_to_remove_its_lock_when_claude_is_killed(self):
        self.claude_above(self.commit_slowly()).kill()
        self.assert_commits()
        self.assertNotIn("which a killed git had left", self.daemon.log)

    def test_the_lock_of_a_git_that_still_runs_is_left_alone(self):
        committing = self.commit_slowly()
        self.daemon.rpc("agent.stop", agent="dev")
        until(lambda: not is_alive(committing.pid))
        editor = f"echo $$ > {self.root}/editor; sleep 777 #"
        users = subprocess.Popen(
            ["git", "-c", "user.name=u", "-c", "user.email=u@example.invalid", "commit", "-a"],
            cwd=self.worktree,
            env=ISOLATED | {"GIT_EDITOR": editor},
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.addCleanup(users.wait)
        self.addCleanup(os.killpg, users.pid, signal.SIGTERM)
        self.daemon.settled(self.number, "dead")
        until(lambda: pid_in(self.root / "editor"))
        self.daemon.settled(self.daemon.send("dev", "hello"))
        self.assertTrue(self.lock.exists())

    def test_a_branch_lock_is_left_to_a_git_in_the_users_checkout(self):
        self.daemon.settled(self.daemon.send("dev", "hello"))
        tip, pipe = git(self.repo, "rev-parse", "HEAD"), subprocess.PIPE
        command = ["git", "update-ref", "--stdin"]
        with subprocess.Popen(
            command, cwd=self.repo, env=ISOLATED, stdin=pipe, stdout=pipe
        ) as users:
            users.stdin.write(f"start\nupdate refs/heads/bantou/dev {tip}\nprepare\n".encode())
            users.stdin.flush()
            lock = self.repo / ".git/refs/heads/bantou/dev.lock"
            until(lock.exists)
            self.lock.touch()
            self.daemon.settled(self.daemon.send("dev", "again"))
            self.assertEqual((lock.exists(), self.lock.exists()), (True, False))
            users.kill()
        self.daemon.settled(self.daemon.send("dev", "once more"))
        self.assertFalse(lock.exists())

    def test_a_submodules_lock_is_cleared(self):
        self.daemon.settled(self.daemon.send("dev", "hello"))
        add = ("submodule", "add", "--quiet", str(new_repo(self)), "vendor/lib")
        git(self.worktree, "-c", "protocol.file.allow=always", *add)
        lock = self.lock.parent / "modules/vendor/lib/index.lock"
        lock.touch()
        self.daemon.settled(self.daemon.send("dev", "again"))
        self.assertFalse(lock.exists())

    def test_a_caps_locks_are_cleared_and_the_users_are_not(self):
        center = Center(self.daemon)
        center.ask("a", "one", repo=str(self.repo))
        left = [self.daemon.workspace / "caps/a/.git" / name for name in LOCKS]
        for lock in (*left, self.repo / ".git/index.lock"):
            lock.touch()
        center.ask("a", "two")
        self.assertEqual([lock for lock in left if lock.exists()], [])
        self.assertTrue((self.repo / ".git/index.lock").exists())
