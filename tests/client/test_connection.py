from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.client import Client, ClientError, Disconnected
from tests.client.scripted import FINE, HANG_UP, RESULT, serve


class ConnectionTests(SynchronousTestCase):
    def connect(self, *answers):
        self.server = serve(self, *answers)
        return self.enterContext(Client(f"{self.server.url}/as/dev.secret"))

    def test_calls_share_one_connection(self):
        client = self.connect()
        self.assertEqual([client.agent_list() for _ in range(3)], ["fine"] * 3)
        self.assertEqual(len({request["port"] for request in self.server.requests}), 1)

    def test_a_write_whose_answer_is_lost_is_not_repeated(self):
        client = self.connect(HANG_UP)
        error = self.assertRaises(Disconnected, client.agent_send, "dev", payload="x")
        self.assertEqual(len(self.server.requests), 1)
        self.assertNotIn("secret", str(error))

    def test_a_read_or_a_keyed_write_is_repeated_once(self):
        client = self.connect(HANG_UP, FINE, FINE[:-3], FINE, HANG_UP, HANG_UP)
        self.assertEqual(client.agent_list(), "fine")
        self.assertEqual(client.agent_send("dev", payload="x", idempotency_key="k"), "fine")
        self.assertRaises(Disconnected, client.agent_list)
        self.assertEqual(len(self.server.requests), 6)

    def test_a_key_counts_only_where_the_operation_honours_it(self):
        client = self.connect(HANG_UP)
        self.assertRaises(Disconnected, client.call, "cap.stop", {"idempotencyKey": "k"})

    def test_one_unkeyed_write_keeps_a_batch_from_being_repeated(self):
        client = self.connect(HANG_UP)
        self.assertRaises(Disconnected, client.batch, [("task.list", {}), ("task.create", {})])
        self.assertEqual(len(self.server.requests), 1)

    def test_a_proxy_may_frame_the_answer_in_its_own_way(self):
        head = b"HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n"
        chunks = b"".join(b"%x\r\n%s\r\n" % (len(p), p) for p in (RESULT[:20], RESULT[20:], b""))
        client = self.connect(head + chunks, b"HTTP/1.0 200 OK\r\n\r\n" + RESULT)
        self.assertEqual([client.task_create("x") for _ in range(3)], ["fine"] * 3)

    def test_a_length_that_no_memory_holds_is_a_lost_answer(self):
        client = self.connect(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n{}" % 10**18)
        self.assertRaises(Disconnected, client.task_create, "x")

    def test_another_kind_of_server_is_named_as_such(self):
        client = self.connect(b"HTTP/1.0 404 Not Found\r\n\r\n<html>")
        error = self.assertRaises(ClientError, client.agent_list)
        self.assertEqual(
            str(error), f"what answers at {self.server.url} is not a daemon (HTTP 404)"
        )

    def test_a_bad_url_or_token_is_refused_without_being_shown(self):
        for url, token in [("ftp://x/as/secret", ""), ("http://x", "secret\r\nHost: y")]:
            error = self.assertRaises(ClientError, Client(url, token=token).address)
            self.assertNotIn("secret", str(error))
