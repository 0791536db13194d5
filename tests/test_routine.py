from twisted.internet.task import Clock
from twisted.trial.unittest import SynchronousTestCase

from bantou_tx import times
from bantou_tx.concurrency.routine import Routine


class SettableClock:
    """As in the daemon, setting it does not move its timers."""

    def __init__(self):
        self.timers, self.offset = Clock(), 0
        self.callLater = self.timers.callLater

    def seconds(self):
        return self.timers.seconds() + self.offset


class ClockSteps(SynchronousTestCase):
    def setUp(self):
        self.clock, self.runs = SettableClock(), []

        async def step():
            self.runs.append(self.clock.timers.seconds())
            return times.now(self.clock) + 150 * times.SECOND

        Routine(self.clock, "a test", step).wake()

    def test_a_step_back_does_not_lengthen_the_wait(self):
        self.clock.offset = -600
        self.clock.timers.pump([1] * 300)
        self.assertEqual(self.runs, [0, 150, 300])

    def test_a_step_past_the_due_time_is_noticed_within_a_minute(self):
        self.clock.offset = 600
        self.clock.timers.pump([1] * 60)
        self.assertEqual(self.runs, [0, 60])
