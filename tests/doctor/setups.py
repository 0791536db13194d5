import json

from tests.support.daemon import DaemonTestCase


class DoctorTestCase(DaemonTestCase):
    def doctor(self, daemon, *arguments):
        """Returns `status text -> advice` lines by check."""
        done = daemon.cli("doctor", "--json", *arguments)
        self.assertFalse(done.stderr, done.stderr)
        self.assertNotIn("made-up", done.stdout)
        report, lines = json.loads(done.stdout), {}
        failures = [each for each in report["findings"] if each["status"] == "fail"]
        self.assertEqual((done.returncode, report["ok"]), (1, False) if failures else (0, True))
        self.assertTrue(all(each["advice"] for each in failures))
        for each in report["findings"]:
            line = f"{each['status']} {each['text']} -> {each.get('advice', '')}"
            lines[each["check"]] = f"{lines.get(each['check'], '')}{line}\n"
        self.failed = {each["check"] for each in failures}
        return lines

    def log_in_to_claude(self):
        login = {"accessToken": "made-up", "expiresAt": 2**42, "scopes": ["user:inference"]}
        (self.root / "home/.claude").mkdir(parents=True, exist_ok=True)
        path = self.root / "home/.claude/.credentials.json"
        path.write_text(json.dumps({"claudeAiOauth": login}))
