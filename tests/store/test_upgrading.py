"""A store in the released format opens, with its open mail and its figures as they were."""

import random
import shutil
from itertools import product

from twisted.trial.unittest import TestCase

from bantou_tx.agents import directory, tallies
from bantou_tx.agents.guards import ledger
from bantou_tx.agents.turns import Turn
from bantou_tx.mail import mailbox
from bantou_tx.runtimes.events import Spend
from bantou_tx.store import schema
from bantou_tx.store.database import Database
from bantou_tx.store.postgres.database import PostgresDatabase
from bantou_tx.store.transaction import placeholders
from bantou_tx.times import DAY, SECOND
from tests.support import postgres, scanning
from tests.support.store import START, scratch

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
ADD_DEV = """INSERT INTO agents (address, kind, template, position, lifecycle, model, runtime)
    VALUES ('dev', 'member', 'dev', 1, 'on-demand', 'high', 'claude')"""
ADD_TURN = """INSERT INTO turns (agent, started_at, finished_at, outcome, runtime, account, chain,
    retries, resumed, result, error, progress, used_tools, denied)
    VALUES (?, ?, ?, ?, 'claude', '', 1, 0, 0, '', '', 0, 0, '[]')"""
ADD_LANDED_CAPSULE = """INSERT INTO capsules (updated_at, id, task_id, stage, status, owner_agent,
    reviewer, branch, base_commit, created_at, version, allowed_paths, blocked_by, goal, acceptance)
    VALUES (?, 'c1', 't1', 'landed', 'merged', 'dev', 'qa', 'b', 'c', 0, 1, '[]', '[]', 'g', 'a')"""


class Upgrade:
    def open_as_released(self):
        released = scratch(self)
        for step in sorted(schema.MIGRATIONS.glob("*.sql"))[:RELEASED_FORMAT]:
            shutil.copy(step, released)
        patch = self.patch(schema, "MIGRATIONS", released)
        database = self.open()
        patch.restore()
        return database

    def test_usage_and_metrics_are_as_they_were_and_go_on_from_there(self):
        dice, now = random.Random(15), START * SECOND
        database = self.open_as_released()
        with database.writing(now) as tx:
            tx.execute(ADD_DEV)
            for turn in range(-3, 60):
                agent, task = dice.choice(["dev", "cap:a"]), dice.choice([None, "t1", "t2"])
                at = now - dice.choice([0, 1, 2, 29, 31]) * DAY
                ending = dice.choice([(None, None), (at, "completed"), (at, "steered")])
                tx.execute(ADD_TURN, agent, at - 900, *ending)
                days = [ledger.day_of(at - back * DAY).isoformat() for back in range(3)]
                for model, day in dice.sample(list(product(["opus", "gpt"], days)), 3):
                    tokens = [dice.randrange(1000) for _ in range(4)]
                    usd = dice.choice([None, dice.randrange(1000) / 1000])
                    row = (turn, model, day, agent, task, *tokens, usd)
                    tx.execute(f"INSERT INTO spends VALUES ({placeholders(row)})", *row)
            tx.execute(ADD_LANDED_CAPSULE, now)
        database.close()

        database = self.open()
        self.addCleanup(database.close)
        with database.writing(now) as tx:
            scanning.assert_sums_are_right(tx, self)
            self.assertEqual(tx.rows("SELECT * FROM task_landings"), [("t1", now)])
        with database.writing(now + DAY) as tx:
            for id, agent, task in tx.rows("SELECT DISTINCT turn, agent, task FROM spends"):
                turn = Turn(id, agent, "claude", None, "", now, task=task)
                ledger.charge(tx, turn, [Spend("opus", 5000, 5000, usd=4)])
            tallies.move_mark(tx)
            scanning.assert_sums_are_right(tx, self)

    def test_each_message_has_the_address_that_its_answer_went_to(self):
        database = self.open_as_released()
        with database.writing(0) as tx:
            tx.execute_many(
                "INSERT INTO messages (mailbox, sender, kind, from_peer, body, priority, sent_at)"
                " VALUES (?, ?, ?, ?, '1', 1, 0)",
                [row[:-1] for row in MAIL],
            )
            centers = [("a", "center02"), ("by-hand", "cli"), ("adopted", None)]
            tx.execute_many("INSERT INTO caps (id, center) VALUES (?, ?)", centers)
            tx.execute(ADD_DEV)
        database.close()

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
