"""Worktrees that are made ready before their task exists."""

import contextlib
import os
import shutil

import psutil
from twisted.internet import reactor
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater

from bantou_tx.agents.subjects import SPARE
from tests.landing.fixture import LandingTestCase, files_in
from tests.support.daemon import member
from tests.support.git import commit, git, write
from tests.support.runner import unannounced
from tests.support.waiting import until
from tests.work.test_turns import TurnsTestCase


class Taking(LandingTestCase):
    async def start(self, then="true"):
        self.log = self.root / "setups"
        setup = f"echo $WANMAN_AGENT_NAME >> '{self.log}'; touch made.txt; {then}"
        await super().start(worktree={"setup": setup})

    async def spare(self, agent="dev"):
        own = await self.place(agent)
        place = await self.core.workplaces.provide(agent, SPARE, own.surroundings, unannounced)
        return place and place.top

    async def taken(self, agent="dev"):
        task = await self.task(agent)
        path = await self.worktree(agent, task)
        self.assertEqual(git(path, "branch", "--show-current"), f"bantou/task.{task[:8]}")
        return task, path

    def setups(self):
        return self.log.read_text().split()

    async def test_its_setup_is_run_again_only_for_another_agent_or_commit(self):
        await self.start()
        spare = await self.spare()
        task, path = await self.taken()
        self.assertEqual((path, self.setups()), (spare, ["dev"]))

        second = await self.spare()
        await self.approve((await self.hand_in(task, {"c.txt": "c"}))["id"])
        _, path = await self.taken()
        self.assertEqual((path, files_in(path)["c.txt"]), (second, "c"))
        self.assertEqual(self.setups(), ["dev"] * 3)

        self.assertEqual(await self.spare(), spare)
        self.assertEqual((await self.taken("ann"))[1], spare)
        self.assertEqual(self.setups(), ["dev"] * 4 + ["ann"])

    async def test_a_task_that_is_taken_up_again_gets_its_branch_back(self):
        await self.start()
        task, path = await self.taken()
        await self.call("task.update", id=task, status="failed")
        self.assertEqual(await self.spare(), path)
        await self.call("task.update", id=task, status="in_progress")
        self.assertEqual(await self.worktree("dev", task), path)
        self.assertEqual(git(path, "branch", "--show-current"), f"bantou/task.{task[:8]}")

    async def test_one_in_which_someone_has_worked_is_left_as_it_is(self):
        await self.start()
        committed, edited = await self.spare(), await self.spare("ann")
        head = commit(committed, {"mine.txt": ""})
        write(edited, {"a.txt": "edited"})
        commit(self.repo, {"a.txt": "moved on"})
        self.assertIsNone(await self.spare())
        self.assertNotIn((await self.taken())[1], (committed, edited))
        self.assertEqual((await self.call("worktree.clean"))["removed"], [])
        self.assertEqual(git(committed, "rev-parse", "HEAD"), head)
        self.assertEqual((edited / "a.txt").read_text(), "edited")

    async def test_it_outlasts_a_restart_and_may_be_deleted_or_cleaned_away(self):
        await self.start()
        spare = await self.spare()
        await self.start()
        self.assertEqual(await self.spare(), spare)
        self.assertEqual((await self.call("worktree.clean"))["removed"], [str(spare)])
        shutil.rmtree(await self.spare())
        self.assertTrue(((await self.taken())[1] / "made.txt").exists())

    async def test_a_task_does_not_wait_for_a_setup_that_is_under_way(self):
        await self.start(then='test "$WANMAN_AGENT_NAME" = ann || sleep 600')
        preparing = Deferred.fromCoroutine(self.spare())
        while not (self.log.exists() and self.setups()):
            await deferLater(reactor, 0.01)
        self.assertEqual((await self.taken("ann"))[1].name, "task.1")
        self.assertIsNone(await preparing)


class OnEachRuntime:
    def clis_in(self, name):
        path = str(self.daemon.workspace / "worktree" / name)
        there = [each for each in self.daemon.processes() if each.info["cwd"] == path]
        return [each for each in there if each.is_running() and self.is_cli(each)]

    def is_cli(self, process):
        with contextlib.suppress(psutil.Error):
            return os.path.basename(process.exe()) == self.runtime
        return False

    def test_the_next_task_gets_the_process_that_waits_in_its_spare_and_no_other_agent_does(self):
        daemon = self.team(
            agents=[member(name, runtime=self.runtime) for name in ("dev", "ann")],
            session={"allowedTools": ["Bash"], "codexSandbox": "danger-full-access"},
            landing={},
        )
        self.task("First")
        waiting = until(lambda: self.clis_in("task.2"))[0]
        task = self.task("Second [[bash:git commit --allow-empty -m Mine]] [[wait:second]]")
        self.answered("Second")
        self.assertIn(waiting, self.clis_in("task.2"))
        self.model.release("second")
        daemon.turns("dev", finished=2)
        self.assertEqual(
            git(self.repo, "log", "-1", "--format=%s", f"bantou/task.{task[:8]}"), "Mine"
        )

        waiting = until(lambda: self.clis_in("task.3"))[0]
        self.task("Third [[bash:pwd]]", assignee="ann")
        self.assertIn("task.3", self.answered("Third").results[0])
        self.assertNotIn(waiting, self.clis_in("task.3"))


class OnClaude(OnEachRuntime, TurnsTestCase):
    pass


class OnCodex(OnEachRuntime, TurnsTestCase):
    runtime = "codex"
