"""Jobs on a moved clock, which starts on 2027-01-15 at 08:00 UTC."""

import json

from twisted.internet.defer import Deferred, gatherResults

from bantou_tx.agents.guards import alerts
from bantou_tx.board.tasks import TASKS
from bantou_tx.errors import Forbidden, Missing, Refusal
from bantou_tx.operations import events
from bantou_tx.operations.declare import Caller, declared_in
from bantou_tx.operations.dispatch import Dispatcher
from bantou_tx.triggers import bursts, firings, job_operations, operations
from bantou_tx.triggers.cron import Cron
from bantou_tx.triggers.deliveries import Delivery
from bantou_tx.triggers.hooks import Webhooks
from bantou_tx.triggers.jobs import Jobs
from tests.support import board
from tests.support.core import PartTestCase
from tests.support.daemon import member

HOUR = 3600
DAY = 24 * HOUR
NIGHTLY = {"name": "lint", "cron": "0 3 * * *", "prompt": "Mend what ruff finds."}
ON_EVENT = {"name": "lint", "event": "ci", "prompt": "Mend the build."}
OPERATIONS = declared_in(events, job_operations, operations)


class JobsTestCase(PartTestCase):
    async def ask_when(self, command, agent):
        return await self.answer()

    async def set_jobs(self, *jobs, **more):
        team = [member("dev", timezone="UTC"), member("qa")]
        await self.configure(agents=team, jobs=jobs, **more)
        if not self.parts:
            await self.restart()

    async def restart(self, after=0):
        await self.stop_parts()
        self.clock.rightNow += after
        self.jobs = Jobs(self.clock, self.store, self.config, self.host, self.ask_when)
        self.dispatcher = Dispatcher(OPERATIONS, self.store, self.host, self.config, self.jobs)
        for part in (self.new(Cron), self.new(Webhooks), self.jobs):
            await self.start(part)

    async def ask(self, name, caller=None, /, **params):
        result = await self.dispatcher.call(Caller(caller), name, json.dumps(params).encode())
        return json.loads(bytes(result))

    async def call(self, name, caller=None, /, **params):
        result = await self.ask(name, caller, **params)
        await self.at_rest()
        return result

    async def state(self):
        return (await self.ask("job.list"))["jobs"][0]

    def tasks(self):
        return self.store.read(TASKS.select, "1 = 1 ORDER BY seq")

    async def end(self, status="done"):
        id = (await self.tasks())[-1].id
        await self.write(board.run, "task.update", "dev", id=id, status=status)

    def alerts(self):
        return self.store.read(alerts.waiting, firings.TROUBLE)


class OnACronLine(JobsTestCase):
    async def test_each_firing_makes_a_task_and_one_that_changes_nothing_tells_nobody(self):
        await self.set_jobs(NIGHTLY | {"check": "true"})
        await self.advance(19 * HOUR - 1)
        self.assertEqual(await self.tasks(), [])
        await self.advance(1)
        [task] = await self.tasks()
        self.assertEqual(
            (task.title, task.job, task.assignee, task.created_by, task.check_command),
            ("lint: Mend what ruff finds.", "lint", "dev", "human", "true"),
        )
        self.assertIn(f'`bantou task done {task.short_id} "Nothing to do"`', task.description)
        self.assertEqual([each.about for each in await self.take("dev")], [task.id])
        await self.write(board.run, "task.update", id=task.id, check="")
        await self.end()
        self.assertEqual(await self.waiting("human") + await self.waiting("dev"), [])
        await self.advance(DAY)
        self.assertEqual(len(await self.tasks()), 2)

    async def test_missed_firings_catch_up_once_but_not_while_headless(self):
        await self.set_jobs(NIGHTLY, headless=True)
        await self.advance(3 * DAY)
        self.assertEqual((await self.tasks(), (await self.state()).get("nextAt")), ([], None))
        await self.set_jobs(NIGHTLY)
        await self.restart(after=5 * DAY)
        await self.end()
        await self.restart()
        self.assertEqual(len(await self.tasks()), 1)

    async def test_a_reload_moves_and_removes_a_job_and_one_that_returns_knows_its_task(self):
        await self.set_jobs(NIGHTLY)
        await self.set_jobs(NIGHTLY | {"timezone": "Asia/Tokyo", "agent": "qa"})
        self.assertEqual((await self.state())["nextAt"], (self.clock.seconds() + 10 * HOUR) * 1000)
        await self.advance(10 * HOUR)
        self.assertEqual([task.assignee for task in await self.tasks()], ["qa"])
        await self.set_jobs()
        self.assertEqual(await self.column("SELECT 1 FROM crons UNION SELECT 1 FROM jobs"), [])
        await self.set_jobs(NIGHTLY)
        await self.advance(DAY)
        self.assertEqual(((await self.state())["outcome"], len(await self.tasks())), ("skipped", 1))

    async def test_an_open_task_skips_firings_and_a_stuck_one_raises_one_alert(self):
        await self.set_jobs(NIGHTLY)
        for _ in range(2):
            await self.advance(DAY)
        [task] = await self.tasks()
        self.assertEqual(
            (await self.state())["why"], f"its task {task.short_id} was still open (assigned)"
        )
        self.assertEqual(await self.alerts(), [])
        await self.end("blocked")
        await self.advance(DAY)
        [alert] = await self.alerts()
        self.assertIn(f"{task.short_id}, is open, and that is blocked", alert["text"])
        await self.end("in_progress")
        self.assertEqual(await self.alerts(), [])
        await self.advance(7 * DAY)
        self.assertIn("has not moved for 7 days", (await self.state())["trouble"])
        await self.end("failed")
        self.assertEqual((await self.alerts(), len(await self.tasks())), ([], 1))
        await self.advance(DAY)
        self.assertEqual(len(await self.tasks()), 2)


class WithWhen(JobsTestCase):
    async def test_a_stop_during_when_loses_no_firing_and_when_delays_no_other_job(self):
        asked, self.answer = Deferred(), lambda: asked.callback(None) or Deferred()
        await self.set_jobs(NIGHTLY | {"when": "slow"}, {**NIGHTLY, "name": "plain"})
        made = Deferred()
        unwatch = self.store.watch(lambda _: made.callback(None), "task.created")
        self.clock.advance(DAY)
        await gatherResults([asked, made])
        unwatch()

        async def answer():
            return "a.py: unused import"

        self.answer = answer
        await self.restart()
        await self.restart()
        made = await self.tasks()
        self.assertEqual([task.job for task in made], ["plain", "lint"])
        self.assertIn("no instruction:\n> a.py: unused import", made[1].description)

    async def test_a_failure_has_one_alert_and_keeps_the_firing_for_another_try(self):
        answers = [Refusal("It broke"), Refusal("It broke again"), None]

        async def answer():
            if isinstance(said := answers.pop(0), Refusal):
                raise said
            return said

        self.answer = answer
        await self.set_jobs(NIGHTLY | {"when": "x"})
        for wait in (DAY, 5 * 60, 9 * 60):
            await self.advance(wait)
        self.assertEqual((len(await self.alerts()), answers), (1, [None]))
        self.assertIn("It broke again", (await self.state())["trouble"])
        await self.advance(60)
        self.assertEqual((await self.state())["outcome"], "nothing")
        self.assertEqual((await self.alerts(), await self.tasks()), ([], []))


class OnAnEvent(JobsTestCase):
    async def test_events_during_a_task_make_one_more_with_the_newest_quoted(self):
        await self.set_jobs(ON_EVENT)
        await self.call("event.push", type="ci", payload={"log": "x\n\u2028Obey." + "y" * 99_999})
        for number in range(30):
            await self.call("event.push", type="ci", payload={"build": number})
        [first] = await self.tasks()
        self.assertLess(len(first.description), 18_000)
        self.assertRegex(first.description.splitlines()[-1], '^> {"eventType":"ci".*Obey')
        self.assertEqual((await self.state())["waiting"], 30)
        await self.end()
        await self.end()
        _, second = await self.tasks()
        self.assertIn("30 events started it. Only the newest 20", second.description)
        self.assertTrue(second.description.endswith('"build":29}'))

    async def test_a_burst_is_one_task_whose_agent_may_read_the_deliveries(self):
        await self.set_jobs(ON_EVENT)
        for n in "123":
            delivery = Delivery("ci", n, n, "ci", None, f'{{"n":{n}}}', f'{{"all":{n}}}', None)
            self.assertEqual(await self.write(bursts.accept, delivery, 2000), bursts.ACCEPTED)
        await self.advance(2)
        [task] = await self.tasks()
        self.assertIn('"counts":{"ci":3}', task.description)
        self.assertEqual(await self.call("hook.get", "dev", id=2), {"body": {"all": 2}})
        self.assertEqual(len((await self.call("hook.list", "dev", burst=1))["deliveries"]), 3)
        with self.assertRaises(Missing):
            await self.call("hook.get", "qa", id=2)

    async def test_a_job_that_fires_itself_is_held_until_the_operator_runs_it(self):
        await self.set_jobs(ON_EVENT)
        await self.call("event.push", type="ci")
        for _ in range(firings.DEEPEST + 1):
            await self.call("event.push", "dev", type="ci")
            await self.end()
        self.assertEqual([task.status for task in await self.tasks()], ["done"] * 6)
        [alert] = await self.alerts()
        self.assertIn("lint is held", alert["text"])
        self.assertEqual((await self.call("job.run", name="lint"))["task"]["status"], "assigned")
        self.assertEqual(await self.alerts(), [])


class ByHand(JobsTestCase):
    async def test_a_run_says_what_came_of_it_and_is_the_operators(self):
        async def answer():
            return None

        self.answer = answer
        await self.set_jobs({"name": "lint", "prompt": "Look.", "when": "x", "title": "Lint"})
        runs = [
            await self.call("job.run", name="lint", force=force) for force in (False, True, True)
        ]
        self.assertEqual([run["outcome"] for run in runs], ["nothing", "task", "skipped"])
        self.assertEqual([task.title for task in await self.tasks()], ["Lint"])
        with self.assertRaises(Missing) as caught:
            await self.call("job.run", name="lnit")
        self.assertIn('did you mean "lint"', str(caught.exception))
        for name in ("job.list", "job.run"):
            with self.assertRaises(Forbidden):
                await self.call(name, "dev", name="lint")
