from tests.config.files import ConfigTestCase, team

ON = {"mesh": "on", "token": "secret"}


class MeshTests(ConfigTestCase):
    def test_it_faces_the_lan_unless_told_otherwise(self):
        self.assertEqual(self.load(team(broker=ON)).config.broker.bind, "0.0.0.0")
        self.assertEqual(self.load(team(broker={**ON, "bind": "::1"})).config.broker.bind, "::1")

    def test_peers_are_hosts_or_urls(self):
        peers = ["desk", "desk:7901", "https://[::1]:8000/"]
        broker = self.load(team(broker={**ON, "peers": peers})).config.broker
        self.assertEqual(broker.peer_urls, ["http://desk:7901", "https://[::1]:8000"])

    def test_certificates_may_be_under_the_home(self):
        files = {"cert": "~/a.pem", "key": "~/a.key"}
        config = self.load(team(rpc={"tls": files}, broker={"ca": "~/ca.pem"})).config
        self.assertEqual(config.rpc.tls.key, f"{self.home}/a.key")
        self.assertEqual(config.broker.ca, f"{self.home}/ca.pem")

    def test_what_cannot_work_is_refused(self):
        for keys, cause in (
            ({"broker": {"mesh": "on"}}, "needs broker.token"),
            ({"broker": {"peers": ["desk"]}}, 'needs "mesh": "on"'),
            ({"broker": {**ON, "peers": ["ftp://desk"]}}, 'not "ftp://desk"'),
            ({"broker": {**ON, "peers": ["desk:70000"]}}, 'not "desk:70000"'),
            ({"broker": ON, "store": "postgresql:///fleet"}, "one broker.id"),
            ({"mcp": {"tls": {"cert": "a.pem"}}}, "key"),
        ):
            self.assertIn(cause, self.refusal(team(**keys)))
