from threading import Event

import psycopg
from twisted.internet import reactor
from twisted.internet.defer import Deferred, gatherResults
from twisted.internet.threads import deferToThread, deferToThreadPool
from twisted.python.threadpool import ThreadPool
from twisted.trial.unittest import TestCase

from bantou_tx.errors import OverLimit, StartupError, StoreUnavailable
from bantou_tx.store import facts, journal
from bantou_tx.store.postgres import database
from bantou_tx.store.postgres.database import LOCK, PostgresDatabase
from bantou_tx.store.postgres.store import SharedStore
from tests.store.relay import Relay
from tests.support import postgres
from tests.support.store import new_clock, new_store_url, scratch


def count(tx, by="someone"):
    number = facts.get(tx, "count", 0) + 1
    facts.put(tx, "count", number)
    tx.record("count.raised", by, to=number)
    return number


class Follower:
    def __init__(self, store, **options):
        self.seen, self._waiting = [], {}
        store.watch(self._follow, **options)

    def _follow(self, changes):
        self.seen += [change.detail["to"] for change in changes]
        for number in self._waiting.keys() & set(self.seen):
            self._waiting.pop(number).callback(None)

    async def up_to(self, number):
        if number not in self.seen:
            await self._waiting.setdefault(number, Deferred())
        return self.seen


class SharedStoreTestCase(TestCase):
    def open(self, url, stall_ms=60_000):
        store = SharedStore(scratch(self) / "none", reactor, new_clock(), url, "", stall_ms)
        self.addCleanup(store.close)
        return store


class SharingTests(SharedStoreTestCase):
    def setUp(self):
        self.url = new_store_url(self)

    async def test_each_daemon_hears_every_commit_once_and_in_order(self):
        stores = [self.open(self.url) for _ in range(3)]
        followers, own = [Follower(store) for store in stores], Follower(stores[0], own=True)

        async def write(store):
            return [await store.write(count) for _ in range(30)]

        numbers = await gatherResults([Deferred.fromCoroutine(write(store)) for store in stores])
        for follower in followers:
            self.assertEqual(await follower.up_to(90), list(range(1, 91)))
        self.assertEqual(own.seen, numbers[0])

    async def test_a_commit_whose_outcome_is_lost_is_applied_and_reported_once(self):
        relay = Relay(self, self.url)
        store = self.open(relay.url + "?sslmode=disable")
        follower = Follower(store)
        for number, when in enumerate(("before", "after", "after", "before"), 1):
            relay.at_commit = when
            self.assertEqual(await store.write(count), number)
        self.assertEqual((relay.breaks, follower.seen), (4, [1, 2, 3, 4]))
        self.assertEqual(await store.read(journal.head), 4)

    async def test_a_writer_that_freezes_with_the_lock_stalls_nobody_and_loses_nothing(self):
        frozen, other = self.open(self.url, stall_ms=300), self.open(self.url)
        entered, thaw = Event(), Event()
        self.addCleanup(thaw.set)

        def freeze(tx):
            number = count(tx)
            entered.set()
            thaw.wait(60)
            return number

        late = frozen.write(freeze)
        self.assertTrue(await deferToThread(entered.wait, 60))
        self.assertEqual(await other.write(count), 1)
        thaw.set()
        self.assertEqual(await late, 2)

    async def test_one_that_freezes_in_the_middle_of_a_statement_is_ended_by_those_who_wait(self):
        store = self.open(self.url, stall_ms=300)
        frozen = psycopg.connect(self.url)
        self.addCleanup(frozen.close)
        frozen.execute(f"SELECT pg_advisory_xact_lock({LOCK})")
        frozen.pgconn.enter_pipeline_mode()
        frozen.pgconn.send_query_params(b"SELECT 1", None)
        frozen.pgconn.send_flush_request()
        frozen.pgconn.flush()
        self.assertEqual(await store.write(count), 1)

    async def test_any_text_comes_back_as_it_went_in(self):
        store, texts = self.open(self.url), ["a\0b", "\uffff0", "\uffff1\0", "100% of ? and $1"]
        for text in texts:
            await store.write(facts.put, text, text)
        found = await store.read(lambda tx: tx.column("SELECT name FROM facts WHERE name <> '?'"))
        self.assertEqual(sorted(found), sorted(texts))

    async def test_a_key_too_long_for_an_index_is_refused_with_the_limit(self):
        key = "".join(f"{number**7:x}" for number in range(1000, 1400))
        write = self.open(self.url).write(facts.put, key, 1)
        self.assertIn("2,700 bytes", str(await self.assertFailure(write, OverLimit)))


class RestartTests(SharedStoreTestCase):
    async def test_a_short_outage_is_waited_out_and_a_long_one_refused_and_no_change_is_missed(
        self,
    ):
        cluster, pool = postgres.own_cluster(self), ThreadPool(1, 1)
        pool.start()
        self.addCleanup(pool.stop)
        url = cluster.new_database()
        writer, reader = self.open(url), self.open(url)
        follower = Follower(reader)
        await writer.write(count)

        cluster.stop("QUIT")
        self.patch(database, "RETRY_SECONDS", 90)
        write, read = writer.write(count), reader.read(facts.get, "count")
        await deferToThreadPool(reactor, pool, cluster.start)
        self.assertEqual(await write, 2)
        self.assertIn(await read, (1, 2))

        cluster.stop()
        self.patch(database, "RETRY_SECONDS", 0)
        for attempt in (writer.write(count), writer.read(facts.get, "count")):
            error = await self.assertFailure(attempt, StoreUnavailable)
            self.assertIn("cannot reach the store", str(error))
        cluster.start()
        await writer.write(count)
        self.assertEqual(await follower.up_to(3), [1, 2, 3])


class OpeningTests(SharedStoreTestCase):
    def refusal(self, url):
        text = str(self.assertRaises(StartupError, lambda: PostgresDatabase(url).migrate()))
        self.assertNotIn("\n", text)
        self.assertNotIn("hunter", text)
        return text

    def test_an_error_names_the_cause_and_never_the_password(self):
        url = postgres.new_database(self)
        wrong = url.replace(postgres.PASSWORD, "hunter2")
        self.assertIn("password authentication failed", self.refusal(wrong))
        for password in ("hunter%zz", "a@hunter2", "hunter/2"):
            self.assertIn("percent-encoded", self.refusal(url.replace(postgres.PASSWORD, password)))

    def test_a_store_from_a_newer_version_is_left_alone(self):
        url = new_store_url(self)
        postgres.query(url, "UPDATE bantou_store.format SET version = 9999")
        self.assertIn("upgrade", self.refusal(url))

    def test_a_database_that_cannot_hold_every_text_is_refused(self):
        url = postgres.new_database(self, "ENCODING 'LATIN1' TEMPLATE template0")
        self.assertIn("UTF8", self.refusal(url))

    async def test_text_sorts_by_its_bytes_whatever_the_locale_and_other_tables_are_no_bother(self):
        url = postgres.new_database(self, "LOCALE_PROVIDER icu ICU_LOCALE 'en' TEMPLATE template0")
        postgres.query(url, "CREATE TABLE facts (theirs TEXT)")
        store, names = self.open(url), ["B", "a", "a-c", "ab"]
        await gatherResults([store.write(facts.put, name, 1) for name in names])
        found = await store.read(lambda tx: tx.column("SELECT name FROM facts ORDER BY name"))
        self.assertEqual(found, names)
