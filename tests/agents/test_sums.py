"""The sums that are kept as turns are written equal those worked out from every turn."""

import random

from bantou_tx.agents import directory, tallies, turns
from bantou_tx.agents.guards import ledger
from bantou_tx.agents.turns import Turn
from bantou_tx.runtimes.events import Spend
from bantou_tx.times import DAY, HOUR
from bantou_tx.upkeep import history
from tests.support import scanning
from tests.support.board import BoardTestCase, run

[TURNS] = (table for table in history.TABLES if table.name == "turns")


class Life:
    """A team's days, with turns across midnight, corrected totals, workers and pruning."""

    def __init__(self, seed):
        self.dice, self.running = random.Random(seed), []

    def totals(self):
        dice = self.dice
        return [
            Spend(
                model,
                *(dice.randrange(1000) for _ in range(4)),
                dice.choice([None, 0, dice.randrange(10**6) / 10**6]),
            )
            for model in dice.sample(["opus", "haiku", "gpt"], dice.randrange(3))
        ]

    def start(self, tx):
        agent, task = self.dice.choice(["dev", "qa", "cap:a"]), self.dice.choice([None, "t1", "t2"])
        turn = Turn(0, agent, "claude", None, "", tx.now, task=task)
        turns.start(tx, directory.get(tx, agent), turn, [])
        self.running.append(turn)
        return turn

    def spend(self, tx):
        ledger.charge(tx, self.dice.choice(self.running or [self.start(tx)]), self.totals())

    def finish(self, tx):
        self.spend(tx)
        turn = self.running.pop(0)
        turn.finished_at = tx.now
        for _ in range(self.dice.choice([1, 2])):
            turn.outcome = self.dice.choice(["completed", "steered", "crashed"])
            turns.save(tx, turn)

    def spend_as_worker(self, tx):
        worker = Turn(-self.dice.randrange(1, 3), "cap:a", "claude", None, "", tx.now)
        day = ledger.day_of(tx.now - self.dice.randrange(4) * DAY).isoformat()
        ledger.charge_day(tx, worker, day, self.totals())

    def prune(self, tx):
        before = tx.now - self.dice.choice([7, 30, 365]) * DAY
        if keys := history.find(tx, TURNS, before, 0)[0]:
            history.delete(tx, TURNS, keys)
        tallies.move_mark(tx)

    def go_on(self, tx):
        steps = [self.start, self.spend, self.finish, self.finish, self.spend_as_worker, self.prune]
        for step in self.dice.choices(steps, k=4):
            step(tx)

    def pause(self):
        """In seconds. Now and then the clock is set back."""
        return self.dice.choice([1, 1, 5, 9, 13, 24, 24, -30, 200, 400, -300]) * HOUR / 1000


class SumTests(BoardTestCase):
    def setUp(self):
        super().setUp()
        self.do(directory.add, "cap:a", "cap", None, "on-demand", "standard", "claude")

    def test_they_equal_a_scan_through_midnights_workers_pruning_and_a_clock_set_back(self):
        life = Life(15)
        for _ in range(50):
            self.do(life.go_on)
            self.clock.advance(life.pause())
            self.do(scanning.assert_sums_are_right, self)
            self.do(scanning.assert_charts_are_right, self)
        self.assertTrue(self.do(scanning.tally))

    def test_a_turn_counts_for_30_days_to_the_millisecond_wherever_the_mark_is(self):
        self.patch(tallies, "STEP_TURNS", 2)

        def finish(tx, ages):
            for age in ages:
                turn = Turn(0, "dev", "claude", None, "", 0, finished_at=tx.now - age)
                turns.start(tx, directory.get(tx, "dev"), turn, [])

        self.do(finish, [90 * DAY] * 4 + [days * DAY for days in range(28, 40)] + [30 * DAY + 1])
        steps = 0
        while self.do(tallies.move_mark):
            steps += 1
            self.assertEqual(self.do(tallies.of_team)[0][:2], ("dev", 3))
        self.assertEqual(steps, 4)
        # Now the sums alone hold the answer.
        self.assertEqual(self.do(lambda tx: tx.rows("SELECT runs FROM tallies")), [(3,)])


class CostTests(BoardTestCase):
    def steps(self, tx):
        """How many instructions SQLite runs to answer, and to charge."""
        counted = []
        connection = tx._cursor.connection
        connection.set_progress_handler(lambda: counted.append(1), 1)
        for by in ("agent", "task", "model", "day"):
            for agent in (None, "dev"):
                ledger.summary(tx, by, 2, agent)
        ledger.summary(tx, "agent", 3000, None)
        run(tx, "usage.daily", days=2)
        run(tx, "usage.landed")
        tallies.of_team(tx)
        worker = Turn(-tx.now, "dev", "claude", None, "", tx.now)
        ledger.charge(tx, worker, [Spend("opus", 1, 1)])
        connection.set_progress_handler(None, 1)
        return len(counted)

    def work(self, days, each_day):
        def take_turns(tx):
            for _ in range(each_day):
                turn = Turn(0, "dev", "claude", None, "", tx.now, finished_at=tx.now)
                turns.start(tx, directory.get(tx, "dev"), turn, [])
                ledger.charge(tx, turn, [Spend("opus", 1, 1, 1, 1, 0.5)])
            tallies.move_mark(tx)

        for _ in range(days):
            self.clock.advance(DAY / 1000)
            self.do(take_turns)
        return self.do(self.steps)

    def test_reading_and_writing_take_no_more_work_after_a_long_history(self):
        early = self.work(days=3, each_day=1)
        self.assertLess(self.work(days=60, each_day=10), 1.1 * early)
