import os
import random

from bantou_tx.agents import directory, sessions, turns
from bantou_tx.agents.guards import approvals, ledger
from bantou_tx.board.search.index import catch_up
from bantou_tx.mail import mailbox
from bantou_tx.notifications import notices
from bantou_tx.runtimes.events import PermissionRequest, Spend
from bantou_tx.store import Transaction, idempotency, journal
from bantou_tx.triggers import bursts
from bantou_tx.triggers.deliveries import Delivery
from bantou_tx.upkeep import history
from bantou_tx.upkeep.retention import Retention
from tests.support.core import PartTestCase
from tests.support.daemon import member

DAY = 86_400
MB = 1024 * 1024


def post(tx, state="settled", text="hello", sender="qa", to="dev"):
    message = mailbox.get(tx, mailbox.post(tx, to, sender, "message", text))
    mailbox.move(tx, [message], state)
    return message


def begin(tx, *messages, **fields):
    turn = turns.Turn(0, "dev", "claude", None, "", tx.now, **fields)
    turns.start(tx, directory.get(tx, "dev"), turn, list(messages))
    return turn


def finish(tx, turn, state="settled"):
    turn.finished_at, turn.outcome, turn.result = tx.now, "completed", "done"
    turns.save(tx, turn)
    mailbox.move(tx, mailbox.of_turn(tx, turn.id), state)
    tx.execute("UPDATE agents SET turn = NULL")
    tx.record("turn.finished", "dev", id=turn.id)
    return turn


class RetentionTestCase(PartTestCase):
    async def setUp(self):
        super().setUp()
        await self.limit()
        await self.start(self.new(Retention))

    async def limit(self, **retention):
        await self.configure(agents=[member("dev", events=["ci"])], retention=retention)


class ByAge(RetentionTestCase):
    async def test_only_old_settled_mail_goes_and_takes_its_search_rows(self):
        states = ["waiting", "leased", "held", "dead"]
        await self.write(lambda tx: [post(tx, state) for state in (states + ["settled"] * 500)])
        await self.advance(29 * DAY)
        await self.write(post)
        await catch_up(self.store)
        await self.advance(2 * DAY)
        self.assertEqual(await self.column("SELECT state FROM messages"), [*states, "settled"])
        self.assertEqual(await self.column("SELECT rowid FROM search_messages"), [1, 2, 3, 4, 505])

    async def test_mail_that_waited_long_stays_as_long_as_its_turn(self):
        message = await self.write(post, "waiting")
        await self.advance(40 * DAY)
        await self.write(lambda tx: finish(tx, begin(tx, message)))
        await self.advance(DAY)
        self.assertEqual(await self.column("SELECT seq FROM messages"), [message.seq])

    async def test_turns_go_unless_something_needs_them_and_usage_stays(self):
        def run(tx):
            first = finish(tx, begin(tx, post(tx)))
            ledger.charge(tx, first, [Spend("m", 7, 3)])
            approvals.ask(tx, first, PermissionRequest("1", "Bash", {}), 0, is_heard=False)
            dead = post(tx)
            for _ in range(2):
                finish(tx, begin(tx, dead), "dead")
            tx.turn = finish(tx, begin(tx)).id
            post(tx, "held")
            tx.turn = None
            finish(tx, begin(tx))
            begin(tx)
            finish(tx, begin(tx))

        await self.write(run)
        await self.advance(31 * DAY)
        self.assertEqual(await self.column("SELECT id FROM turns ORDER BY id"), [2, 3, 4, 6, 7])
        self.assertEqual(await self.column("SELECT turn FROM deliveries"), [2, 3])
        self.assertEqual(await self.column("SELECT id FROM approvals"), [])
        [line] = await self.store.read(ledger.summary, "agent", 60, None)
        self.assertEqual((line.turns, line.input_tokens), (1, 7))

    async def test_kept_turns_leave_the_sums_of_the_metrics_after_30_days(self):
        await self.limit(days=365)
        await self.write(lambda tx: finish(tx, begin(tx)))
        self.assertEqual(await self.column("SELECT runs FROM tallies"), [1])
        await self.advance(31 * DAY)
        self.assertEqual(await self.column("SELECT id FROM turns"), [1])
        self.assertEqual(await self.column("SELECT runs FROM tallies"), [])

    async def test_the_journal_keeps_its_last_row_and_what_is_still_to_be_notified(self):
        await self.write(post, to="human")
        unposted = await self.write(notices.switch, True) + 1
        await self.write(post, to="human")
        head = await self.store.read(journal.head)
        await self.advance(31 * DAY)
        self.assertEqual(await self.column("SELECT seq FROM journal"), [unposted, head])

    async def test_idempotency_keys_last_at_least_a_day(self):
        await self.limit(days=0.01)
        await self.write(lambda tx: [idempotency.once(tx, "s", str(n), int) for n in range(450)])
        await self.advance(DAY / 2)
        self.assertEqual(await self.column("SELECT count(*) FROM requests"), [450])
        await self.advance(DAY)
        self.assertEqual(await self.column("SELECT count(*) FROM requests"), [0])

    async def test_a_former_peer_stays_while_its_mail_may_be_answered(self):
        insert = (
            "INSERT INTO former_peers (id, name, hostname, resident) VALUES (?, 'n', 'h', FALSE)"
        )
        await self.write(lambda tx: tx.execute_many(insert, [("a",), ("b",)]))
        await self.write(post, "waiting", sender="peer:b")
        await self.advance(29 * DAY)
        self.assertEqual(await self.column("SELECT id FROM former_peers"), ["a", "b"])
        await self.advance(31 * DAY)
        self.assertEqual(await self.column("SELECT id FROM former_peers"), ["b"])

    async def test_a_hooks_deliveries_stay_as_long_as_their_message(self):
        await self.write(bursts.accept, Delivery("h", None, "d", "ci", None, "{}", "{}", None), 0)
        await self.write(bursts.close_due)
        await self.advance(31 * DAY)
        self.assertEqual(await self.column("SELECT id FROM hook_deliveries"), [1])
        await self.take("dev")
        await self.advance(DAY)
        for table in "hook_deliveries", "bursts", "burst_deliveries":
            self.assertEqual(await self.column(f"SELECT count(*) FROM {table}"), [0])

    async def test_no_step_scans_a_table(self):
        class Planner:
            def stream(_, sql, *args):
                plans.append((sql, args))
                return []

        plans = []
        for table in history.TABLES:
            history.find(Planner(), table, 0, 0)
        for sql, args in plans:
            plan = await self.store.read(lambda tx: tx.rows(f"EXPLAIN QUERY PLAN {sql}", *args))  # noqa: B023
            self.assertNotIn("SCAN", str(plan), sql)


class BySize(RetentionTestCase):
    async def fill(self, state):
        dice = random.Random(0)
        for _ in range(20):
            await self.write(post, state, dice.randbytes(25_000).hex())
            await self.advance(3600)

    async def test_the_oldest_history_goes_until_the_store_fits(self):
        await self.fill("settled")
        await catch_up(self.store)
        self.assertGreater(await self.store.read(Transaction.bytes_in_use), 3 * MB)
        await self.limit(storeMb=2)
        self.assertLessEqual(await self.store.read(Transaction.bytes_in_use), 2 * MB)
        left = await self.column("SELECT seq FROM messages")
        self.assertEqual(left, list(range(left[0], 21)))
        self.assertGreater(len(left), 3)

    async def test_open_mail_past_the_limit_stays_and_has_one_alert_until_it_fits(self):
        await self.fill("waiting")
        await self.limit(storeMb=1)
        await self.limit(storeMb=1)
        self.assertEqual(len(await self.waiting("dev")), 20)
        self.assertEqual([m.payload["reason"] for m in await self.waiting("human")], ["store_size"])
        await self.limit(storeMb=100)
        self.assertEqual(await self.waiting("human"), [])


class Logs(RetentionTestCase):
    def log(self, name, days_old=0, size=10):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"x" * size)
        os.utime(path, (self.clock.seconds() - days_old * DAY,) * 2)
        return path

    def left(self):
        return sorted(str(path.relative_to(self.root)) for path in self.root.rglob("*.json*"))

    async def test_old_session_logs_go_and_nothing_else(self):
        kept = ["caps/a/data.jsonl", "caps/a/logs/center.json", "caps/a/logs/reports.jsonl"]
        kept += ["elsewhere/mine.jsonl"]
        for name in *kept, "caps/a/logs/s.jsonl", "logs/dev/s.jsonl":
            self.log(name, days_old=31)
        self.log("logs/dev/young.jsonl", days_old=29)
        (self.root / "caps/b").mkdir()
        (self.root / "caps/b/logs").symlink_to(self.root / "elsewhere")
        await self.advance(900)
        self.assertEqual(self.left(), [*kept, "logs/dev/young.jsonl"])

    async def test_the_oldest_go_until_the_rest_fit(self):
        for age in range(4):
            self.log(f"logs/dev/{age}.jsonl", age, size=400_000)
        await self.limit(logsMb=1)
        self.assertEqual(self.left(), ["logs/dev/0.jsonl", "logs/dev/1.jsonl"])

    async def test_a_running_turns_log_goes_only_once_the_turn_has_ended(self):
        path = self.log("logs/dev/s.jsonl", size=2 * MB)
        await self.write(sessions.keep, "dev", "claude", "s")
        turn = await self.write(begin, session_id="s", log=str(path))
        await self.limit(logsMb=1)
        self.assertEqual(self.left(), ["logs/dev/s.jsonl"])
        await self.store.write(finish, turn)
        await self.write(begin, session_id="s")
        self.assertEqual(self.left(), [])
        self.assertNotEqual((await self.store.read(turns.get, turn.id)).log, str(path))
