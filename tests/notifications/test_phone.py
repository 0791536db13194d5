"""Answers and the daily report, through a real ntfy."""

import time

from tests.support.daemon import DaemonTestCase, member
from tests.support.ntfy import LOGIN, Ntfy
from tests.support.waiting import until

HOUR = 3600


class Phone(DaemonTestCase):
    def start(self, **notify):
        self.ntfy = Ntfy(self)
        notify |= {"url": f"http://{LOGIN}@{self.ntfy.address}/team", "format": "ntfy"}
        config = {"agents": [member("dev")], "notify": notify, "sandbox": {"mode": "off"}}
        return super().start(config, movable_clock=True, env={"TZ": "UTC"})

    def request(self, command):
        """Returns the message's number, the post, and its buttons by label."""
        before = len(self.ntfy.messages("team"))
        number = self.daemon.send("dev", f"[[bash:{command}]]")
        post = until(lambda: [m for m in self.ntfy.messages("team")[before:] if "actions" in m])[0]
        return number, post, {action["label"]: action for action in post["actions"]}

    def statuses(self, status):
        return [each["id"] for each in self.daemon.rpc("approval.list", status=status)["approvals"]]

    def test_each_button_answers_its_own_request_once(self):
        daemon = self.start(answers=True)
        first, post, old = self.request(f"touch {self.root}/first; id")
        self.assertIn(
            f"dev asks to use Bash\ncommand: touch {self.root}/first; id", post["message"]
        )
        self.assertNotIn(LOGIN.partition(":")[2], str(post) + daemon.log)
        self.ntfy.press(old["Allow"])
        daemon.settled(first)
        self.assertTrue((self.root / "first").exists())

        second, _, new = self.request(f"touch {self.root}/second; id")
        allow = old["Allow"]
        forged = (allow["body"].replace(" 1 ", " 2 "), new["Deny"]["body"].replace("deny", "allow"))
        for body in (allow["body"], old["Deny"]["body"], *forged, "allow 2", "\u0663"):
            self.ntfy.press(allow | {"body": body})
        self.ntfy.press(new["Deny"])
        self.ntfy.press(new["Allow"])
        daemon.settled(second)
        self.assertEqual((self.statuses("allowed"), self.statuses("denied")), ([1], [2]))
        self.assertFalse((self.root / "second").exists())

        _, post, buttons = self.request(f"id; echo {'x' * 3000} > {self.root}/third")
        self.assertEqual(list(buttons), ["Deny"])
        self.assertIn("Too long to allow from here", post["message"])

    def test_a_press_counts_although_the_daemon_and_the_server_were_down(self):
        daemon = self.start(answers="own-answers")
        number, _, buttons = self.request(f"touch {self.root}/made; id")
        daemon.kill()
        self.ntfy.press(buttons["Allow"])
        self.ntfy.stop()
        daemon.start()
        daemon.wait_for_log("cannot post to notify.url")
        self.ntfy.start()
        daemon.advance(61)
        daemon.settled(number)
        self.assertTrue((self.root / "made").exists())

    def test_the_report_comes_each_day_and_once_for_days_that_were_missed(self):
        def reports():
            posts = (each["message"] for each in self.ntfy.messages("team"))
            return [text for text in posts if text.startswith("[report]")]

        daemon = self.start(reportAt=time.strftime("%H:%M", time.gmtime(time.time() + 2 * HOUR)))
        task = daemon.rpc("task.create", title="Paint")["id"]
        daemon.rpc("task.update", id=task, status="failed", result="No brush")
        daemon.advance(HOUR)
        self.assertEqual(reports(), [])
        daemon.advance(HOUR + 60)
        self.assertRegex(until(reports)[0], r"1 failed(.|\n)*Paint: No brush")
        daemon.stop()
        daemon.advance(72 * HOUR)
        daemon.start()
        until(lambda: len(reports()) > 1)
        daemon.cli("ask", "dev", "[[say:Afterwards]]")
        until(lambda: "Afterwards" in self.ntfy.messages("team")[-1]["message"])
        self.assertEqual([text.count("Paint") for text in reports()], [1, 0])
