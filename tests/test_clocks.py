from types import SimpleNamespace

from twisted.internet.task import Clock
from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.concurrency import clocks


class Clocks(SynchronousTestCase):
    def setUp(self):
        self.reactor, self.calls = Clock(), []
        self.reactor.callFromThread = lambda call: self.reactor.callLater(0, call)
        self.asleep = self.set_by = 0
        machine = SimpleNamespace(
            time=lambda: self.reactor.seconds() + self.set_by,
            clock_gettime=lambda _: self.reactor.seconds(),
            monotonic=lambda: self.reactor.seconds() - self.asleep,
        )
        self.patch(clocks, "time", machine)

    def limit(self, seconds):
        return clocks.RunningClock(self.reactor).callLater(seconds, self.calls.append, "over")

    def assert_left(self, seconds):
        self.reactor.pump([1] * (seconds - 1))
        self.assertEqual(self.calls, [])
        self.reactor.advance(1)
        self.assertEqual((self.calls, self.reactor.getDelayedCalls()), (["over"], []))

    def test_sleep_is_no_running_time(self):
        self.limit(60)
        for _ in range(2):
            self.asleep += 3600
            self.reactor.advance(3600)
        self.assert_left(60)

    def test_a_stop_counts_only_until_the_children_are_frozen(self):
        self.limit(60)
        self.reactor.advance(3600)
        self.assert_left(57)

    def test_a_cancelled_limit_leaves_no_tick(self):
        timer = self.limit(60)
        self.reactor.pump([1] * 5)
        timer.cancel()
        self.assertEqual((timer.active(), self.reactor.getDelayedCalls()), (False, []))

    def test_only_a_step_back_is_reported_and_only_once(self):
        clock = clocks.WallClock(self.reactor)
        clock.on_set_back = self.calls.append
        for step in (600, 0, -90, 0):
            self.set_by += step
            for _ in range(2):
                self.assertEqual(clock.seconds(), self.reactor.seconds() + self.set_by)
            self.reactor.advance(3600)
        self.assertEqual(self.calls, [90_000])
