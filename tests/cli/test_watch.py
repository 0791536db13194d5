import json
import signal
import subprocess

from tests.support.daemon import BIN, DaemonTestCase, member
from tests.support.waiting import PATIENCE, until


class WatchTests(DaemonTestCase):
    def history(self, *filters):
        done = self.daemon.cli("watch", "--history", "--json", *filters)
        self.assertEqual(done.returncode, 0, done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def kinds(self, *filters):
        return [change["kind"] for change in self.history(*filters)]

    def test_it_filters_as_wanman_does_and_follows_across_a_restart(self):
        daemon = self.start({"agents": [member("dev")]})
        daemon.settled(daemon.send("dev", "hello"))
        task = daemon.rpc("task.create", title="a", agent="ann")["id"]
        daemon.rpc("task.update", id=task, status="blocked", agent="ann")
        daemon.rpc("context.set", key="\x1b[2Jkey", value="1", agent="bob")

        self.assertEqual(self.kinds("--agent", "ann"), ["task.created", "task.updated"])
        self.assertEqual(self.kinds("--type", "task", "--tail", "1"), ["task.updated"])
        wanmans = self.kinds("--type", "agent.spawned,task.transition")
        self.assertEqual(wanmans, ["turn.started", "task.updated"])
        self.assertEqual(self.kinds("--classification", "idle"), ["turn.finished"])
        [blocked] = self.history("--classification", "blocked")
        self.assertEqual(self.kinds("--after", str(blocked["seq"])), ["context.set"])
        self.assertIn("0 or more", daemon.cli("watch", "--tail=-1").stderr)

        output = self.root / "output"
        command = [BIN / "bantou", "watch", "--agent", "bob", "--config", daemon.config_path]
        with output.open("w") as file:
            watch = subprocess.Popen(command, env=daemon.env, stdout=file, stderr=file)
        self.addCleanup(watch.wait)
        self.addCleanup(watch.kill)
        until(output.read_text)
        daemon.rpc("context.set", key="before", value="1", agent="bob")
        until(lambda: "key=before" in output.read_text())
        daemon.kill()
        until(lambda: "gone away" in output.read_text())
        daemon.start().rpc("context.set", key="after", value="1", agent="bob")
        until(lambda: "key=after" in output.read_text())
        watch.send_signal(signal.SIGINT)
        self.assertEqual(watch.wait(PATIENCE), 130)
        self.assertEqual(len(output.read_text().splitlines()), 4, output.read_text())
        self.assertIn(r"key=\x1b[2Jkey", output.read_text())


class OpenTests(DaemonTestCase):
    def test_it_opens_the_address_that_the_daemon_printed_or_shows_a_link_for_a_phone(self):
        daemon = self.start()
        url, token = f"{daemon.urls['rpc']}/", (daemon.workspace / "token").read_text().strip()
        self.assertIn(f"dashboard: {url}", daemon.log)
        browser = self.script(f'echo "$@" > {self.root}/opened')
        self.assertEqual(
            daemon.cli("open", env=daemon.env | {"BROWSER": browser}).stdout, f"{url}\n"
        )
        self.assertEqual((self.root / "opened").read_text(), f"{url}\n")

        unreachable = daemon.cli("open", "--qr")
        self.assertEqual(unreachable.returncode, 1)
        self.assertIn('"rpc": {"bind": "0.0.0.0"}', unreachable.stderr)
        shown = daemon.cli("open", "--qr", "--at", "https://desk.example").stdout
        self.assertRegex(shown, r"(?s)█▀▀▀▀▀█.*https://desk.example/login#code=[\w-]{22}\n")
        self.assertNotIn(token, shown)
