from bantou_tx.client import Client, NoDaemon, Refused, calls
from tests.support.daemon import DaemonTestCase, member


class CallTests(DaemonTestCase):
    def setUp(self):
        super().setUp()
        self.start({"headless": True, "agents": [member("dev")]})
        self.client = self.enterContext(Client(self.daemon.urls["rpc"]))

    def test_methods_take_python_names_and_refusals_have_a_code_and_a_reason(self):
        payload = {"text": "こんにちは\x1b", "numbers": [1, 2.5, None]}
        for _ in range(2):
            self.client.agent_send("dev", payload=payload, sender="me", idempotency_key="once")
        (message,) = self.client.agent_recv(agent="dev")["messages"]
        self.assertEqual((message["from"], message["payload"]), ("me", payload))

        refused = self.assertRaises(Refused, self.client.agent_send, "deb", payload="x")
        self.assertEqual((refused.code, refused.reason), (-32000, "unknown_agent"))
        self.assertIn('did you mean "dev"', str(refused))

    def test_each_call_of_a_batch_has_its_own_outcome(self):
        stored, missing, read = self.client.batch(
            [
                ("context.set", {"key": "k", "value": "v"}),
                ("task.get", {"id": "zz"}),
                ("context.get", {"key": "k"}),
            ]
        )
        self.assertEqual((stored["version"], missing.reason, read["value"]), (1, "not_found", "v"))
        self.assertEqual(self.client.batch([]), [])

    def test_a_request_past_a_limit_is_refused_by_name_and_the_client_goes_on(self):
        refused = self.assertRaises(Refused, self.client.batch, [("agent.list", {})] * 1001)
        self.assertIn("1,000", str(refused))
        refused = self.assertRaises(Refused, self.client.context_set, "k", "x" * (9 << 20))
        self.assertEqual(refused.code, 413)
        self.assertIsNone(self.client.context_get("k"))

    def test_iterators_go_through_every_page(self):
        self.patch(calls, "PAGE", 2)
        titles = ["a", "b", "c", "d"]
        for title in titles:
            self.client.task_create(title)
            self.client.hypothesis_create(title)
        self.assertEqual([task["title"] for task in self.client.iter_task_list()], titles)
        newest_first = [each["title"] for each in self.client.iter_hypothesis_list()]
        self.assertEqual(newest_first, titles[::-1])

    def test_a_client_follows_its_workspace_through_a_restart(self):
        client = self.enterContext(Client(config=self.daemon.config_path))
        client.context_set("k", "before")
        self.daemon.kill()
        self.assertRaises(NoDaemon, client.context_set, "k", "while down")
        self.daemon.start()
        self.assertEqual(client.context_set("k", "after")["version"], 2)
