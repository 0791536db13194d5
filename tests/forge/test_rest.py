import json
from email.utils import formatdate

from msgspec import Struct
from twisted.internet import reactor
from twisted.internet.defer import ensureDeferred, gatherResults
from twisted.internet.task import deferLater
from twisted.trial.unittest import TestCase

from bantou_tx.forge.api import rest
from bantou_tx.forge.api.contract import Gone, Refused, Unavailable
from bantou_tx.times import MINUTE, SECOND
from bantou_tx.web.errors import new_app
from bantou_tx.web.limits import MOST_BODY_BYTES
from bantou_tx.web.outgoing import HttpClient
from bantou_tx.web.routing import Route
from tests.support.http import TOKEN, serve
from tests.support.store import new_clock

FORGE_TIME = 1_700_000_000
"""Years from the time of the test's own clock."""


class Thing(Struct):
    id: int


def things(*ids):
    return [{"id": id, "unread": True} for id in ids]


class RestTests(TestCase):
    def setUp(self):
        self.answers, self.asked = [], []
        app = new_app()

        @app.route("/api/<path:_>", methods=["GET", "POST"])
        def answer(request, _):
            self.asked.append((request.uri.decode(), request.getHeader("If-None-Match")))
            status, body, headers = self.answers.pop(0)
            request.setResponseCode(status)
            for name, value in ({"Date": formatdate(FORGE_TIME, usegmt=True)} | headers).items():
                request.setHeader(name.replace("_", "-"), str(value))
            return body if isinstance(body, bytes) else json.dumps(body).encode()

        self.addCleanup(deferLater, reactor, 0)
        self.listening = serve(self, app.resource())
        self.clock = new_clock()
        client = HttpClient(reactor, self.clock, 10, Route(reactor, {}))
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self.rest = rest.Rest(client, self.clock, f"{self.listening.url}/api", headers)

    def answer(self, status, body=b"", **headers):
        self.answers.append((status, body, headers))

    def get(self, path="/thing"):
        return ensureDeferred(self.rest.get(path, Thing))

    def pages(self, **options):
        return ensureDeferred(self.rest.pages("/things", Thing, **options))

    async def failure(self, kind, status, body=b"", **headers):
        self.answer(status, body, **headers)
        error = await self.assertFailure(self.get(), kind)
        self.assertIs(type(error), kind)
        return error

    async def test_the_next_page_is_asked_of_our_own_root(self):
        elsewhere = "http://elsewhere.invalid/repositories/1/things"
        link = f'<{elsewhere}?page=9>; rel="last", <{elsewhere}?page=2&after=Y%3D>; rel="next"'
        self.answer(200, things(1, 2), Link=link)
        self.answer(200, things(3), Date=formatdate(FORGE_TIME + 5, usegmt=True))
        found = await self.pages(label="a b&c")
        self.assertEqual(found, ([Thing(1), Thing(2), Thing(3)], FORGE_TIME * SECOND, 2))
        self.assertEqual(
            [address for address, _ in self.asked],
            ["/api/things?label=a%20b%26c", "/api/things?page=2&after=Y%3D"],
        )

    async def test_a_page_may_hold_its_list_in_a_key_or_be_null(self):
        self.answer(200, {"all": things(1)}, Link='<x?page=2>; rel="next"')
        self.answer(200, {"all": None})
        self.assertEqual((await self.pages(within="all")).items, [Thing(1)])

    async def test_paging_stops_at_the_item_wanted_or_at_the_limit(self):
        self.patch(rest, "MOST_PAGES", 2)
        for _ in range(3):
            self.answer(200, things(1), Link='<x?page=2>; rel="next"')
        self.assertEqual((await self.pages(until=lambda thing: thing.id == 1)).pages, 1)
        error = await self.assertFailure(self.pages(), Refused)
        self.assertIn("the limit of 2 pages", str(error))

    async def test_each_unchanged_page_comes_from_the_cache_with_a_new_time(self):
        self.answer(200, things(1), ETag='W/"a"', Link='<x?page=2>; rel="next"')
        self.answer(200, things(2), ETag='"b"')
        await self.pages()
        self.answer(304, Date=formatdate(FORGE_TIME + 60, usegmt=True))
        self.answer(200, things(3), ETag='"c"')
        found = await self.pages()
        self.assertEqual(found[:2], ([Thing(1), Thing(3)], (FORGE_TIME + 60) * SECOND))
        self.assertEqual([etag for _, etag in self.asked], [None, None, 'W/"a"', '"b"'])

    async def test_the_cache_forgets_what_was_used_longest_ago(self):
        self.patch(rest, "MOST_CACHED_BYTES", 2500)
        for name in "abacab":
            self.answer(200, {"id": 1}, ETag=name)
            await self.get(f"/{name}")
        self.assertEqual([etag for _, etag in self.asked], [None, None, "a", None, "a", None])

    async def test_no_request_is_made_until_retry_after_has_passed(self):
        self.answer(429, {"message": "Slow down"}, Retry_After=30)
        both = [self.assertFailure(self.get(), Unavailable) for _ in range(2)]
        self.assertEqual([error.wait for error in await gatherResults(both)], [30 * SECOND] * 2)
        self.clock.advance(29)
        error = await self.assertFailure(self.get(), Unavailable)
        self.assertEqual((error.wait, len(self.asked)), (SECOND, 1))
        self.assertIn("Slow down", str(error))
        self.clock.advance(1)
        self.answer(200, {"id": 1})
        self.assertEqual(await self.get(), Thing(1))

    async def test_a_wait_is_reckoned_by_the_forges_clock_and_has_bounds(self):
        used_up = {"X_RateLimit_Remaining": 0}
        for status, headers, wait in (
            (403, used_up | {"X_RateLimit_Reset": FORGE_TIME + 600}, 601 * SECOND),
            (403, used_up | {"X_RateLimit_Reset": FORGE_TIME - 600}, SECOND),
            (503, {"Retry_After": formatdate(FORGE_TIME + 120, usegmt=True)}, 2 * MINUTE),
            (429, {"Retry_After": 10**9}, rest.LONGEST_WAIT),
        ):
            self.assertEqual((await self.failure(Unavailable, status, **headers)).wait, wait)
            self.clock.advance(wait / SECOND)

    async def test_a_secondary_limit_that_names_no_time_doubles_from_a_minute(self):
        said = {"message": "You have exceeded a secondary rate limit."}
        for minutes in (1, 2, 4):
            self.assertEqual((await self.failure(Unavailable, 403, said)).wait, minutes * MINUTE)
            self.clock.advance(minutes * 60)
        self.answer(200, {"id": 1})
        await self.get()
        self.assertEqual((await self.failure(Unavailable, 429)).wait, MINUTE)

    async def test_each_failure_has_its_kind_and_says_why(self):
        details = [{"field": "head", "code": "invalid"}, {"message": "Two\nlines"}, "Plain"]
        invalid = {"message": "Validation Failed", "errors": details}
        for kind, status, body, words in (
            (Unavailable, 401, {"message": f"Bad {TOKEN}"}, "refuses the token: 401 Bad [token]"),
            (Unavailable, 502, b"<html>Oh</html>", "answered GET /thing with 502"),
            (Unavailable, 200, b"<html>Log in</html>", "check forge.url and forge.kind"),
            (Unavailable, 200, {"id": "1"}, "check forge.url and forge.kind"),
            (Gone, 404, {"message": "Not Found"}, "404 Not Found"),
            (Gone, 410, {"message": "This issue was deleted"}, "410 This issue was deleted"),
            (Gone, 301, b"", "it may have been renamed or moved"),
            (Refused, 403, {"message": "Resource not accessible"}, "403 Resource not accessible"),
            (Refused, 422, invalid, "422 Validation Failed; head invalid; Two lines; Plain"),
            (Refused, 200, b" " * (MOST_BODY_BYTES + 1), "over the limit of 8 MiB"),
        ):
            error = await self.failure(kind, status, body, X_RateLimit_Remaining=7)
            self.assertTrue(str(error).endswith(words), error)

    async def test_a_forge_that_does_not_answer_in_time_is_unavailable(self):
        asking = self.get()
        self.clock.advance(10)
        error = await self.assertFailure(asking, Unavailable)
        self.assertIn("no answer within 10 s", str(error))

    async def test_an_empty_answer_to_a_write_is_null(self):
        self.answer(204)
        self.assertIsNone(await self.rest.send("POST", "/thing", {"a": 1}, object))
