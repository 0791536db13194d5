"""Background work that keeps failing raises one alert, which goes when it works again."""

import socket

from bantou_tx import times
from bantou_tx.agents.guards import troubles
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.brain.mirror import Mirror
from bantou_tx.concurrency.routine import NotYet
from bantou_tx.mail import mailbox
from bantou_tx.notifications.notifier import Notifier
from bantou_tx.triggers.cron import Cron
from bantou_tx.triggers.hooks import Webhooks
from bantou_tx.upkeep.indexing import Indexing
from bantou_tx.upkeep.retention import Retention
from bantou_tx.work.reminders import Reminders
from tests.support.core import PartTestCase
from tests.support.daemon import member
from tests.upkeep.receiver import Receiver


def rename(tx, table, name):
    tx.execute(f"ALTER TABLE {table} RENAME TO {name}")


class AlarmTestCase(PartTestCase):
    async def told(self):
        """The alerts in the inbox, which are also what `health` is given."""
        alerts = [each for each in await self.waiting("human") if each.kind == "alert"]
        texts = [each.payload["text"] for each in alerts]
        self.assertEqual(len(await self.store.read(troubles.current)), len(texts))
        return texts

    async def go_on(self, seconds=60, times=4):
        for _ in range(times):
            await self.advance(seconds)


class AnyRoutine(AlarmTestCase):
    async def run_one(self):
        async def step():
            if self.error:
                raise self.error
            return times.now(self.clock) + 30 * times.SECOND

        self.addCleanup(self.flushLoggedErrors)
        return await self.start(WatchedRoutine(self.clock, self.store, "sweeping", step))

    async def test_one_alert_lasts_through_a_restart_clears_and_comes_again(self):
        self.error = OSError("no broom at https://me:secret@shop/")
        await self.run_one()
        await self.go_on()
        self.assertEqual(
            await self.told(), ["sweeping keeps failing: no broom at https://***@shop/"]
        )
        [first] = await self.waiting("human")
        await self.stop_parts()
        failure, self.error = self.error, NotYet(times.now(self.clock) + 1)
        await self.run_one()
        self.error = failure
        await self.go_on()
        self.assertEqual(await self.waiting("human"), [first])

        self.error = None
        await self.advance(30)
        self.assertEqual(await self.told(), [])
        self.error = KeyError("a secret")
        await self.go_on()
        [again] = await self.told()
        self.assertIn("an internal error (KeyError)", again)
        self.assertNotIn("secret", again)

    async def test_many_failures_in_a_short_outage_raise_none(self):
        self.error = OSError("busy")
        routine = await self.run_one()
        for _ in range(10):
            routine.wake()
            await self.advance(1)
        self.assertEqual(await self.told(), [])

    async def test_a_dismissed_alert_is_not_repeated_but_its_trouble_still_shows(self):
        self.error = OSError("busy")
        await self.run_one()
        await self.go_on()
        self.assertEqual(await self.store.read(troubles.dismissed), [])
        await self.take("human")
        await self.go_on()
        self.assertEqual(await self.waiting("human"), [])
        self.assertEqual(
            await self.store.read(troubles.dismissed), ["sweeping keeps failing: busy"]
        )


class EachJob(AlarmTestCase):
    async def test_each_that_cannot_use_its_table_alerts_once_until_it_can(self):
        await self.configure(agents=[member("dev")])
        for kind, table, name in [
            (Retention, "approvals", "pruning"),
            (Indexing, "search_messages", "indexing"),
            (Cron, "crons", "cron"),
            (Webhooks, "bursts", "delivering webhooks"),
            (Reminders, "tasks", "sending reminders"),
        ]:
            await self.start(self.new(kind))
            await self.write(rename, table, "away")
            await self.write(mailbox.post, "dev", "human", "message", "to be indexed")
            await self.take("dev")
            self.parts[0].wake()
            await self.go_on(900)
            [text] = await self.told()
            self.assertRegex(text, f"^{name} keeps failing: .*{table}")
            [first] = await self.waiting("human")
            await self.stop_parts()
            part = self.new(kind)
            # Cron refuses to start without its table.
            self.parts.append(part)
            part.wake()
            await self.go_on(900)
            self.assertEqual(await self.waiting("human"), [first])
            await self.write(rename, "away", table)
            await self.advance(900)
            self.assertEqual(await self.told(), [], name)
            await self.stop_parts()

    async def test_a_webhook_that_refuses_every_post(self):
        webhook = Receiver(self)
        webhook.status = 500
        await self.configure(notify={"url": webhook.url})
        await self.start(self.new(Notifier))
        await self.write(mailbox.post, "human", "dev", "message", "hello")
        await self.go_on()
        self.assertEqual(await self.told(), ["posting to notify.url keeps failing: status 500"])
        webhook.status = 200
        await self.advance(1800)
        self.assertEqual(await self.told(), [])

    async def test_a_brain_that_is_down_until_it_leaves_the_config(self):
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            await self.configure(brain={"url": f"postgresql://127.0.0.1:{closed.getsockname()[1]}"})
            await self.start(self.new(Mirror))
            await self.go_on()
        self.assertIn("the brain's mirror keeps failing", "".join(await self.told()))
        await self.configure()
        self.assertEqual(await self.told(), [])
