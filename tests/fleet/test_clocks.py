import os
import time

from tests.fleet.fixture import FleetTestCase
from tests.support.daemon import member
from tests.support.long import long
from tests.support.waiting import until

LEASE_MS = 6000
SET_THE_WALL_CLOCK = """
import pathlib, time
real, offset = time.time, pathlib.Path(__file__).with_name("offset")
time.time = lambda: real() + float(offset.read_text())
"""


class ClockTests(FleetTestCase):
    def set_clock(self, seconds):
        (self.root / "draft").write_text(str(seconds))
        os.replace(self.root / "draft", self.root / "site/offset")

    @long
    def test_a_host_keeps_its_lease_and_its_turn_whichever_way_its_clock_steps(self):
        (site := self.root / "site").mkdir()
        (site / "sitecustomize.py").write_text(SET_THE_WALL_CLOCK)
        self.set_clock(0)
        config = {"agents": [member("dev", label="a")], "fleet": {"leaseMs": LEASE_MS}}
        a = self.host("a", config, env={"PYTHONPATH": str(site)}).start()
        b = self.host("b", config).start()
        number = b.send("dev", "in mid-turn [[wait:steps]]")
        self.wait_until_asked("in mid-turn")

        def renewed_at():
            return self.sql("SELECT renewed_at FROM hosts WHERE name = 'a'")[0][0]

        for offset in (-600, 600):
            self.set_clock(offset)
            self.assertApproximates(a.now(), time.time() + offset, 60)
            lease_end = renewed_at() + LEASE_MS
            until(lambda end=lease_end: renewed_at() > end or b.alerts("host_lost"))
            self.assertEqual(b.alerts("host_lost"), [])

        self.model.release("steps")
        b.settled(number)
        self.assertEqual(b.outcomes("dev"), ["completed"])
        self.assertNotIn("stopping the turns", a.log)
