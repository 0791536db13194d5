import os
import time
from unittest import mock

from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.config.cron import next_after
from bantou_tx.times import to_iso
from tests.support.iso import from_iso

NEW_YORK = "America/New_York"


def firings(line, after, count=1, zone="UTC"):
    """Times are in UTC, in 2027, as `MM-DDTHH:MM`."""
    ms = from_iso(f"2027-{after}Z")
    return [to_iso(ms := next_after(line, zone, ms))[5:16] for _ in range(count)]


class Lines(SynchronousTestCase):
    def test_lines_are_read_as_people_write_them(self):
        expected = {
            "0 9 * * MON-FRI": "01-04T09:00",
            "0 9 * * 7": "01-03T09:00",
            "0 9 * * sat-sun": "01-03T09:00",
            "@daily": "01-03T00:00",
            "@monthly": "02-01T00:00",
            " */15\t* * * * ": "01-02T09:15",
        }
        for line, firing in expected.items():
            self.assertEqual(firings(line, after="01-02T09:00"), [firing], line)

    def test_either_the_day_or_the_weekday_may_match(self):
        self.assertEqual(firings("0 0 5 * MON", "01-02T00:00", 2), ["01-04T00:00", "01-05T00:00"])

    def test_a_bad_line_is_refused(self):
        for line in "* * * *", "* * * * * *", "*/0 * * * *", "0 0 * * 5-1", "0 0 30 2 *", "@reboot":
            self.assertRaises(ValueError, next_after, line, None, 0)

    def test_a_bad_zone_is_refused(self):
        for zone in "Mars", "America", "../etc/passwd", "/etc/localtime":
            self.assertRaises(ValueError, next_after, "@daily", zone, 0)


class ClockChanges(SynchronousTestCase):
    zone = NEW_YORK

    def test_a_skipped_time_fires_once(self):
        self.assertEqual(
            firings("30 2 * * *", "03-14T00:00", 2, self.zone), ["03-14T07:00", "03-15T06:30"]
        )

    def test_a_repeated_time_fires_once(self):
        self.assertEqual(
            firings("30 1 * * *", "11-07T00:00", 2, self.zone), ["11-07T05:30", "11-08T06:30"]
        )
        self.assertEqual(firings("30 1 * * *", "11-07T06:10", 1, self.zone), ["11-08T06:30"])

    def test_an_hourly_line_keeps_its_pace(self):
        self.assertEqual(
            firings("@hourly", "11-07T04:30", 3, self.zone),
            ["11-07T05:00", "11-07T06:00", "11-07T07:00"],
        )


class ClockChangesOfTheMachine(ClockChanges):
    zone = None

    def setUp(self):
        self.addCleanup(time.tzset)
        patch = mock.patch.dict(os.environ, TZ=NEW_YORK)
        patch.start()
        self.addCleanup(patch.stop)
        time.tzset()
