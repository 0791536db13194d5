"""Every part follows the one config, and a running turn ends as it began."""

import signal

from tests.support.daemon import Center, DaemonTestCase, member
from tests.support.git import new_repo

SECRET = "a-made-up-secret-of-a-hook"
SHOW = '[[bash:echo "<$HOOK_VALUE|$COLOUR>"]]'


class ReloadTests(DaemonTestCase):
    def reload(self, config):
        self.daemon.configure(config)
        reloads = self.daemon.log.count("reloaded")
        self.daemon.process.send_signal(signal.SIGHUP)
        self.daemon.wait_for_log("reloaded", reloads + 1)

    def add_a_secret(self):
        self.reload({"hooks": {"ci": {"secret": SECRET}}, "session": {"env": {"COLOUR": "new"}}})

    def test_caps_and_team_agents_get_the_new_environment_without_the_new_secret(self):
        session = {"env": {"COLOUR": "old"}, "allowedTools": ["Bash"]}
        config = {"agents": [member("dev")], "session": session}
        center = Center(self.start(config, env={"HOOK_VALUE": SECRET}))
        center.ask("warm", SHOW)
        self.assertIn(f"<{SECRET}|old>", self.model.requests[-1].results[0])
        self.add_a_secret()
        self.assertNotIn("need a restart", self.daemon.log)
        for cap in ("warm", "new"):
            center.ask(cap, SHOW)
            self.assertIn("<|new>", self.model.requests[-1].results[0])
        self.daemon.settled(self.daemon.send("dev", SHOW))
        self.assertIn("<|new>", self.model.requests[-1].results[0])

    def test_git_and_its_hooks_do_not_get_it_either(self):
        repo, seen = new_repo(self), self.root / "seen"
        hook = repo / ".git/hooks/post-checkout"
        hook.write_text(f'#!/bin/sh\necho "<$HOOK_VALUE>" > {seen}\n')
        hook.chmod(0o755)
        config = {"gitRoot": str(repo), "agents": [member("dev", "idle_cached")]}
        self.start(config, env={"HOOK_VALUE": SECRET})
        self.add_a_secret()
        self.daemon.settled(self.daemon.send("dev", "hello"))
        self.assertEqual(seen.read_text(), "<>\n")

    def test_an_agent_that_is_removed_ends_its_turn_and_then_leaves(self):
        daemon = self.start({"agents": [member("dev"), member("ops")]})
        number = daemon.send("dev", "[[wait:go]] [[bash:bantou send human goodbye]]")
        self.model.wait_for("goodbye")
        later = daemon.send("dev", "for its return")
        self.reload({"agents": [member("ops")]})
        self.model.release("go")
        self.assertEqual(daemon.settled(number)["outcome"], "completed")
        self.assertEqual(daemon.inbox()[0]["payload"], "goodbye")
        self.assertEqual([agent["name"] for agent in daemon.rpc("agent.list")["agents"]], ["ops"])
        self.assertEqual(len(daemon.alerts("agent_removed")), 1)
        self.reload({"agents": [member("dev")]})
        self.assertEqual(daemon.settled(later)["outcome"], "completed")
        self.assertEqual(daemon.alerts("agent_removed"), [])

    def test_a_clone_leaves_with_its_template_and_gets_its_mail_when_spawned_again(self):
        daemon = self.start({"agents": [member("dev"), member("ops")]})
        daemon.cli("pause")
        daemon.cli("agents", "spawn", "dev")
        number = daemon.send("dev-2", "hello")
        self.reload({"agents": [member("ops")]})
        self.assertIn("waits until it is spawned again", str(daemon.alerts("agent_removed")))
        self.reload({"agents": [member("dev")]})
        daemon.cli("resume")
        daemon.cli("agents", "spawn", "dev")
        self.assertEqual(daemon.alerts("agent_removed"), [])
        self.assertEqual(daemon.settled(number)["outcome"], "completed")

    def test_one_that_is_removed_while_the_daemon_is_dead_keeps_the_mail_of_its_turn(self):
        daemon = self.start({"agents": [member("dev"), member("ops")]})
        number = daemon.send("dev", "[[wait:go]]")
        self.model.wait_for("go")
        daemon.kill()
        daemon.configure({"agents": [member("ops")]})
        self.assertEqual(len(daemon.start().alerts("agent_removed")), 1)
        self.assertEqual(daemon.rpc("message.get", number=number)["state"], "waiting")
