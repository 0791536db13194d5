"""A store in the released format opens, and its open mail is answered where it would have been."""

import shutil

from twisted.trial.unittest import TestCase

from bantou_tx.agents import directory
from bantou_tx.mail import mailbox
from bantou_tx.store import schema
from bantou_tx.store.database import Database
from bantou_tx.store.postgres.database import PostgresDatabase
from tests.support import postgres
from tests.support.store import scratch

RELEASED_FORMAT = 9
MAIL = [
    # mailbox, sender, kind, from_peer; and where the answer goes
    ("dev", "ann@desk", "message", "abcd1234", "peer:abcd1234"),
    ("human", "dev", "report", None, "dev"),
    ("cap:a", "peer:center01", "kick", None, "peer:center01"),
    ("cap:a", "worker:w", "report", None, "peer:center02"),
    ("cap:by-hand", "worker:w", "report", None, "human"),
    ("cap:adopted", "worker:w", "report", None, "human"),
]


class Upgrade:
    def test_each_message_has_the_address_that_its_answer_went_to(self):
        released = scratch(self)
        for step in sorted(schema.MIGRATIONS.glob("*.sql"))[:RELEASED_FORMAT]:
            shutil.copy(step, released)
        patch = self.patch(schema, "MIGRATIONS", released)
        database = self.open()
        with database.writing(0) as tx:
            tx.execute_many(
                "INSERT INTO messages (mailbox, sender, kind, from_peer, body, priority, sent_at)"
                " VALUES (?, ?, ?, ?, '1', 1, 0)",
                [row[:-1] for row in MAIL],
            )
            centers = [("a", "center02"), ("by-hand", "cli"), ("adopted", None)]
            tx.execute_many("INSERT INTO caps (id, center) VALUES (?, ?)", centers)
            tx.execute(
                "INSERT INTO agents (address, kind, template, position, lifecycle, model, runtime)"
                " VALUES ('dev', 'member', 'dev', 1, 'on-demand', 'high', 'claude')"
            )
        database.close()

        patch.restore()
        database = self.open()
        self.addCleanup(database.close)
        with database.reading(0) as tx:
            found = [mailbox.get(tx, seq).reply_to for seq in range(1, len(MAIL) + 1)]
            self.assertEqual(found, [row[-1] for row in MAIL])
            self.assertEqual(directory.get(tx, "dev").preparing, "")


class SqliteUpgrade(Upgrade, TestCase):
    def setUp(self):
        path = scratch(self) / "bantou.db"
        self.open = lambda: Database.open(path)


class PostgresUpgrade(Upgrade, TestCase):
    def setUp(self):
        url = postgres.new_database(self)
        self.open = lambda: PostgresDatabase(url).migrate()
