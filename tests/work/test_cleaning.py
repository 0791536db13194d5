import subprocess

from twisted.internet.threads import deferToThread

from tests.landing.fixture import INTEGRATION, LandingTestCase
from tests.support.daemon import BIN
from tests.support.git import commit, git, write


class Cleaning(LandingTestCase):
    def branches(self):
        return set(
            git(self.repo, "branch", "--format=%(refname:short)", "--list", "bantou/*").split()
        )

    async def test_only_what_has_landed_goes_and_the_rest_is_listed_with_its_reason(self):
        commit(self.repo, {".gitignore": "*.local\nnode_modules\n"})
        await self.start({"check": "true"})
        ids = landed, begun, dirty, given_up = [await self.task() for _ in range(4)]
        trees = {id: await self.worktree("dev", id) for id in ids}
        own = await self.worktree("dev")
        write(trees[dirty], {"draft.txt": "unsaved"})
        commit(trees[given_up], {"tried.txt": ""})
        for id in (dirty, given_up):
            await self.call("task.update", id=id, status="failed")
        await self.approve((await self.hand_in(landed, {"c.txt": ""}))["id"])
        write(trees[landed], {"notes.local": "ignored", "node_modules/x.js": ""})
        git(self.repo, "merge", "--squash", INTEGRATION)
        git(self.repo, "commit", "-m", "Squash")
        git(self.repo, "branch", "bantou/users-own")
        before = self.branches()

        planned = await self.call("worktree.clean", dryRun=True)
        self.assertEqual((self.branches(), trees[landed].exists()), (before, True))
        cleaned = await self.call("worktree.clean")
        branch = f"bantou/task.{landed[:8]}"
        self.assertEqual(
            [planned["removed"], cleaned["removed"]], [[str(trees[landed]), branch]] * 2
        )
        self.assertEqual(before - self.branches(), {branch})
        why = {each["what"]: each["why"] for each in cleaned["kept"]}
        self.assertIn("is assigned", why[str(trees[begun])])
        self.assertIn("uncommitted files (draft.txt)", why[str(trees[dirty])])
        self.assertIn("not landed (tried.txt)", why[f"bantou/task.{given_up[:8]}"])
        [aside] = own.parent.glob("*.ignored-*")
        self.assertEqual(
            ([path.name for path in aside.iterdir()], str(aside) in why), (["notes.local"], True)
        )
        await self.done({"d.txt": ""})

    async def test_with_no_daemon_the_agents_worktrees_go_too(self):
        await self.start({"check": "true"})
        await self.done({"c.txt": ""})
        await self.worktree("dev")
        commit(await self.worktree("ann"), {"unlanded.txt": ""})
        await self.daemon.stop()
        self.daemon = None
        write(self.root, {"config.json": f'{{"workspace": "{self.root}/workspace"}}'})
        command = [BIN / "bantou", "clean", "--config", self.root / "config.json"]
        done = await deferToThread(
            subprocess.run, command, env=self.env, capture_output=True, text=True
        )
        self.assertIn("Kept bantou/ann: it has commits", done.stdout, done.stderr)
        self.assertEqual(self.branches(), {"bantou/ann"})
        self.assertEqual(len(git(self.repo, "worktree", "list").splitlines()), 2)
