"""Triggers in a real daemon, with the real CLI."""

import json
from urllib.request import Request, urlopen

from tests.support.daemon import DaemonTestCase, member
from tests.support.waiting import until
from tests.triggers import github


class Turns(DaemonTestCase):
    def test_a_burst_survives_a_kill_and_is_one_turn(self):
        hook = {"secret": github.SECRET, "preset": "github", "mergeMs": 600_000}
        config = {"agents": [member("dev", events=["github.issues.opened"])], "hooks": {"gh": hook}}
        daemon = self.start(config, movable_clock=True)
        for body in map(github.issue, range(30)):
            headers = github.headers(body) | {"X-Forwarded-For": "203.0.113.7"}
            with urlopen(Request(f"{daemon.urls['rpc']}/hooks/gh", body, headers)) as reply:
                self.assertEqual(json.load(reply), {"status": "accepted"})
        daemon.kill()
        daemon.advance(600)
        self.model.script = lambda request: '[[tool:mcp__bantou__hook_get {"id": 1}]]'
        daemon.start()
        self.assertEqual(daemon.outcomes("dev", finished=1), ["completed"])
        self.assertEqual(daemon.why("dev")["waitsFor"], "mail")
        last = self.model.requests[-1]
        self.assertIn('"github.issues.opened":30', last.prompt)
        self.assertIn("Bug 0", last.results[0])

    def test_cron_and_events_wait_for_the_running_turn(self):
        agent = member("dev", crons=["* * * * *"], events=["ci"])
        daemon = self.start({"agents": [agent]}, movable_clock=True)
        daemon.send("dev", "[[wait:go]]")
        until(lambda: any("[[wait:go]]" in request.prompt for request in self.model.requests))
        daemon.rpc("event.push", type="ci")
        for _ in range(3):
            daemon.advance(60)

        def waiting():
            return sorted(m["type"] for m in daemon.rpc("message.list", agent="dev")["messages"])

        until(lambda: waiting() == ["cron", "event"])
        self.model.release("go")
        self.assertEqual(daemon.outcomes("dev", finished=2)[:2], ["completed", "completed"])
