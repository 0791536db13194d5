import subprocess
import sys
from threading import Event

from twisted.internet.defer import DeferredList, gatherResults
from twisted.internet.threads import deferToThread
from twisted.trial.unittest import TestCase

from bantou_tx.errors import Invalid, StoreUnavailable
from bantou_tx.store import facts, journal
from tests.support.store import new_clock, open_store, scratch

WRITE_AND_DIE = """
import os, sys
from pathlib import Path
from twisted.internet import reactor
from bantou_tx.store import Store, facts

store = Store(Path(sys.argv[1]), reactor, reactor)
for number in range(50):
    receipt = store.write(facts.put, f"fact {number}", number)
receipt.addCallback(lambda _: os.kill(os.getpid(), 9))
reactor.run()
"""


def note(tx, name, value=True):
    facts.put(tx, name, value)
    tx.record("fact.noted", name)
    return name


def names(tx):
    return tx.column("SELECT name FROM facts ORDER BY name")


class StoreTestCase(TestCase):
    def setUp(self):
        self.store = open_store(self, new_clock())
        self.commits = []
        self.store.watch(lambda changes: self.commits.append([c.agent for c in changes]))

    async def occupy_writer(self):
        """Until the result is set, the writer is inside a transaction that has noted `busy`."""
        entered, leave = Event(), Event()
        self.addCleanup(leave.set)

        def occupy(tx):
            facts.put(tx, "busy", True)
            entered.set()
            leave.wait(60)

        self.store.write(occupy)
        self.assertTrue(await deferToThread(entered.wait, 60))
        return leave

    async def together(self, *rules):
        """Hands the rules in while the writer is busy. Gives each one's result or error."""
        leave = await self.occupy_writer()
        writes = [self.store.write(rule) for rule in rules]
        leave.set()
        outcomes = await DeferredList(writes, consumeErrors=True)
        return [outcome if ok else outcome.value for ok, outcome in outcomes]


class DurabilityTests(StoreTestCase):
    async def test_what_has_a_receipt_survives_a_kill(self):
        path = scratch(self) / "bantou.db"
        child = subprocess.run([sys.executable, "-c", WRITE_AND_DIE, path], timeout=100)
        self.assertEqual(child.returncode, -9)
        self.assertEqual(len(await open_store(self, new_clock(), path).read(names)), 50)

    async def test_commits_are_synced_to_a_write_ahead_log(self):
        settings = await self.store.write(
            lambda tx: (tx.value("PRAGMA journal_mode"), tx.value("PRAGMA synchronous"))
        )
        self.assertEqual(settings, ("wal", 2))

    async def test_the_files_are_private(self):
        await self.store.write(note, "a")
        modes = {
            file.name: file.stat().st_mode & 0o777 for file in self.store.path.parent.iterdir()
        }
        self.assertEqual(modes, {f"bantou.db{end}": 0o600 for end in ("", "-wal", "-shm")})

    async def test_closing_finishes_what_was_handed_in_and_refuses_the_rest(self):
        leave = await self.occupy_writer()
        accepted = self.store.write(note, "accepted")
        closed = self.store.close()
        self.failureResultOf(self.store.write(note, "late"), StoreUnavailable)
        self.failureResultOf(self.store.read(names), StoreUnavailable)
        leave.set()
        await closed
        self.assertEqual(self.successResultOf(accepted), "accepted")
        reopened = open_store(self, new_clock(), self.store.path)
        self.assertEqual(await reopened.read(names), ["accepted", "busy"])


class SharedCommitTests(StoreTestCase):
    async def test_concurrent_writes_share_one_commit_in_order(self):
        results = await self.together(*(lambda tx, n=name: note(tx, n) for name in "cab"))
        self.assertEqual((results, self.commits), (list("cab"), [list("cab")]))

    async def test_a_bad_rule_changes_nothing_and_spares_its_neighbours(self):
        def refuse(tx):
            note(tx, "refused")
            raise Invalid("no")

        def crash(tx):
            note(tx, "crashed")
            tx.execute("INSERT INTO facts VALUES ('a', 'again')")

        a, refused, crashed, b = await self.together(
            lambda tx: note(tx, "a"), refuse, crash, lambda tx: note(tx, "b")
        )
        self.assertEqual((a, type(refused), b), ("a", Invalid, "b"))
        self.assertIn("unique", str(crashed).lower())
        self.assertEqual(self.commits, [["a", "b"]])
        self.assertEqual(await self.store.read(names), ["a", "b", "busy"])

    async def test_a_change_that_the_journal_cannot_hold_fails_alone(self):
        def unprintable(tx):
            note(tx, "odd")
            tx.record("fact.noted", what=object())

        a, odd = await self.together(lambda tx: note(tx, "a"), unprintable)
        self.assertEqual((a, type(odd)), ("a", TypeError))
        self.assertEqual(await self.store.read(names), ["a", "busy"])

    async def test_one_rules_turn_is_not_the_next_ones(self):
        results = await self.together(lambda tx: setattr(tx, "turn", 5), lambda tx: tx.turn)
        self.assertEqual(results, [None, None])

    async def test_a_caller_that_gives_up_spares_its_neighbours(self):
        leave = await self.occupy_writer()
        abandoned, wanted = self.store.write(note, "a"), self.store.write(note, "b")
        abandoned.addErrback(lambda _: None).cancel()
        leave.set()
        self.assertEqual(await wanted, "b")


class FullDiskTests(StoreTestCase):
    def leave_room(self, pages):
        return self.store.write(
            lambda tx: tx.value(f"PRAGMA max_page_count = {tx.value('PRAGMA page_count') + pages}")
        )

    async def test_a_write_that_does_not_fit_fails_alone(self):
        await self.leave_room(2)
        a, large, b = await self.together(
            lambda tx: note(tx, "a"),
            lambda tx: note(tx, "large", "x" * 10**6),
            lambda tx: note(tx, "b"),
        )
        self.assertEqual((a, type(large), b), ("a", StoreUnavailable, "b"))
        self.assertIn("full", str(large))
        self.assertEqual(await self.store.read(names), ["a", "b", "busy"])
        self.assertEqual([c.agent for c in await self.store.read(journal.after, 0, 9)], ["a", "b"])

    async def test_the_caller_is_told_why_and_the_store_recovers_once_there_is_room(self):
        await self.leave_room(0)
        write = self.store.write(note, "large", "x" * 10**6)
        self.assertIn("full", str(await self.assertFailure(write, StoreUnavailable)))
        await self.leave_room(1000)
        await self.store.write(note, "large", "x" * 10**6)
        self.assertEqual(self.commits, [["large"]])


class ReadTests(StoreTestCase):
    async def test_a_read_sees_the_last_commit_and_does_not_wait_for_the_writer(self):
        await self.store.write(note, "a")
        await self.occupy_writer()
        self.assertEqual(await self.store.read(names), ["a"])

    async def test_a_read_cannot_write(self):
        await self.assertFailure(self.store.read(note, "a"), StoreUnavailable)
        self.assertEqual(await self.store.read(names), [])

    async def test_a_read_that_stops_early_does_not_pin_an_old_view(self):
        def first_name(tx):
            rows = tx.stream("SELECT name FROM facts")
            raise Invalid(next(iter(rows))[0])

        await gatherResults([self.store.write(note, name) for name in "abc"])
        reads = [self.store.read(first_name) for _ in range(9)]
        failures = await DeferredList(reads, consumeErrors=True)
        await self.store.write(note, "d")
        views = await gatherResults([self.store.read(names) for _ in failures])
        self.assertEqual(views, [list("abcd")] * 9)


class JournalTests(StoreTestCase):
    async def test_a_watcher_can_ask_for_some_kinds(self):
        heard = []
        self.store.watch(lambda changes: heard.append([c.kind for c in changes]), "task.")
        await self.store.write(lambda tx: tx.record("turn.started"))
        await self.store.write(lambda tx: [tx.record("task.created"), tx.record("context.set")])
        self.assertEqual(heard, [["task.created"]])

    async def test_a_cursor_misses_nothing_across_a_restart(self):
        await self.store.write(note, "seen")
        cursor = await self.store.read(journal.head)
        await self.together(lambda tx: note(tx, "a"), lambda tx: note(tx, "b"))
        await self.store.close()
        store = open_store(self, new_clock(), self.store.path)
        await store.write(note, "c")
        pages = []
        while page := await store.read(journal.after, cursor, 2):
            pages.append([(change.seq, change.agent) for change in page])
            cursor = page[-1].seq
        self.assertEqual(pages, [[(2, "a"), (3, "b")], [(4, "c")]])

    async def test_a_watcher_gets_the_stored_rows_until_it_stops(self):
        seen = []
        stop = self.store.watch(seen.extend)
        await self.store.write(lambda tx: tx.record("task.created", "dev", task="t1"))
        self.assertEqual(seen, await self.store.read(journal.after, 0, 9))
        stop()
        await self.store.write(note, "later")
        self.assertEqual(len(seen), 1)

    async def test_a_failing_watcher_spares_the_writer_and_the_other_watchers(self):
        seen = []
        self.store.watch(lambda changes: 1 / 0)
        self.store.watch(seen.extend)
        self.assertEqual(await self.store.write(note, "a"), "a")
        self.assertEqual((len(seen), len(self.flushLoggedErrors(ZeroDivisionError))), (1, 1))
