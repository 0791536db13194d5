from twisted.internet import reactor
from twisted.internet.defer import ensureDeferred
from twisted.internet.task import Clock, deferLater
from twisted.trial.unittest import TestCase

from bantou_tx.web import limits
from bantou_tx.web.errors import new_app
from bantou_tx.web.outgoing import HttpClient, RequestFailed
from bantou_tx.web.routing import Route
from tests.support.http import serve


class OutgoingTests(TestCase):
    def setUp(self):
        app = new_app()

        @app.route("/<int:size>")
        def sized(request, size):
            return b"x" * size

        # A connection that was hung up on closes with the reactor's next turn.
        self.addCleanup(deferLater, reactor, 0)
        self.url = serve(self, app.resource()).url

    def get(self, size, **options):
        client = HttpClient(reactor, Clock(), 10, Route(reactor, {}))
        return ensureDeferred(client.request("GET", f"{self.url}/{size}", {}, b"", **options))

    async def test_an_answer_is_read_up_to_the_limit(self):
        most = limits.MOST_BODY_BYTES
        self.assertEqual(len((await self.get(most)).body), most)
        error = await self.assertFailure(self.get(most + 1), RequestFailed)
        self.assertEqual(str(error), "its answer is over the limit of 8 MiB")

    async def test_a_body_that_is_not_read_may_have_any_size(self):
        answer = await self.get(2 * limits.MOST_BODY_BYTES, read=False)
        self.assertEqual((answer.status, answer.body), (200, b""))
