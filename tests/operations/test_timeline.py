from bantou_tx import times
from bantou_tx.operations import timeline
from bantou_tx.times import MINUTE
from tests.support.board import BoardTestCase, add_turn


class TimelineTests(BoardTestCase):
    def ago(self, minutes):
        return times.now(self.clock) - minutes * MINUTE

    def ran(self, began, ended=None):
        """Both in minutes ago."""
        return self.do(add_turn, "dev", self.ago(began), ended and self.ago(ended)).id

    def ids(self, **window):
        return [turn["id"] for turn in self.call("turn.timeline", **window)["turns"]]

    def test_a_window_has_each_turn_that_ran_at_any_moment_of_it(self):
        running, very_long, before = self.ran(900), self.ran(800, 10), self.ran(400, 370)
        into, within, out_of = self.ran(365, 350), self.ran(340, 330), self.ran(310, 290)
        after = self.ran(280, 270)
        self.assertEqual(self.ids(), [running, very_long])
        self.assertEqual(self.call("turn.timeline")["earlier"], self.ago(60))
        self.assertEqual(self.ids(until=self.ago(300)), [running, very_long, into, within, out_of])
        self.assertEqual(self.ids(minutes=380)[2::4], [before, after])

    def test_going_earlier_meets_every_turn_and_skips_idle_days(self):
        self.patch(timeline, "MOST_SPANS", 3)
        ends = (9000, 50, 40, 40, 40, 40, 40, 30, 20, 10, 5)
        made, seen, until = {self.ran(end + 1, end) for end in ends}, [], None
        for _ in ends:
            window = self.call("turn.timeline", until=until)
            seen.append({turn["id"] for turn in window["turns"]})
            if not (until := window.get("earlier")):
                break
        self.assertEqual(list(map(len, seen)), [3, 1, 5, 6, 1])
        self.assertEqual(set().union(*seen), made)
