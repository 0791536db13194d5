import sys
import threading

import msgspec
from twisted.internet.defer import Deferred, gatherResults
from twisted.logger import formatEvent, globalLogPublisher

from bantou_tx.board import artifacts, context
from bantou_tx.brain import backlog, mirror, tables
from bantou_tx.brain.mirror import Mirror
from bantou_tx.brain.problems import BrainUnavailable
from bantou_tx.daemon.catalog import OPERATIONS
from bantou_tx.operations.declare import Caller
from bantou_tx.store import facts
from tests.brain.stand_ins import TOKEN, Db9, Relay
from tests.support import postgres
from tests.support.core import PartTestCase
from tests.support.proxy import Proxy
from tests.support.store import open_store
from tests.support.waiting import eventually


def put(tx, content="text", agent="dev", kind="note", **metadata):
    return artifacts.add(tx, agent, kind, "a/b", None, metadata, content).id


class BrainTestCase(PartTestCase):
    def setUp(self):
        super().setUp()
        self.url = postgres.new_database(self)
        self.log = []
        globalLogPublisher.addObserver(self._hear)
        self.addCleanup(globalLogPublisher.removeObserver, self._hear)

    def _hear(self, event):
        if event.get("log_namespace", "").startswith("bantou_tx"):
            self.log.append(formatEvent(event))

    async def mirror_to(self, **brain):
        await self.configure(brain=brain or {"url": self.url})
        if getattr(self, "mirror", None) not in self.parts:
            self.mirror = await self.start(self.new(Mirror))

    async def ask(self, name, **params):
        operation = OPERATIONS[f"brain.{name}"]
        params = msgspec.convert(params, operation.params)
        return await operation.handler(self.mirror, Caller("dev"), params)

    async def refusal(self, name, **params):
        asked = Deferred.fromCoroutine(self.ask(name, **params))
        return str(await self.assertFailure(asked, BrainUnavailable))

    def contents(self, url=None):
        rows = postgres.query(url or self.url, "SELECT content FROM bantou_artifacts ORDER BY id")
        return [content for (content,) in rows]


class MirrorTests(BrainTestCase):
    async def test_what_was_there_before_is_copied_in_batches_and_then_changes_follow(self):
        self.patch(backlog, "MOST_RECORDS", 3)
        await self.write(lambda tx: [put(tx, str(n)) for n in range(7)])
        await self.write(lambda tx: [context.put(tx, f"k{n}", "old", "dev") for n in range(4)])
        await self.mirror_to()
        await self.write(lambda tx: [put(tx, str(n)) for n in range(7, 14)])
        await self.write(context.put, "k0", "new", "qa")
        self.assertEqual(self.contents(), [str(n) for n in range(14)])
        first = await self.ask("context.list", limit=3)
        rest = await self.ask("context.list", cursor=first.next_cursor)
        values = [(e.key, e.value, e.version) for e in first.entries + rest.entries]
        self.assertEqual(values, [("k0", "new", 2), *((f"k{n}", "old", 1) for n in (1, 2, 3))])
        self.assertEqual((await self.ask("status")).state, "current")

    async def test_a_record_reads_the_same_there_whatever_its_characters(self):
        await self.mirror_to()
        text, key = "a\0b \uffff0 \\0 %s '; 日本語 🙂", "".join(map(chr, range(0x20000, 0x20400)))
        await self.write(put, text, note=text)
        await self.write(put, None)
        await self.write(context.put, key + text, text, text)
        for id in 1, 2:
            [there] = await self.ask("artifact.get", id=id)
            here = msgspec.to_builtins(await self.store.read(artifacts.get, id))
            where = {"origin": self.mirror.origin, "local_id": id}
            self.assertEqual(msgspec.to_builtins(there), here | where)
        [entry] = (await self.ask("context.list")).entries
        here = await self.store.read(context.get, key + text)
        self.assertEqual(msgspec.structs.astuple(entry)[:-1], msgspec.structs.astuple(here))
        self.assertIsNone(await self.ask("context.get", key="\0"))
        self.assertEqual(await self.ask("artifact.list", agent="\0"), [])
        self.assertEqual(await self.ask("artifact.get", id=2**53), [])

    async def test_verified_marks_follow_and_filter(self):
        await self.mirror_to()
        await self.write(lambda tx: [put(tx), put(tx, agent="qa"), put(tx, kind="spec")])
        await self.write(artifacts.verify, 2, True, "lead")
        [marked] = await self.ask("artifact.list", verified=True)
        self.assertEqual((marked.agent, marked.metadata["verified_by"]), ("qa", "lead"))
        await self.write(artifacts.verify, 2, False, "lead")
        for filters, ids in [
            ({"verified": False}, [3, 2, 1]),
            ({"agent": "dev", "kind": "note"}, [1]),
            ({"cursor": 3, "limit": 1}, [2]),
        ]:
            self.assertEqual([a.id for a in await self.ask("artifact.list", **filters)], ids)

    async def test_what_was_pruned_from_the_journal_meanwhile_arrives_once(self):
        await self.mirror_to()
        expected = []
        # Pruning spares some rows, and the one at the position may be among them.
        for spared in 0, 1:
            head = (await self.column("SELECT max(seq) FROM journal"))[0]
            await self.stop_parts()
            expected.append(f"missed {spared}")
            await self.write(put, expected[-1])
            await self.write(artifacts.verify, 1, bool(spared), "qa")
            await self.write(lambda tx: tx.record("config.loaded"))
            prune = "DELETE FROM journal WHERE seq >= ? AND seq < (SELECT max(seq) FROM journal)"
            await self.write(lambda tx, sql=prune, at=head + spared: tx.execute(sql, at))
            await self.mirror_to()
            self.assertEqual(self.contents(), expected)
        self.assertEqual(len(await self.ask("artifact.list", verified=True)), 1)

    async def test_a_restart_sends_nothing_again(self):
        await self.mirror_to()
        await self.write(put)
        await self.stop_parts()
        postgres.query(self.url, "UPDATE bantou_artifacts SET metadata = 'untouched'")
        await self.mirror_to()
        found = postgres.query(self.url, "SELECT metadata FROM bantou_artifacts")
        self.assertEqual(found, [("untouched",)])

    async def test_the_position_keeps_up_with_a_journal_of_other_changes(self):
        self.patch(backlog, "WINDOW", 5)
        await self.mirror_to()
        await self.write(lambda tx: [tx.record("message.posted") for _ in range(12)])
        [(position,)] = postgres.query(self.url, "SELECT position FROM bantou_sources")
        self.assertEqual(msgspec.json.decode(position)["seq"], 13)

    async def test_an_emptied_or_another_brain_is_filled(self):
        await self.mirror_to()
        await self.write(put, "one")
        postgres.query(self.url, "DROP TABLE bantou_sources, bantou_artifacts, bantou_context")
        await self.write(put, "two")
        self.assertEqual(self.contents(), ["one", "two"])
        other = postgres.new_database(self)
        await self.mirror_to(url=other)
        self.assertEqual(self.contents(other), ["one", "two"])
        await self.configure()
        self.assertEqual((await self.ask("status")).state, "off")
        self.assertIn("there is no brain", await self.refusal("artifact.list"))

    async def test_a_restored_store_overwrites_no_artifact_whose_number_it_reuses(self):
        await self.mirror_to()
        await self.write(put, "before the loss")
        source = await self.store.read(facts.get, "brain.source")
        await self.stop_parts()
        self.clock.advance(60)
        self.store = open_store(self, self.clock)
        await self.write(facts.put, "brain.source", source)
        await self.write(lambda tx: [put(tx, "after"), put(tx, "and more")])
        await self.mirror_to()
        self.assertEqual(self.contents(), ["before the loss", "after", "and more"])

    async def test_daemons_on_one_store_add_nothing_twice_and_nothing_stale(self):
        await self.mirror_to()
        await self.start(self.new(Mirror))
        source, link = await self.store.read(facts.get, "brain.source"), self.mirror.reader
        brain = self.config.current.brain
        old = await link.run(brain, tables.position, source)
        await self.write(context.put, "k", "stale", "dev")
        late = await self.store.read(backlog.after, old)
        await gatherResults([self.store.write(put, str(n)) for n in range(20)])
        await self.write(context.put, "k", "fresh", "dev")
        self.assertFalse(await link.run(brain, tables.add, source, "frozen", old, late))
        self.assertEqual(self.contents(), [str(n) for n in range(20)])
        self.assertEqual((await self.ask("context.get", key="k")).value, "fresh")
        self.assertEqual(self.log, [])

    async def test_wanmans_tables_are_left_alone(self):
        postgres.query(self.url, "CREATE TABLE artifacts AS SELECT 'theirs' AS content")
        await self.mirror_to()
        await self.write(put, "ours")
        self.assertEqual(postgres.query(self.url, "SELECT * FROM artifacts"), [("theirs",)])
        self.assertEqual(self.contents(), ["ours"])


class OutageTests(BrainTestCase):
    async def test_a_hung_brain_holds_up_no_write_and_is_caught_up_afterwards(self):
        relay = Relay(self, self.url)
        await self.mirror_to(url=relay.url)
        await self.ask("artifact.list")
        relay.is_frozen = True
        await self.store.write(put, "meanwhile")
        reads = [Deferred.fromCoroutine(self.refusal("artifact.list")) for _ in range(3)]
        await eventually(lambda: relay.swallowed >= 2)
        self.clock.advance(mirror.READ_SECONDS)
        for text in await gatherResults(reads):
            self.assertIn("no answer within 5 s", text)
        await self.advance(mirror.WRITE_SECONDS)
        self.assertEqual((await self.ask("status")).trouble, "no answer within 120 s")
        relay.is_frozen = False
        await self.advance(1)
        self.assertEqual(self.contents(), ["meanwhile"])
        self.assertEqual(self.log[1:], ["the brain is back, and has caught up"])

    async def test_stopping_waits_for_no_hung_query_and_leaves_no_thread(self):
        relay = Relay(self, self.url)
        await self.mirror_to(url=relay.url)
        others = set(threading.enumerate())
        relay.is_frozen = True
        await self.store.write(put)
        await eventually(lambda: relay.swallowed)
        [hung] = set(threading.enumerate()) - others
        await self.stop_parts()
        await eventually(lambda: not hung.is_alive())
        self.assertEqual((self.log, self.clock.getDelayedCalls()), ([], []))

    async def test_retries_back_off_and_log_once_without_the_password(self):
        await self.mirror_to(url=self.url.replace(postgres.PASSWORD, "a-wrong-secret"))
        waits = []
        for _ in range(8):
            await self.write(put)
            [retry] = self.clock.getDelayedCalls()
            waits.append(retry.getTime() - self.clock.seconds())
            await self.advance(waits[-1])
        self.assertEqual(waits, [1, 2, 4, 8, 16, 32, 60, 60])
        [line] = self.log
        self.assertIn("password authentication failed", line)
        self.assertNotIn("secret", line + await self.refusal("context.list"))

    async def test_a_url_that_cannot_be_read_is_not_quoted(self):
        await self.mirror_to(url=self.url.replace(postgres.PASSWORD, "100%secret"))
        self.assertIn("not one that PostgreSQL can read", self.log[0])
        self.assertNotIn("secret", self.log[0])

    async def test_a_database_that_cannot_hold_every_text_is_refused(self):
        await self.mirror_to(url=postgres.new_database(self, "ENCODING LATIN1 TEMPLATE template0"))
        self.assertIn("needs UTF8", self.log[0])

    async def test_a_missing_psycopg_gets_one_line(self):
        installed, sys.modules["psycopg"] = sys.modules["psycopg"], None
        self.addCleanup(sys.modules.__setitem__, "psycopg", installed)
        await self.mirror_to()
        await self.advance(60)
        [line] = self.log
        self.assertIn("pip install '.[postgres]'", line)
        self.assertIn("pip install", await self.refusal("artifact.list"))


class Db9Tests(BrainTestCase):
    def setUp(self):
        super().setUp()
        self.db9 = Db9(self, self.url)

    async def test_a_missing_database_is_created_once(self):
        self.db9.add("another")
        self.db9.add("wanman-brain-local", "DISABLED")
        await self.mirror_to(**self.db9.config)
        await self.write(put, "kept")
        self.assertEqual((await self.ask("artifact.get", id=1))[0].content, "kept")
        self.assertEqual(self.db9.calls, ["GET", "POST", "GET", "POST /db2/connect-token"])
        self.assertEqual(self.db9.databases[-1]["name"], "wanman-brain-local")

    async def test_a_database_that_is_being_made_is_waited_for(self):
        database = self.db9.add("team", "CREATING")
        await self.mirror_to(**self.db9.config, dbName="team")
        await self.write(put, "kept")
        self.assertIn("team is CREATING", self.log[0])
        database["state"] = "ACTIVE"
        await self.advance(1)
        self.assertEqual(self.contents(), ["kept"])
        self.assertEqual(self.db9.calls, ["GET", "GET", "POST /db0/connect-token"])

    async def test_a_connection_string_with_a_password_needs_no_token(self):
        self.db9.add("team", "ready", connection_string=self.url)
        await self.mirror_to(**self.db9.config, dbName="team")
        await self.write(put, "kept")
        self.assertEqual((self.contents(), self.db9.calls), (["kept"], ["GET"]))

    async def test_its_api_is_asked_through_the_users_proxy(self):
        proxy = Proxy(self, self.db9.server_port)
        self.config.environ = {"HTTP_PROXY": proxy.url}
        await self.mirror_to(token=TOKEN, baseUrl="http://db9.test/api")
        await self.write(put, "kept")
        self.assertEqual(self.contents(), ["kept"])
        self.assertEqual(proxy.asked[0][0], "GET http://db9.test/api/customer/databases")

    async def test_a_refusal_is_explained_without_the_token(self):
        await self.mirror_to(**self.db9.config | {"token": f"not-{TOKEN}"})
        self.assertIn("answered 401 unknown: Bearer ***; check brain.token", self.log[0])
        await self.mirror_to(token=TOKEN, baseUrl=self.db9.config["baseUrl"] + "elsewhere")
        self.assertIn("is not db9's API", self.log[1])
