"""The login operations, through a running daemon."""

from tests.support.daemon import DaemonTestCase, RpcError


class AuthTests(DaemonTestCase):
    def test_the_operator_checks_and_starts_logins(self):
        # The scripted `gh` keeps this machine's own, and its login, out of the test.
        self.script("exit 1", "gh")
        env = {"PATH": str(self.root), "HTTPS_PROXY": self.model.url}
        daemon = self.start({"session": {"env": env}})
        self.assertEqual(
            daemon.rpc("auth.providers")["providers"],
            [
                {"name": "claude", "status": "authenticated"},
                {"name": "codex", "status": "authenticated"},
                {"name": "github", "status": "unauthenticated"},
            ],
        )
        login = daemon.rpc("auth.start", provider="claude")
        self.assertEqual(login["status"], "pending")
        self.assertTrue(login["loginUrl"].startswith("https://"))
        self.assertEqual(daemon.rpc("auth.status", provider="claude"), login)
        with self.assertRaisesRegex(RpcError, "provider"):
            daemon.rpc("auth.start", provider="nobody")
