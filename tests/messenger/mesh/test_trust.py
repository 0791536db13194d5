import json

from twisted.internet.defer import ensureDeferred
from twisted.logger import capturedLogs, formatEvent
from twisted.web.server import NOT_DONE_YET

from bantou_tx.messenger.mesh import signing
from tests.messenger.mesh.hosts import Listener, MeshTestCase
from tests.support.certificates import Authority
from tests.support.http import TOKEN, connect, fetch
from tests.support.proxy import Proxy
from tests.support.store import scratch

SYNC = b'{"from": "x", "peers": []}'


class SignatureTests(MeshTestCase):
    async def setUp(self):
        super().setUp()
        self.a = await self.start("a")
        await self.a.join("secret")
        self.url = f"{self.a.url}/mesh/sync"
        self.challenge = (await self.post(self.seal(""))).body.decode()

    def seal(self, challenge=None, serial=1, to="a", port=None):
        recipient = signing.recipient(to, "127.0.0.1", port or self.a.port)
        challenge = self.challenge if challenge is None else challenge
        return signing.Seal(recipient, challenge, "session", serial, signing.digest(SYNC))

    def post(self, seal, body=SYNC, token=TOKEN, url=None):
        headers = {"Authorization": seal.authorization(token).decode()}
        return fetch(url or self.url, body, headers=headers)

    async def test_a_signed_request_gets_a_signed_reply_once(self):
        reply = await self.post(self.seal())
        self.assertIn(b"secret", reply.body)
        signature = self.seal().of_reply(TOKEN, 200, reply.body).decode()
        self.assertEqual(reply.headers["x-mesh-signature"], signature)
        again = await self.post(self.seal())
        self.assertEqual((again.status, again.json["reason"]), (401, "replayed"))

    async def test_a_request_from_before_a_restart_gets_only_a_new_challenge(self):
        await self.a.stop()
        await self.a.start()
        reply = await self.post(self.seal())
        self.assertEqual(reply.status, 409)
        self.assertRegex(reply.body.decode(), "^[0-9a-f]{32}$")
        self.assertEqual(await self.a.value("SELECT count(*) FROM brokers"), 0)

    async def test_a_signature_holds_for_one_token_body_recipient_address_and_route(self):
        for refused in (
            self.post(self.seal(), token="another"),
            self.post(self.seal(), body=b'{"from": "y"}'),
            self.post(self.seal(to="b")),
            self.post(self.seal(port=1)),
            self.post(self.seal(), url=f"{self.a.url}/list-peers"),
        ):
            self.assertEqual((await refused).status, 401)
        self.assertEqual((await self.post(self.seal())).status, 200)

    async def test_the_signature_and_the_size_are_checked_before_a_body_is_read(self):
        for token, size, status in (("another", 100, 401), (TOKEN, 9_000_000, 413)):
            wire = await connect(self.url)
            headers = {"Authorization": self.seal().authorization(token).decode()}
            wire.request(self.url, method="POST", headers={**headers, "Content-Length": size})
            self.assertEqual((await wire.reply()).status, status)
            await wire.hang_up()


class ImpostorTests(MeshTestCase):
    async def claim(self, host, broker_id, port):
        """Has `host` try an address, as an announcement from there would. Returns its verdict."""
        asking = {"roster": "", "holds": "", "port": port, "tls": False, "to": None, "after": 0}
        with capturedLogs() as events:
            await host.post("mesh/sync", **{"from": broker_id}, bantou=asking)
            return await self.until(
                lambda: [line for line in map(formatEvent, events) if "not joining" in line]
            )

    async def test_an_address_that_cannot_sign_is_sent_nothing_but_an_empty_request(self):
        a = await self.start("a")
        await a.join("secret")
        impostor = Listener(self, lambda *_: {"id": "b", "peers": [], "accepted": []})
        [verdict] = await self.claim(a, "b", impostor.port)
        self.assertIn("not signed with our token", verdict)
        [(authorization, body)] = impostor.heard
        self.assertEqual(body, b"{}")
        self.assertNotIn(TOKEN, authorization)

    async def test_passing_the_request_on_to_the_real_broker_proves_nothing(self):
        a, b = await self.start("a"), await self.start("b")

        async def pass_on(request, body):
            headers = {"Authorization": request.getHeader("authorization")}
            reply = await fetch(f"{b.url}/mesh/sync", json.dumps(body).encode(), headers=headers)
            request.setResponseCode(reply.status)
            request.setHeader("x-mesh-signature", reply.headers.get("x-mesh-signature", ""))
            request.write(reply.body)
            request.finish()

        relay = Listener(self, lambda *heard: ensureDeferred(pass_on(*heard)) and NOT_DONE_YET)
        await self.claim(a, "b", relay.port)
        self.assertEqual([body for _, body in relay.heard], [b"{}"])


class TlsTests(MeshTestCase):
    def setUp(self):
        super().setUp()
        self.authority = Authority(scratch(self))

    def secure(self, name, certified, **config):
        tls = self.authority.issue(certified)
        return self.start(name, **{"tls": tls, "ca": self.authority.path, **config})

    async def test_a_listed_broker_is_verified_by_its_url_and_a_found_one_by_its_id(self):
        b = await self.secure("b", "127.0.0.1")
        a = await self.secure("a", "a", peers=[f"https://127.0.0.1:{b.port}"])
        ann, bob = await a.join("ann"), await b.join("bob")
        await b.knows("a", url=f"https://127.0.0.1:{a.port}", peers=2)
        await a.sees("bob")
        await a.send("bob", "there")
        await b.send("ann", "back")
        await a.take(ann, "back")
        await b.take(bob, "there")

    async def test_only_a_distant_broker_with_tls_is_reached_through_a_proxy(self):
        near, far = await self.secure("near", "127.0.0.1"), await self.secure("far", "far.test")
        plain = await self.start("plain")
        proxy = Proxy(self, far.port)
        environ = {"HTTPS_PROXY": proxy.url, "HTTP_PROXY": proxy.url}
        peers = [f"https://127.0.0.1:{near.port}", "https://far.test", plain.url, "http://far.test"]
        a = await self.start("a", environ=environ, ca=self.authority.path, peers=peers)
        for name, host in {"near": near, "far": far, "plain": plain}.items():
            await host.join(f"on-{name}")
            await a.sees(f"on-{name}")
        self.assertEqual({line for line, _ in proxy.asked}, {"CONNECT far.test:7901"})

    async def test_a_certificate_of_another_name_or_authority_is_refused(self):
        stranger = Authority(scratch(self), "stranger").issue("127.0.0.1")
        causes = {
            (await self.secure("x", "elsewhere")).port: "it is for another name",
            (await self.start("y", tls=stranger)).port: "certificate verify failed",
        }
        urls = {f"https://127.0.0.1:{port}": cause for port, cause in causes.items()}
        a = await self.start("a", ca=self.authority.path, peers=list(urls))
        await a.comes_to("SELECT count(*) FROM brokers WHERE problem LIKE 'TLS failed%'", 2)
        for url, cause in urls.items():
            self.assertIn(cause, (await a.knows(url)).problem)
