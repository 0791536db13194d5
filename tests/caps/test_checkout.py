from twisted.internet.defer import CancelledError, Deferred
from twisted.trial.unittest import TestCase

from bantou_tx.caps import checkout
from bantou_tx.git.repository import GitFailed
from bantou_tx.workspace.changes import cap_fingerprint
from tests.support.git import ISOLATED, commit, git, new_repo, write
from tests.support.runner import new_git
from tests.support.store import new_clock, scratch
from tests.support.waiting import eventually, pid_in


class Cloning(TestCase):
    def setUp(self):
        self.clock = new_clock()
        self.origin = new_repo(self, name="a repo")
        self.caps = scratch(self)
        self.cap = self.caps / "cap"
        self.git = new_git(self, env=ISOLATED, clock=self.clock)

    def failure(self, coroutine):
        return self.assertFailure(Deferred.fromCoroutine(coroutine), GitFailed)

    async def hanging_clone(self):
        """Through an `ssh` that never answers."""
        pid = scratch(self) / "pid"
        ssh = {"GIT_SSH_COMMAND": f"echo $$ > {pid}; sleep 300 #", "GIT_SSH_VARIANT": "simple"}
        clone = checkout.clone(
            new_git(self, env=ISOLATED | ssh, clock=self.clock), "localhost:repo", None, self.cap
        )
        running = Deferred.fromCoroutine(clone)
        await eventually(lambda: pid_in(pid))
        self.assertFalse(self.cap.exists())
        return [running]

    async def test_a_clone_is_on_its_branch_and_ignores_the_caps_files(self):
        git(self.origin, "branch", "topic")
        write(self.caps, {".cap.cloning-crashed/cap/half": ""})
        await checkout.clone(self.git, str(self.origin), "topic", self.cap)
        write(self.cap, {"state.json": "{}", "logs/a.jsonl": ""})
        self.assertEqual(git(self.cap, "status", "-sb"), "## topic...origin/topic")
        self.assertEqual(list(self.caps.iterdir()), [self.cap])

    async def test_a_fetch_leaves_the_files_alone(self):
        await checkout.clone(self.git, str(self.origin), None, self.cap)
        newer = commit(self.origin, {"new.txt": ""})
        await self.git.at(self.cap).run("fetch")
        self.assertEqual(git(self.cap, "rev-parse", "origin/main"), newer)
        self.assertFalse((self.cap / "new.txt").exists())

    async def test_a_damaged_clone_does_not_fetch_into_the_repository_around_it(self):
        (self.origin / "cap" / ".git").mkdir(parents=True)
        error = await self.failure(self.git.at(self.origin / "cap").run("fetch"))
        self.assertIn("not a git repository", error.stderr)

    async def test_a_failure_leaves_nothing_and_masks_credentials(self):
        error = await self.failure(
            checkout.clone(self.git, str(self.origin), "x://me:pw@b", self.cap)
        )
        self.assertEqual((error.command, error.kind), ("clone", "failed"))
        self.assertIn("x://***@b", error.stderr)
        self.assertEqual(list(self.caps.iterdir()), [])

    async def test_a_directory_with_files_is_never_replaced(self):
        write(self.cap, {"work.txt": "mine"})
        await self.failure(checkout.clone(self.git, str(self.origin), None, self.cap))
        self.assertEqual([path.name for path in self.cap.iterdir()], ["work.txt"])

    async def test_a_repo_is_never_a_command_or_an_option(self):
        home = scratch(self)
        write(home, {".gitconfig": '[protocol "ext"]\nallow = always\n'})
        lax = new_git(self, env=ISOLATED | {"HOME": str(home)}, clock=self.clock)
        for repo in f"ext::touch {self.caps}/ran", f"--upload-pack=touch {self.caps}/ran":
            await self.failure(checkout.clone(lax, repo, None, self.cap))
        self.assertEqual(list(self.caps.iterdir()), [])

    async def test_a_timeout_leaves_nothing(self):
        [running] = await self.hanging_clone()
        self.clock.advance(300)
        self.assertEqual((await self.assertFailure(running, GitFailed)).kind, "timeout")
        self.assertEqual(list(self.caps.iterdir()), [])

    async def test_cancelling_leaves_nothing(self):
        [running] = await self.hanging_clone()
        running.cancel()
        await self.assertFailure(running, CancelledError)
        self.assertEqual(list(self.caps.iterdir()), [])

    async def test_a_missing_git_is_told_apart(self):
        without = new_git(self, env={"PATH": str(self.caps)}, clock=self.clock)
        self.assertEqual((await self.failure(without.at(self.origin).run("fetch"))).kind, "missing")

    async def test_a_caps_fingerprint_follows_its_work_and_not_the_daemons_files(self):
        await checkout.clone(self.git, str(self.origin), None, self.cap)
        for cap in self.cap, self.caps / "without-repo":
            before = await cap_fingerprint(self.git.at(cap))
            write(cap, {"state.json": "{}", "logs/a.jsonl": ""})
            self.assertEqual(await cap_fingerprint(self.git.at(cap)), before)
            write(cap, {"work.txt": ""})
            self.assertNotEqual(await cap_fingerprint(self.git.at(cap)), before)
