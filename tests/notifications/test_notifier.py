from twisted.internet import reactor
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater
from twisted.logger import formatEvent, globalLogPublisher

from bantou_tx.agents.guards import alerts, approvals
from bantou_tx.agents.turns import Turn
from bantou_tx.agents.views import report
from bantou_tx.config.schema import Notify
from bantou_tx.mail import mailbox
from bantou_tx.notifications import buttons, formats
from bantou_tx.notifications.notifier import Notifier
from bantou_tx.runtimes.events import PermissionRequest
from tests.support.core import PartTestCase
from tests.support.proxy import Proxy
from tests.triggers.github import signature
from tests.upkeep.receiver import Receiver


def say(tx, *payloads, sender="dev", kind="message"):
    for payload in payloads:
        mailbox.post(tx, "human", sender, kind, payload)


def ask(tx, is_heard=True):
    request = PermissionRequest("1", "Bash", {"command": "rm -r build"})
    return approvals.ask(tx, Turn(1, "dev", "claude", None, "", 0), request, 1000, is_heard)


class NotifyTestCase(PartTestCase):
    def setUp(self):
        super().setUp()
        self.webhook = Receiver(self)
        self.lines = []
        globalLogPublisher.addObserver(self._hear)
        self.addCleanup(globalLogPublisher.removeObserver, self._hear)
        # A connection that was hung up on closes with the reactor's next turn.
        self.addCleanup(deferLater, reactor, 0)

    def _hear(self, event):
        self.lines.append(formatEvent(event))

    async def switch_on(self, **more):
        await self.configure(notify={"url": self.webhook.url, **more})
        if not self.parts:
            await self.start(self.new(Notifier))


class Delivery(NotifyTestCase):
    async def test_a_post_goes_through_the_users_proxy(self):
        self.config.environ = {"HTTP_PROXY": Proxy(self, self.webhook.server_port).url}
        await self.switch_on(url="http://hooks.test/in")
        await self.write(say, "Hello.")
        self.assertEqual([post.path for post in self.webhook.posts], ["http://hooks.test/in"])

    async def test_what_needs_the_operator_is_posted_and_signed(self):
        await self.switch_on(secret="key")
        await self.write(alerts.alert, "loop", "dev", "A ring.")
        await self.write(say, "Which branch?", kind="decision")
        await self.write(ask)
        await self.write(ask, is_heard=False)
        await self.write(mailbox.post, "dev", "qa", "message", "not for the operator")
        alert, question, approval, denial = (body["notices"][0] for body in self.webhook.bodies)
        self.assertIn("`bantou approve 2 --always`", denial["text"])
        self.assertEqual(
            (alert["reason"], alert["agent"], alert["text"]), ("loop", "dev", "A ring.")
        )
        self.assertEqual((question["type"], question["message"]), ("decision", 2))
        self.assertIn("`bantou approve 1`", approval["text"])
        self.assertIn("rm -r build", approval["text"])
        for post in self.webhook.posts:
            self.assertEqual(post.headers["X-Signature-256"], signature(post.body, "key"))
        self.assertEqual(self.clock.getDelayedCalls(), [])

    async def test_what_happened_while_it_was_off_is_not_posted(self):
        await self.write(say, "before")
        await self.switch_on()
        await self.write(say, "on")
        await self.configure()
        await self.write(say, "off")
        await self.switch_on()
        await self.write(say, "on again")
        self.assertEqual(self.webhook.texts, [["on"], ["on again"]])

    async def test_an_outage_is_retried_ever_later_and_ends_in_one_digest(self):
        await self.switch_on()
        self.webhook.status = 500
        await self.write(say, "one")
        await self.write(say, "two")
        for _ in range(7):
            await self.advance(5)
        self.assertEqual(len(self.webhook.posts), 4)
        self.webhook.status, self.webhook.posts = 200, []
        await self.advance(3600)
        await self.advance(3600)
        self.assertEqual(self.webhook.texts, [["one", "two"]])

    async def test_a_restart_loses_nothing_and_repeats_nothing(self):
        await self.switch_on()
        await self.write(say, "one")
        await self.stop_parts()
        await self.write(say, "two")
        await self.switch_on()
        self.assertEqual(self.webhook.texts, [["one"], ["two"]])

    async def test_a_flood_becomes_five_posts_and_then_one_a_minute(self):
        await self.switch_on()
        for n in range(10):
            await self.write(say, str(n))
        await self.write(say, *["chatter"] * 1000)
        await self.write(ask)
        await self.advance(59)
        self.assertEqual(len(self.webhook.posts), 5)
        await self.advance(1)
        await self.write(say, "too soon")
        [digest] = self.webhook.bodies[5:]
        self.assertEqual((digest["count"], len(digest["notices"])), (1006, 100))
        self.assertEqual(digest["notices"][0]["type"], "approval")

    async def test_a_clock_that_is_set_back_delays_a_post_by_a_minute_at_most(self):
        await self.switch_on()
        await self.write(say, "one")
        self.clock.rightNow -= 86400
        await self.write(say, "two")
        await self.advance(60)
        self.assertEqual(self.webhook.texts, [["one"], ["two"]])

    async def test_a_redirect_is_not_followed(self):
        await self.switch_on()
        self.webhook.status = 303
        await self.write(say, "one")
        self.assertEqual(len(self.webhook.posts), 1)
        self.assertIn("status 303", "".join(self.lines))

    async def hang(self):
        await self.switch_on()
        posted = Deferred()
        self.webhook.status = None
        self.webhook.on_post = lambda: reactor.callFromThread(posted.callback, None)
        await self.store.write(say, "one")
        await posted
        self.webhook.status, self.webhook.on_post = 200, lambda: None

    async def test_a_silent_webhook_times_out(self):
        await self.hang()
        await self.advance(10)
        await self.advance(5)
        self.assertEqual(self.webhook.texts, [["one"], ["one"]])
        self.assertIn("no answer within 10 s", "".join(self.lines))

    async def test_a_silent_webhook_does_not_hold_up_a_shutdown(self):
        await self.hang()
        await self.stop_parts()
        self.assertEqual(self.clock.getDelayedCalls(), [])

    async def test_the_url_stays_out_of_the_log(self):
        for url in self.webhook.url.replace("http", "https"), "http://[s3cr3t", "http://:s3cr3t/":
            await self.configure(notify={"url": url})
            if not self.parts:
                await self.start(self.new(Notifier))
            await self.write(say, "one")
        log = "\n".join(self.lines)
        self.assertIn("TLS failed", log)
        self.assertNotIn("s3cr3t", log)

    async def test_a_login_in_the_url_becomes_basic_authentication(self):
        await self.switch_on(url=self.webhook.url.replace("//", "//me:p%40ss@"))
        await self.write(say, "one")
        self.assertEqual(self.webhook.posts[0].headers["Authorization"], "Basic bWU6cEBzcw==")


class Formats(NotifyTestCase):
    async def test_slack_gets_no_mention_or_link(self):
        await self.switch_on(format="slack")
        await self.write(say, "<!channel> <https://example.org|x> " + "&" * 5000, sender="<@U1>")
        [body] = self.webhook.bodies
        self.assertIn("&lt;!channel&gt;", body["text"])
        self.assertNotIn(b"<", self.webhook.posts[0].body)
        self.assertEqual(body["blocks"][0]["text"]["type"], "plain_text")
        self.assertLessEqual(len(body["blocks"][0]["text"]["text"]), 3000)

    async def test_ntfy_gets_plain_text_and_no_header_from_an_agent(self):
        await self.switch_on(format="ntfy")
        forged = "x\r\nClick: https://example.org"
        await self.write(say, "\x1b[2J" + "世界" * 5000, sender=forged, kind=forged)
        [post] = self.webhook.posts
        self.assertNotIn("example.org", str(post.headers))
        self.assertIn("\\x1b[2J世界", post.body.decode())
        self.assertLessEqual(len(post.body), 4096)


class Requests(NotifyTestCase):
    async def test_a_line_end_in_a_command_is_shown_for_what_it_is(self):
        def shown(tx):
            request = PermissionRequest("1", "Bash", {"command": "echo \\\r\nrm x"})
            id = approvals.ask(tx, Turn(1, "dev", "codex", None, "", 0), request, 1000, True).id
            buttons.make_key(tx)
            notify = Notify(url="http://127.0.0.1:1/team", format="ntfy", answers=True)
            post = formats.with_buttons(notify, id, buttons.of(tx, id))
            return post.body.decode(), report.of(tx, 0, 5).text()

        posted, reported = await self.store.write(shown)
        self.assertIn("command: echo \\\\r\n| rm x", posted)
        self.assertIn(r"echo \\r\nrm x", reported)
