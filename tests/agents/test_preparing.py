"""Slow work before a prompt shows, can be stopped, and takes no slot."""

from tests.support.daemon import Center, DaemonTestCase, member
from tests.support.git import new_repo
from tests.support.waiting import PID_SPACE, is_alive, pid_in, until


class PreparingTests(DaemonTestCase):
    def setUp(self):
        super().setUp()
        self.pid, self.go = self.root / "pid", self.root / "go"
        self.slow = f"echo $$ {PID_SPACE} > {self.pid}; until [ -e {self.go} ]; do sleep 0.05; done"

    def set_up_slowly(self):
        """Returns the message that waits, and the pid of the setup."""
        config = {"gitRoot": str(new_repo(self)), "worktree": {"setup": self.slow}}
        agents = [member("dev", "idle_cached")]
        self.start({**config, "agents": agents, "session": {"maxConcurrent": 1}})
        return self.daemon.send("dev", "hello"), until(lambda: pid_in(self.pid))

    def test_it_shows_and_leaves_the_slot_to_others(self):
        number, _ = self.set_up_slowly()
        why = self.daemon.why("dev")
        self.assertEqual((why["state"], why["waitsFor"]), ("preparing", "preparation"))
        self.assertEqual(why["why"], "dev is preparing: its worktree is being set up.")
        self.assertTrue(Center(self.daemon).ask("a", "go")["ok"])
        self.go.touch()
        self.assertEqual(self.daemon.settled(number)["outcome"], "completed")
        self.assertEqual(self.daemon.why("dev")["state"], "idle")

    def test_a_pause_shows_while_the_setup_goes_on(self):
        self.set_up_slowly()
        self.daemon.rpc("agent.pause", agent="dev")
        why = self.daemon.why("dev")
        self.assertEqual((why["state"], why["waitsFor"]), ("paused", "paused"))
        self.assertIn("meanwhile its worktree is being set up", why["why"])

    def test_a_stop_ends_it_until_there_is_work_again(self):
        number, setup = self.set_up_slowly()
        self.assertEqual(self.daemon.cli("stop", "dev").stdout, "Stopped dev.\n")
        self.daemon.settled(number, "dead")
        until(lambda: self.daemon.why("dev")["state"] == "idle")
        Center(self.daemon).ask("a", "meanwhile")
        self.assertEqual((is_alive(setup), pid_in(self.pid)), (False, None))
        self.go.touch()
        self.daemon.rpc("message.retry", number=number)
        self.assertEqual(self.daemon.settled(number)["outcome"], "completed")

    def test_a_shutdown_ends_it_in_order(self):
        number, setup = self.set_up_slowly()
        self.assertEqual(self.daemon.stop(), 0)
        self.assertIn("daemon.stopped", self.daemon.log)
        self.assertFalse(is_alive(setup))
        self.go.touch()
        self.assertEqual(self.daemon.start().settled(number)["outcome"], "completed")

    def test_a_killed_daemon_leaves_nobody_preparing(self):
        _, setup = self.set_up_slowly()
        self.daemon.kill()
        until(lambda: not is_alive(setup))
        self.daemon.configure({"headless": True})
        self.assertEqual(self.daemon.start().why("dev")["state"], "idle")

    def test_a_clone_that_is_killed_says_so(self):
        center = Center(self.start(env={"GIT_SSH_COMMAND": "kill -9 $PPID; sleep 777 #"}))
        self.assertIn("killed by signal 9", center.ask("a", "go", repo="localhost:repo")["message"])

    def test_a_caps_clone_is_preparing_too(self):
        ssh = {"GIT_SSH_COMMAND": f"{self.slow} #", "GIT_SSH_VARIANT": "simple"}
        center = Center(self.start({"session": {"maxConcurrent": 1}}, env=ssh))
        center.kick("a", "go", repo="localhost:repo")
        clone = until(lambda: pid_in(self.pid))
        self.assertEqual(self.daemon.why("a")["state"], "preparing")
        self.assertTrue(center.ask("b", "has the slot")["ok"])
        self.daemon.rpc("cap.stop", cap="a")
        self.assertEqual(center.reply()["reason"], "stopped")
        self.assertEqual((is_alive(clone), self.daemon.why("a")["state"]), (False, "idle"))
