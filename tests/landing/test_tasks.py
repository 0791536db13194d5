from bantou_tx.errors import Forbidden
from tests.landing.fixture import LandingTestCase
from tests.support.daemon import member
from tests.support.git import git, write


class Checks(LandingTestCase):
    async def task(self, check, **more):
        return (await self.call("task.create", title="t", assignee="dev", check=check, **more))[
            "id"
        ]

    async def test_a_task_is_done_only_when_its_check_passes(self):
        await self.start(gitRoot="")
        task = await self.task("cat output/answer")
        later = await self.call("task.create", title="next", assignee="ann", dependsOn=[task])
        claimed = await self.call("task.update", "dev", id=task, status="done")
        self.assertEqual((claimed["status"], await self.status(task)), ("review", "in_progress"))
        self.assertIn("output/answer: No such file", await self.mail("dev"))
        self.assertEqual((await self.ask("task.get", id=later["id"]))["unmetDependencies"], 1)

        write(await self.worktree("dev"), {"output/answer": "42"})
        await self.call("task.update", "dev", id=task, status="done")
        self.assertEqual(await self.status(task), "done")

    async def test_only_the_operator_sets_or_lifts_a_check(self):
        await self.start()
        task = await self.task("false")
        await self.refused(Forbidden, "task.create", "dev", title="t", check="true")
        for check in ("true", ""):
            await self.refused(Forbidden, "task.update", "dev", id=task, check=check)
        lifted = await self.call("task.update", id=task, check="", status="done")
        self.assertEqual(lifted["status"], "done")

    async def test_a_landed_capsule_does_not_spare_its_task_the_check(self):
        await self.start()
        task = await self.task("grep -q right a.txt")
        await self.landed("dev", {"a.txt": "wrong"}, taskId=task)
        self.assertEqual(await self.status(task), "in_progress")
        await self.landed("dev", {"a.txt": "right"}, taskId=task)
        self.assertEqual(await self.status(task), "done")

    async def test_no_check_setup_or_hook_sees_a_secret(self):
        secrets = {
            "ANTHROPIC_API_KEY": "hush-1",
            "OPENAI_API_KEY": "hush-2",
            "GH_TOKEN": "hush-3",
            "COPY": "hush-1",
            "BROKER": "hush-4",
            "DATABASE_URL": "postgresql://me:hush-5@localhost/db",
        }
        self.env |= secrets | {"HARMLESS": "kept"}
        seen = self.root / "seen"
        agents = [member(name, env={"OWN": "hush-6"}) for name in ("dev", "qa")]
        await self.start(agents=agents)
        await self.worktree("dev")
        write(self.repo, {".git/hooks/post-merge": f"#!/bin/sh\necho hush-hook >>'{seen}'\n"})
        (self.repo / ".git/hooks/post-merge").chmod(0o755)
        dump = f"env >>'{seen}'"
        await self.start(
            {"check": dump, "env": {"WANTED_TOKEN": "given"}},
            agents=agents,
            worktree={"setup": dump},
            broker={"port": 0, "discovery": "off", "token": "hush-4"},
        )
        await self.landed("dev", {"a.txt": "1"}, taskId=await self.task(f"{dump}; true"))
        text = seen.read_text()
        self.assertEqual([text.count("HARMLESS=kept"), text.count("WANTED_TOKEN=given")], [4, 4])
        self.assertNotIn("hush", text)
        self.assertNotIn(f"HOME={self.root}\n", text)


class AutoCommit(LandingTestCase):
    async def finish(self, title):
        task = await self.call("task.create", title=title, assignee="dev")
        await self.call("task.update", "dev", id=task["id"], status="done")

    async def test_output_is_committed_and_a_title_stays_text(self):
        await self.start()
        write(self.repo, {"a.txt": "staged"})
        git(self.repo, "add", "a.txt")
        index = (self.repo / ".git/index").read_bytes()
        write((await self.place("dev")).directory, {"output/résumé 1.md": "found"})
        title = f"`touch {self.root}/x` $(touch {self.root}/x) \"'"

        await self.finish(title)
        await self.finish("Nothing new")

        log = git(self.repo, "log", "--format=%an|%s", "bantou-output")
        self.assertEqual(log, f"dev-agent|dev: {title[:72]}".rstrip())
        self.assertEqual(self.on_the_branch("dev/output/résumé 1.md", "bantou-output"), "found")
        self.assertFalse((self.root / "x").exists())
        self.assertEqual((self.repo / ".git/index").read_bytes(), index)

    async def test_output_that_cannot_be_committed_alerts_and_is_committed_after_a_restart(self):
        await self.start()
        write((await self.place("dev")).directory, {"output/notes.md": "found"})
        git(self.repo, "branch", "bantou-output/in-the-way")
        await self.finish("Take notes")
        for _ in range(3):
            self.clock.advance(120)
            await self.at_rest()
        self.assertIn("committing output/ keeps failing", await self.problems())
        git(self.repo, "branch", "-D", "bantou-output/in-the-way")
        await self.start()
        self.assertEqual(self.on_the_branch("dev/output/notes.md", "bantou-output"), "found")
        self.assertEqual(await self.problems(), "")

    async def test_a_git_root_that_is_no_repository_is_not_made_one(self):
        (self.root / "plain").mkdir()
        await self.start(gitRoot=str(self.root / "plain"))
        write(await self.worktree("dev"), {"output/notes.md": "found"})
        await self.finish("Take notes")
        own = self.root / "workspace/output.git"
        self.assertEqual(git(own, "show", "bantou-output:dev/output/notes.md"), "found")
        self.assertEqual(list((self.root / "plain").iterdir()), [])
