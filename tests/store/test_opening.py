import sqlite3
from contextlib import closing

from twisted.trial.unittest import TestCase

from bantou_tx.config.schema import Config
from bantou_tx.errors import StartupError, StoreUnavailable
from bantou_tx.store import facts, schema
from bantou_tx.store.database import Database
from bantou_tx.workspace import store_marker
from bantou_tx.workspace.layout import Layout
from tests.support.store import new_clock, open_store, scratch


class OpeningTests(TestCase):
    def setUp(self):
        self.path = scratch(self) / "bantou.db"

    def sql(self, statement):
        with closing(sqlite3.connect(self.path, isolation_level=None)) as connection:
            return connection.execute(statement).fetchall()

    def assert_refused(self, words):
        before = self.path.read_bytes()
        text = str(self.assertRaises(StartupError, Database.open, self.path))
        self.assertIn(words, text)
        self.assertIn(str(self.path), text)
        self.assertNotIn("\n", text)
        self.assertEqual(self.path.read_bytes(), before)

    def test_a_store_from_a_newer_version_is_left_alone(self):
        Database.open(self.path).close()
        self.sql("PRAGMA user_version = 9999")
        self.assert_refused("upgrade")

    def test_another_programs_database_is_left_alone(self):
        self.sql("CREATE TABLE recipes (name TEXT)")
        self.assert_refused("another program")

    def test_another_programs_version_number_is_not_taken_for_ours(self):
        self.sql("CREATE TABLE recipes (name TEXT)")
        self.sql("PRAGMA user_version = 9999")
        self.assert_refused("another program")

    def test_a_file_that_is_no_database_is_left_alone(self):
        self.path.write_text("shopping list\n" * 100)
        self.assert_refused("not a database")

    def test_a_truncated_store_is_left_alone(self):
        Database.open(self.path).close()
        self.path.write_bytes(self.path.read_bytes()[:6000])
        self.assert_refused("malformed")

    def test_a_missing_directory_is_named(self):
        path = self.path / "deeper" / "bantou.db"
        self.assertIn(str(path), str(self.assertRaises(StartupError, Database.open, path)))

    async def test_damage_that_shows_later_is_reported_as_the_stores_failure(self):
        Database.open(self.path).close()
        [(page,)] = self.sql("SELECT rootpage FROM sqlite_master WHERE name = 'facts'")
        [(size,)] = self.sql("PRAGMA page_size")
        with self.path.open("r+b") as file:
            file.seek((page - 1) * size)
            file.write(b"\xff" * size)
        store = open_store(self, new_clock(), self.path)
        for attempt in (store.read(facts.get, "a"), store.write(facts.put, "a", 1)):
            self.assertIn("malformed", str(await self.assertFailure(attempt, StoreUnavailable)))

    def test_migrations_run_once_each_and_all_or_none(self):
        steps = scratch(self)
        self.patch(schema, "MIGRATIONS", steps)
        (steps / "0001_a.sql").write_text("CREATE TABLE a (n); INSERT INTO a VALUES (1);\n")
        Database.open(self.path).close()
        (steps / "0002_b.sql").write_text("INSERT INTO a VALUES (2);\n")
        (steps / "0003_c.sql").write_text("INSERT INTO missing VALUES (3);\n")
        self.assertRaises(StartupError, Database.open, self.path)
        self.assertEqual(self.sql("SELECT n FROM a"), [(1,)])
        (steps / "0003_c.sql").write_text("INSERT INTO a VALUES (3);\n")
        for _ in range(2):
            Database.open(self.path).close()
        self.assertEqual(self.sql("SELECT n FROM a"), [(1,), (2,), (3,)])


class LostStoreTests(TestCase):
    def setUp(self):
        self.layout = Layout(Config(workspace=str(scratch(self))))

    def test_only_a_workspace_that_had_a_store_misses_it(self):
        store = self.layout.store
        self.assertIsNone(store_marker.loss(self.layout))
        Database.open(store).close()
        store_marker.place(self.layout)
        self.assertIsNone(store_marker.loss(self.layout))
        for content in b"", b"\n", bytes(8192):
            store.write_bytes(content)
            self.assertIn("has been emptied", store_marker.loss(self.layout))
        store.unlink()
        self.assertIn("is missing", store_marker.loss(self.layout))
        (self.layout.root / store_marker.NAME).unlink()
        self.assertIsNone(store_marker.loss(self.layout))

    def test_a_wal_without_its_store_is_not_given_up(self):
        (self.layout.root / "bantou.db-wal").write_bytes(b"the last commits")
        self.assertIn("move bantou.db-wal away", store_marker.loss(self.layout))
