import socket
import ssl
import sys
from subprocess import run

from twisted.internet.task import Clock
from twisted.internet.testing import StringTransport
from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.client import Client, ClientError
from bantou_tx.config import schema
from bantou_tx.errors import StartupError
from bantou_tx.web import limits, owner
from bantou_tx.web.access import Gate
from bantou_tx.web.channel import Channel
from bantou_tx.web.tls import Tls
from tests.support.certificates import Authority
from tests.support.daemon import DaemonTestCase
from tests.support.store import scratch
from tests.support.waiting import PATIENCE

# txaio serves one framework in a process.
STREAMS = {
    "asyncio": "import asyncio; from bantou_tx.client.asyncio import connect\n"
    "{main}\nasyncio.run(main())",
    "twisted": "from twisted.internet.task import react\n"
    "from bantou_tx.client.twisted import connect\n"
    "{main}\nreact(main)",
}
MAIN = """
async def main(*reactor):
    stream = await connect(*reactor)
    print((await stream.call("health.check"))["status"])
    await stream.close()
"""


class ClientTests(DaemonTestCase):
    def test_every_client_verifies_the_daemon(self):
        authority = Authority(self.root)
        daemon = self.start({"rpc": {"tls": authority.issue("localhost")}})
        self.assertEqual(daemon.rpc("dashboard.link")["scheme"], "https")
        port = int(daemon.urls["rpc"].rpartition(":")[2])
        url, ca = f"https://localhost:{port}", authority.path

        with Client(url, ca=ca) as client:
            client.context_set("large", "x" * 200_000)
            self.assertEqual(len(client.context_get("large")["value"]), 200_000)
        for client, cause in (
            (Client(url), "not trusted"),
            (Client(f"https://127.0.0.1:{port}", ca=ca), "not trusted.*127.0.0.1"),
            (Client(url, ca=daemon.config_path), "holds no PEM certificate"),
        ):
            with self.assertRaisesRegex(ClientError, cause):
                client.health_check()

        self.assertIn("local", daemon.cli("hosts", "--url", url, "--ca", ca).stdout)
        self.assertIn("--ca or BANTOU_CA", daemon.cli("hosts", "--url", url).stderr)
        self.assertIn("local", daemon.cli("hosts").stdout)

        for script in STREAMS.values():
            command = [sys.executable, "-c", script.format(main=MAIN)]
            options = {"capture_output": True, "text": True, "timeout": PATIENCE}
            env = daemon.env | {"WANMAN_URL": url}
            trusting = run(command, env=env | {"BANTOU_CA": ca}, **options)
            self.assertEqual(trusting.stdout, "ok\n", trusting.stderr)
            doubting = run(command, env=env, **options)
            self.assertIn("is not trusted", doubting.stdout + doubting.stderr)

        plain = socket.create_connection(("127.0.0.1", port), PATIENCE)
        context = ssl.create_default_context(cafile=ca)
        with context.wrap_socket(plain, server_hostname="localhost") as secure:
            secure.sendall(
                b"POST /rpc HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\n"
            )
            self.assertIn(b" 413 ", secure.recv(999))


class TlsDetectorTests(SynchronousTestCase):
    def setUp(self):
        self.clock = Clock()
        self.authority = Authority(scratch(self))

    def connect_from_the_lan(self):
        tls = Tls(self.clock, "rpc", schema.TlsConfig(**self.authority.issue("desk")))
        client = owner.End(owner.parse_address("192.0.2.1"), 1)
        gate = Gate("rpc", schema.ListenerConfig(), "token")
        doorway = tls.around(Channel(self.clock, gate, None, client))
        transport = StringTransport()
        transport.loseWriteConnection = lambda: None
        doorway.makeConnection(transport)
        return doorway, transport

    def test_another_machine_may_not_speak_plain_http(self):
        doorway, transport = self.connect_from_the_lan()
        doorway.dataReceived(b"GET /health HTTP/1.1\r\nAuthorization: Bearer token\r\n\r\n")
        self.assertRegex(transport.value(), rb"(?s)^HTTP/1.1 400 .*use https://")

    def test_a_client_that_says_nothing_is_dropped(self):
        _, transport = self.connect_from_the_lan()
        self.clock.advance(limits.REQUEST_SECONDS)
        self.assertTrue(transport.disconnected)

    def test_a_file_that_will_not_do_is_named(self):
        good, other = self.authority.issue("desk"), self.authority.issue("other")
        for files, cause in (
            ({**good, "cert": "/nowhere.pem"}, "rpc.tls.cert: cannot use /nowhere.pem: No such"),
            ({**good, "cert": good["key"]}, "not a PEM certificate"),
            ({**good, "key": other["key"]}, "rpc.tls.key.*not that certificate's key"),
            (self.authority.issue("locked", b"password"), "unencrypted"),
        ):
            with self.assertRaisesRegex(StartupError, cause):
                Tls(self.clock, "rpc", schema.TlsConfig(**files))
