"""A job's `when`, in a daemon with real git that runs no turn."""

from twisted.internet.defer import ensureDeferred
from twisted.internet.threads import deferToThread

from bantou_tx.config.load import from_document
from bantou_tx.config.places import BadConfig
from tests.landing.fixture import LandingTestCase
from tests.support.daemon import member
from tests.support.git import commit, write
from tests.support.waiting import until


class When(LandingTestCase):
    async def run_each(self, commands, landing=None, **more):
        jobs = [{"name": name, "prompt": "Look.", "when": when} for name, when in commands.items()]
        await self.start(landing, jobs=jobs, **more)
        return {name: await self.call("job.run", name=name) for name in commands}

    async def description(self, run):
        return (await self.ask("task.get", id=run["task"]["id"]))["description"]

    async def test_it_sees_the_current_code_with_its_setup_and_history_and_no_secret(self):
        self.env["MY_TOKEN"] = "made-up-secret-0123456789"
        commit(self.repo, {"a.txt": "new\n"}, "The latest")
        write(self.repo, {"b.txt": "uncommitted\n"})
        commands = {
            "sees": 'cat a.txt b.txt made; echo "<$MY_TOKEN>"',
            "log": "git log --since=1.day --format=%s | grep .",
            "none": "git log --until=2001-01-01 | grep .",
        }
        runs = await self.run_each(commands, worktree={"setup": "echo set up >made"})
        self.assertIn("> new\n> b\n> set up\n> <>", await self.description(runs["sees"]))
        self.assertIn("> The latest\n> Begin", await self.description(runs["log"]))
        self.assertEqual(runs["none"]["outcome"], "nothing")

    async def test_any_other_end_is_a_failure_even_behind_a_negation_and_without_git(self):
        commands = {
            "works": "! sh -c 'seq 9999; exit 1'",
            "code": "echo broken; exit 2",
            "missing": "no-such-linter",
            "negated": "! no-such-linter check .",
            "piped": "./no-such-script | grep .",
        }
        runs = await self.run_each(commands, gitRoot="")
        text = await self.description(runs.pop("works"))
        self.assertEqual((text[-6:], len(text) < 15_000), ("> 9999", True))
        self.assertEqual({run["outcome"] for run in runs.values()}, {"failed"})
        self.assertIn("exited with 2.\nbroken", runs["code"]["why"])
        self.assertIn("could not start a command", runs["negated"]["why"])

    async def test_one_that_hangs_is_ended_at_the_checks_limit(self):
        job = {"name": "slow", "prompt": "Look.", "when": f"touch {self.root}/began; sleep 9999"}
        await self.start({"timeoutMs": 60_000}, jobs=[job])
        run = ensureDeferred(self.ask("job.run", name="slow"))
        await deferToThread(until, (self.root / "began").exists)
        self.clock.advance(60)
        self.assertIn("took longer than 60 s", (await run)["why"])
        self.assertFalse(self.core.landing.checker.lock.locked)

    async def test_bad_jobs_are_refused_with_the_key(self):
        job = {"name": "lint", "prompt": "Look."}
        for jobs, team, words in [
            ([job, job], ["dev"], 'jobs["lint"].name is used twice'),
            ([job], [], "has nobody to do its tasks"),
            ([job | {"agent": "deb"}], ["dev"], '.agent "deb" is not in `agents`; use one of dev'),
            ([job | {"cron": "61 * * * *"}], ["dev"], '.cron "61 * * * *": bad minute'),
            ([job | {"timezone": "Asia/Tokio"}], ["dev"], 'did you mean "Asia/Tokyo"'),
            ([job | {"prompt": " "}], ["dev"], "not blank"),
        ]:
            document = {"workspace": str(self.root), "jobs": jobs, "agents": [*map(member, team)]}
            error = self.assertRaises(BadConfig, from_document, document, self.root / "c", self.env)
            self.assertIn(words, str(error))
