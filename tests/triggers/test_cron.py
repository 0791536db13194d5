from twisted.internet.defer import gatherResults

from bantou_tx import times
from bantou_tx.agents import team
from bantou_tx.mail.mailbox import NORMAL
from bantou_tx.triggers import schedule
from bantou_tx.triggers.cron import Cron
from tests.support.core import PartTestCase
from tests.support.daemon import member
from tests.support.iso import from_iso

HOUR = 3600


class Firing(PartTestCase):
    """The clock starts on Friday 2027-01-15 at 08:00 UTC."""

    async def run_lines(self, *lines, timezone="UTC", **more):
        await self.configure(agents=[member("dev", crons=lines, timezone=timezone)], **more)
        if not self.parts:
            await self.start(self.new(Cron))

    async def restart(self, after):
        await self.stop_parts()
        self.clock.rightNow += after
        await self.start(self.new(Cron))

    async def firings(self, hours, step=900):
        sent = []
        for _ in range(hours * HOUR // step):
            await self.advance(step)
            sent += [times.to_iso(message.sent_at)[5:16] for message in await self.take("dev")]
        return sent

    async def test_a_line_fires_on_the_minute_and_not_at_start(self):
        self.clock.advance(17)
        await self.run_lines("* * * * *")
        await self.advance(42)
        self.assertEqual(await self.waiting("dev"), [])
        await self.advance(1)
        [message] = await self.waiting("dev")
        self.assertEqual(
            (message.sender, message.kind, message.priority, message.payload),
            ("system", "cron", NORMAL, {"expression": "* * * * *"}),
        )

    async def test_a_time_that_the_zone_skips_or_repeats_fires_once(self):
        self.clock.rightNow = from_iso("2027-03-14T04:00Z") / 1000
        await self.run_lines("30 2 * * *", timezone="America/New_York")
        self.assertEqual(await self.firings(hours=6), ["03-14T07:00"])
        self.clock.rightNow = from_iso("2027-11-07T04:00Z") / 1000
        await self.run_lines("30 1 * * *", timezone="America/New_York")
        self.assertEqual(await self.firings(hours=6), ["11-07T05:30"])

    async def test_downtime_is_caught_up_once_but_not_by_a_new_line(self):
        await self.run_lines("@hourly")
        await self.stop_parts()
        self.clock.advance(50.5 * HOUR)
        await self.run_lines("@hourly", "@daily")
        self.assertEqual([m.payload for m in await self.take("dev")], [{"expression": "@hourly"}])
        await self.restart(after=60)
        self.assertEqual(await self.waiting("dev"), [])

    async def test_a_suspended_machine_catches_up_within_a_minute_of_waking(self):
        await self.run_lines("@daily")
        [timer] = self.clock.getDelayedCalls()
        self.assertLessEqual(timer.getTime() - self.clock.seconds(), 60)
        await self.advance(72 * HOUR)
        self.assertEqual(len(await self.waiting("dev")), 1)

    async def test_a_clock_set_back_repeats_nothing(self):
        await self.run_lines("@hourly")
        self.assertEqual(await self.firings(hours=1), ["01-15T09:00"])
        await self.restart(after=-HOUR)
        self.assertEqual(await self.firings(hours=2), ["01-15T10:00"])

    async def test_a_clock_that_was_years_ahead_does_not_silence_a_line(self):
        await self.run_lines("@hourly")
        await self.advance(20_000 * HOUR)
        await self.take("dev")
        await self.restart(after=-20_000 * HOUR)
        self.assertEqual(await self.firings(hours=1), ["01-15T09:00"])

    async def test_one_firing_waits_behind_a_busy_agent(self):
        await self.run_lines("* * * * *")
        await self.advance(60)
        await self.take("dev", "leased")
        for _ in range(5):
            await self.advance(60)
        self.assertEqual(len(await self.waiting("dev")), 1)

    async def test_a_clone_has_no_lines(self):
        await self.run_lines("* * * * *")
        await self.write(team.spawn, "dev", "copy")
        await self.advance(60)
        self.assertEqual(await self.column("SELECT mailbox FROM messages"), ["dev"])

    async def test_nothing_fires_when_headless(self):
        await self.run_lines("* * * * *", headless=True)
        await self.run_lines("* * * * *", headless=True)
        self.assertEqual(self.clock.getDelayedCalls(), [])
        await self.advance(HOUR)
        self.assertEqual(await self.waiting("dev"), [])

    async def test_a_reload_changes_lines_and_zones(self):
        await self.run_lines("0 9 * * *", "0 18 * * *")
        await self.run_lines("0 19 * * *", "0 18 * * *", timezone="Asia/Tokyo")
        self.assertEqual(await self.firings(hours=3), ["01-15T09:00", "01-15T10:00"])
        await self.run_lines()
        self.assertEqual(self.clock.getDelayedCalls(), [])

    async def test_two_schedulers_on_one_store_fire_once(self):
        await self.run_lines("* * * * *")
        self.clock.rightNow += 60
        await self.write(schedule.fire)
        await self.take("dev")
        await gatherResults([self.store.write(schedule.fire) for _ in range(2)])
        self.assertEqual(await self.waiting("dev"), [])
