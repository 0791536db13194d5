from tests.support.daemon import DaemonTestCase, RpcError, member


class MessageTests(DaemonTestCase):
    def setUp(self):
        super().setUp()
        self.start({"agents": [member("dev"), member("lead", "24/7")], "headless": True})

    def received(self, agent="dev"):
        return self.daemon.rpc("agent.recv", agent=agent)["messages"]

    def test_a_payload_keeps_its_type_and_characters(self):
        payloads = ["123", 123, 1.0, False, 0, "null", {"a": [None]}, [], "界" * 300_000, "\0\x1b"]
        for payload in payloads:
            self.daemon.send("dev", payload)
        self.daemon.kill()
        self.daemon.start()
        self.assertEqual(repr([message["payload"] for message in self.received()]), repr(payloads))
        self.assertEqual((self.received(), self.daemon.turns()), ([], []))

    def test_the_tours_spellings_are_accepted(self):
        self.daemon.rpc("agent.send", to="dev", content="hi", priority="followUp")
        [message] = self.received()
        self.assertEqual((message["payload"], message["priority"]), ("hi", "normal"))

    def test_mail_to_an_unknown_name_is_refused_with_the_nearest(self):
        error = self.assertRaises(RpcError, self.daemon.send, "dve", "x")
        self.assertEqual(error.code, -32000)
        self.assertEqual(str(error), 'Agent "dve" not found; did you mean "dev"?')
        self.assertEqual(
            self.assertRaises(RpcError, self.daemon.rpc, "agent.stop", agent="dev").code, -32001
        )

    def test_clones_get_free_names_and_are_paged_through_after_the_members(self):
        def spawn(**name):
            return self.daemon.rpc("agent.spawn", template="dev", **name)["name"]

        clones = [spawn(name="DEV-2"), *(spawn() for _ in range(25))]
        self.assertEqual(clones[1:3], ["dev-3", "dev-4"])
        self.assertIn("already exists", str(self.assertRaises(RpcError, spawn, name="Lead")))
        self.assertIn(
            'mean "lead"', str(self.assertRaises(RpcError, self.daemon.send, "leed", "x"))
        )
        names, page = [], {"nextCursor": ""}
        while "nextCursor" in page:
            page = self.daemon.rpc("agent.list", limit=3, cursor=page["nextCursor"])
            names += [agent["name"] for agent in page["agents"]]
        self.assertEqual(names, ["dev", "lead", *clones])

    def test_mail_to_human_is_kept_and_can_be_answered(self):
        number = self.daemon.send(" Human ", "Ship it?", **{"from": "dev"})
        self.assertEqual([message["payload"] for message in self.daemon.inbox()], ["Ship it?"])
        self.daemon.rpc("message.reply", number=number, text="Yes.")
        [answer] = self.received()
        self.assertEqual((answer["from"], answer["payload"]["text"]), ("human", "Yes."))
        self.assertEqual(self.daemon.inbox(), [])

    def test_a_repeated_key_sends_once(self):
        numbers = {self.daemon.send("dev", "once", idempotencyKey="k") for _ in range(2)}
        self.assertEqual((len(numbers), len(self.received())), (1, 1))

    def test_a_mailbox_can_be_paged_through_without_taking_anything(self):
        for n, priority in enumerate(["normal", "steer", "normal"]):
            self.daemon.send("dev", f"m{n}", priority=priority)
        first = self.daemon.rpc("message.list", agent="dev", limit=2)
        rest = self.daemon.rpc("message.list", agent="dev", cursor=first["nextCursor"])
        self.assertEqual(
            [m["payload"] for m in first["messages"] + rest["messages"]], ["m0", "m1", "m2"]
        )
        self.assertEqual(self.daemon.rpc("agent.list", limit=1)["agents"][0]["queued"], 3)
