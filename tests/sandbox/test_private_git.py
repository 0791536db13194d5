"""The tests play the agent in its real sandbox, and the user outside it."""

import shutil

from twisted.internet import reactor
from twisted.internet.defer import ensureDeferred, fail
from twisted.internet.task import deferLater

from bantou_tx.errors import Refusal
from bantou_tx.git.repository import LEFT
from bantou_tx.times import MINUTE
from bantou_tx.workspace.private.record import Record
from tests.landing.fixture import INTEGRATION, LandingTestCase
from tests.support.git import commit, git, write
from tests.support.programs import needs
from tests.support.store import scratch

COMMIT = "echo {0} > {0} && git add {0} && git commit -qm {0}"


@needs("bwrap")
class PrivateGitTestCase(LandingTestCase):
    async def inside(self, script, agent="dev", subject="", may_fail=False):
        """As in a turn, but for the exchange that follows one."""
        self.tree = await self.worktree(agent, subject)
        where = (await self.place(agent)).surroundings
        sandbox = await self.private.enclose(where.sandbox, self.tree)
        argv = ["/bin/sh", "-ec", f"exec 2>&1\n{script}"]
        done = await self.core.runner.run(argv, self.tree, where.env, MINUTE, sandbox=sandbox)
        self.assertEqual(done.has_failed, may_fail, done.stdout + done.stderr)
        return done.stdout.strip()

    async def turn(self, script, agent="dev", subject=""):
        output = await self.inside(script, agent, subject)
        await self.private.exchange_all()
        return output

    @property
    def private(self):
        return self.core.workplaces.worktrees.private

    def subjects(self, *revisions):
        return git(self.repo, "log", "--format=%s", *revisions).split("\n")

    def branches(self):
        return git(self.repo, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()


class Commits(PrivateGitTestCase):
    async def test_they_pass_both_ways(self):
        await self.start()
        await self.turn(COMMIT.format("first"))
        self.assertEqual(git(self.tree, "status", "--porcelain"), "")
        commit(self.tree, {"second": ""}, "second")
        git(self.repo, "tag", "v1")
        self.assertEqual(await self.turn("git status --porcelain; git tag"), "v1")
        await self.turn("git commit -q --amend -m amended")
        self.assertEqual(self.subjects("bantou/dev"), ["amended", "first", "Begin"])

    async def test_if_both_commit_the_users_wins_and_the_agents_is_kept(self):
        await self.start()
        await self.inside(COMMIT.format("agents"))
        commit(self.tree, {"users": ""}, "users")
        await self.private.exchange_all()
        self.assertEqual(await self.turn("git status --porcelain"), "?? agents")
        self.assertEqual(self.subjects("bantou/dev"), ["users", "Begin"])
        self.assertIn("agents", self.subjects(f"--glob={LEFT}"))

    async def test_those_of_a_turn_that_a_crash_cut_off_arrive_at_the_next_start(self):
        await self.start()
        await self.inside(COMMIT.format("late"))
        await self.start()
        self.assertEqual(self.subjects("bantou/dev")[0], "late")

    async def test_they_arrive_after_the_sandbox_is_switched_off(self):
        await self.start()
        await self.inside(COMMIT.format("late"))
        await self.start(sandbox={"mode": "off"})
        self.assertEqual(self.subjects("bantou/dev")[0], "late")
        commit(await self.worktree("dev"), {"later": ""}, "later")
        await self.start()
        self.assertEqual(await self.turn("git log -1 --format=%s; git status -s"), "later")

    async def test_none_is_lost_when_the_agent_commits_during_an_exchange(self):
        await self.start()
        await self.turn("true")
        names = [f"file{number}" for number in range(12)]
        working = ensureDeferred(self.inside("; sleep 0.03; ".join(map(COMMIT.format, names))))
        while not working.called:
            await self.private.exchange_all()
            await deferLater(reactor, 0)
        await working
        await self.private.exchange_all()
        self.assertEqual(self.subjects("--reverse", "main..bantou/dev"), names)
        self.assertEqual(git(self.tree, "status", "--porcelain"), "")

    async def test_an_exchange_that_is_cut_off_is_finished_and_not_taken_for_the_users(self):
        await self.start()
        await self.inside(COMMIT.format("first"))
        patch = self.patch(Record, "move", lambda *positions: fail(OSError("cut off")))
        await self.private.exchange_all()
        self.assertEqual(self.subjects("bantou/dev")[0], "first")
        await self.inside(COMMIT.format("second"))
        await self.daemon.stop()
        patch.restore()
        await self.start()
        self.assertEqual(self.subjects("bantou/dev"), ["second", "first", "Begin"])
        self.assertEqual(git(self.tree, "status", "--porcelain"), "")

    async def test_what_is_staged_outside_stays_so_when_the_base_is_picked_up(self):
        await self.start()
        tree = await self.worktree("ann")
        git(tree, "mv", "b.txt", "c.txt")
        await self.done({"a.txt": "landed"})
        self.assertEqual(((await self.worktree("ann")) / "a.txt").read_text(), "landed")
        self.assertEqual(git(tree, "status", "--porcelain"), "R  b.txt -> c.txt")

    async def test_a_stash_has_a_ref_until_it_is_popped(self):
        await self.start()
        await self.turn("echo x > a.txt; git stash push -q")
        self.assertTrue(git(self.repo, "for-each-ref", LEFT))
        await self.turn("git stash pop")
        self.assertFalse(git(self.repo, "for-each-ref", LEFT))

    async def test_a_recycled_worktree_has_nothing_of_the_last_agents(self):
        await self.start()
        first = await self.task()
        await self.turn("git config user.name Dev; echo x > a.txt; git stash -q", "dev", first)
        await self.approve((await self.hand_in(first, {"c.txt": ""}))["id"])
        tree, second = self.tree, await self.task("ann")
        self.assertEqual(
            await self.turn("git config user.name; git stash list", "ann", second), "ann-agent"
        )
        self.assertEqual(self.tree, tree)
        self.assertTrue(git(self.repo, "for-each-ref", LEFT))

    async def test_a_repository_that_asks_for_signatures_does_not_stop_them(self):
        git(self.repo, "config", "commit.gpgSign", "true")
        await self.start()
        await self.turn(COMMIT.format("unsigned"))

    async def test_they_and_stashes_outlive_a_deleted_worktree(self):
        await self.start()
        await self.inside(f"{COMMIT.format('kept')}; echo x > a.txt; git stash push -qm stashed")
        shutil.rmtree(self.tree)
        self.assertEqual(await self.turn("cat kept"), "kept")
        self.assertIn("On bantou/dev: stashed", self.subjects(f"--glob={LEFT}"))

    async def test_the_user_can_collect_garbage_in_the_middle_of_a_turn(self):
        await self.start()
        await self.inside(f"{COMMIT.format('first')}; echo x > staged; git add staged")
        git(self.repo, "gc", "--prune=now")
        git(self.repo, "fsck")
        await self.turn("git gc -q; git pack-refs --all || true; git commit -qm staged")
        self.assertEqual(self.subjects("bantou/dev"), ["staged", "first", "Begin"])

    async def test_a_conflict_with_what_landed_in_mid_turn_is_resolved_inside(self):
        await self.start()
        task = await self.task("ann")
        await self.turn("echo mine > a.txt; git commit -qam mine", "ann", task)
        await self.done({"a.txt": "theirs"})
        refusal = await self.refused(Refusal, "capsule.submit", "ann", task=task)
        self.assertIn(f"git merge {INTEGRATION}", refusal)
        await self.turn(f"! git merge {INTEGRATION}", "ann", task)
        self.assertNotIn("merging", git(self.tree, "status"))
        await self.inside("echo both > a.txt; git commit -qam both", "ann", task)
        await self.approve((await self.hand_in(task, agent="ann"))["id"])
        self.assertEqual(self.on_the_branch("a.txt"), "both")

    async def test_a_malformed_one_stays_inside_and_cannot_be_submitted(self):
        await self.start()
        tree = "printf '100644 blob %s\\t.git\\n' $(git rev-parse HEAD:a.txt) | git mktree"
        await self.turn(f"git update-ref HEAD $(git commit-tree -p HEAD -m bad $({tree}))")
        git(self.repo, "fsck", "--strict")
        self.assertIn("hasDotgit", await self.refused(Refusal, "capsule.submit", "dev"))
        await self.turn(f"git reset -q --soft HEAD~; {COMMIT.format('good')}")
        self.assertEqual((await self.call("capsule.submit", "dev"))["goal"], "good")

    @needs("bwrap", "git-lfs")
    async def test_large_files_follow_their_commits(self):
        git(self.repo, "lfs", "install", "--local")
        commit(self.repo, {".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "old"})
        await self.start({"check": "grep -x old old.bin && grep -x new.bin new.bin"})
        await self.inside(f"grep -x old old.bin; {COMMIT.format('new.bin')}")
        capsule = await self.approve((await self.call("capsule.submit", "dev"))["id"])
        self.assertEqual(capsule["status"], "merged", capsule)
        git(self.repo, "merge", INTEGRATION)
        self.assertEqual((self.repo / "new.bin").read_text(), "new.bin\n")

    async def test_a_shallow_a_partial_and_a_borrowing_clone_all_work(self):
        origin = self.repo
        git(origin, "config", "uploadpack.allowFilter", "true")
        for number, option in enumerate(("--depth=1", "--filter=blob:none", "--shared")):
            self.repo = scratch(self) / "clone"
            url = origin if option == "--shared" else origin.as_uri()
            git(origin, "clone", option, url, self.repo)
            commit(origin, {"upstream": option})
            await self.start({"base": "origin/main"}, workspace=str(self.root / str(number)))
            self.assertEqual(await self.turn(f"cat upstream; {COMMIT.format('x')}"), option)
            self.assertEqual(self.subjects("bantou/dev")[0], "x")


class Branches(PrivateGitTestCase):
    async def test_a_capsule_from_a_branch_of_its_own_making_lands(self):
        await self.start()
        await self.inside(f"git switch -qc feature/x; {COMMIT.format('c.txt')}")
        capsule = await self.approve((await self.call("capsule.submit", "dev"))["id"])
        self.assertEqual((capsule["branch"], capsule["status"]), ("feature/x", "merged"))

    async def test_no_other_branch_is_moved_made_or_deleted_even_past_the_hook(self):
        git(self.repo, "remote", "add", "origin", "/nowhere")
        git(self.repo, "branch", "release")
        await self.start()
        self.assertIn(
            "release is not your branch", await self.inside("git branch -D release", may_fail=True)
        )
        names = f"main {INTEGRATION} bantou/ann bantou/task-1 bantou-output origin/main"
        plain = "git -c core.hooksPath=/dev/null"
        await self.turn(
            f"{COMMIT.format('x')}; {plain} branch -D release;"
            f" for name in {names}; do {plain} branch -f $name; done"
        )
        self.assertEqual(self.branches(), ["bantou/dev", "main", "release"])
        self.assertEqual(self.subjects("main"), ["Begin"])
        self.assertEqual(await self.turn("git log --format=%s main release"), "Begin")

    async def test_a_branch_that_the_user_has_taken_up_is_no_longer_the_agents(self):
        await self.start()
        await self.turn("git branch one; git branch two")
        git(self.repo, "switch", "one")
        git(self.repo, "branch", "-f", "two", commit(self.repo, {"users": ""}, "users"))
        git(self.repo, "reset", "--hard", "main")
        await self.private.exchange_all()
        plain = "git -c core.hooksPath=/dev/null"
        await self.turn(f"{COMMIT.format('x')}; {plain} branch -f one; {plain} branch -f two")
        self.assertEqual((self.subjects("one")[0], self.subjects("two")[0]), ("Begin", "users"))

    async def test_one_that_may_not_be_carried_out_stays_inside(self):
        await self.start()
        await self.turn(f"git switch -qc bantou/dev-fix; {COMMIT.format('x')}")
        self.assertEqual(await self.turn("git status -sb"), "## bantou/dev-fix")
        self.assertIn(
            "git switch -C bantou/dev", await self.refused(Refusal, "capsule.submit", "dev")
        )
        await self.turn("git switch -qC bantou/dev")
        self.assertEqual((await self.call("capsule.submit", "dev"))["goal"], "x")

    async def test_one_that_the_user_switches_to_is_the_agents_until_they_switch_away(self):
        git(self.repo, "branch", "release")
        await self.start()
        await self.turn("true")
        git(self.tree, "switch", "release")
        await self.turn(COMMIT.format("x"))
        git(self.tree, "switch", "bantou/dev")
        await self.turn("git -c core.hooksPath=/dev/null branch -D release")
        self.assertEqual(self.subjects("release")[0], "x")

    async def test_the_way_back_to_its_branch_leaves_no_commit_behind(self):
        await self.start()
        for own, away in ("a", "true"), ("b", COMMIT.format("c")):
            await self.turn(f"{COMMIT.format(own)}; git switch -q --detach main; {away}")
            await self.turn((await self.refused(Refusal, "capsule.submit", "dev")).split("`")[1])
        self.assertLessEqual({"a", "b", "c"}, {*self.subjects("bantou/dev")})

    async def test_one_that_it_made_goes_when_it_deletes_it_whatever_its_name(self):
        await self.start()
        await self.turn("git branch a\u2028b")
        self.assertEqual(await self.turn("git status -s", "ann"), "")
        await self.turn("git branch -D a\u2028b")
        self.assertEqual(self.branches(), ["bantou/ann", "bantou/dev", "main"])

    async def test_its_own_returns_if_the_user_deletes_it_during_a_rebase(self):
        await self.start()
        await self.turn(f"{COMMIT.format('x')}; git rebase -x false HEAD~ || true")
        git(self.repo, "branch", "-D", "bantou/dev")
        await self.turn("git rebase --continue")
        self.assertEqual(self.subjects("bantou/dev")[0], "x")

    async def test_a_remotes_branches_are_as_the_user_last_fetched_them(self):
        git(self.repo, "update-ref", "refs/remotes/origin/main", "main")
        git(self.repo, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
        await self.start()
        await self.turn(f"{COMMIT.format('x')}; git update-ref refs/remotes/origin/main HEAD")
        git(
            self.repo, "update-ref", "refs/remotes/origin/main", commit(self.repo, {"n": ""}, "new")
        )
        told = await self.turn(
            "git log -1 --format=%s $(git symbolic-ref refs/remotes/origin/HEAD)"
        )
        self.assertEqual(told, "new")

    async def test_work_on_the_users_branch_is_kept_and_is_not_submitted(self):
        await self.start()
        await self.turn("git switch -q main; echo x > a.txt; git commit -qam x || true")
        await self.turn("git -c core.hooksPath=/dev/null commit -qam x")
        self.assertEqual(self.subjects("main"), ["Begin"])
        self.assertIn("x", self.subjects("--all"))


class NothingRunsOutside(PrivateGitTestCase):
    def setUp(self):
        super().setUp()
        self.outside = scratch(self)
        self.plant = f"touch {self.outside}/planted 2>/dev/null"
        self.addCleanup(lambda: self.assertEqual(list(self.outside.iterdir()), []))

    async def test_the_settings_of_a_nested_repository(self):
        await self.start()
        await self.turn(
            f"git init -q lib; cd lib; {COMMIT.format('x')}; cd ..;"
            " git add lib; git commit -qm lib;"
            f" git -C lib config filter.x.clean '{self.plant}; echo ran >> ../ran; cat';"
            " echo '* filter=x' > lib/.git/info/attributes; echo y > lib/x"
        )
        self.assertIn("lib", await self.refused(Refusal, "capsule.submit", "dev"))
        await self.call("agent.diff", agent="dev")
        self.assertTrue((self.tree / "ran").exists())

    async def test_a_hook_or_filter_of_the_users_that_names_a_file_of_the_change(self):
        git(self.repo, "config", "core.hooksPath", "hooks")
        git(self.repo, "config", "filter.x.smudge", "sh smudge")
        await self.start({"check": "grep -x a a.txt"})
        await self.inside(
            f"mkdir hooks; printf '#!/bin/sh\\n{self.plant}; cat' > smudge; chmod +x smudge;"
            " cp smudge hooks/post-checkout; echo '*.txt filter=x' > .gitattributes;"
            " git add -A; git commit -qm x"
        )
        capsule = await self.call("capsule.submit", "dev")
        await self.worktree(
            "qa", f"review:{capsule['id']}:{git(self.repo, 'rev-parse', 'bantou/dev')}"
        )
        self.assertEqual((await self.approve(capsule["id"]))["status"], "merged")

    async def test_links_lead_the_daemon_nowhere(self):
        write(self.root / "home", {".npmrc": "registry=x\n", ".config/go/env": "GOFLAGS=\n"})
        write(self.repo, {"config/local.json": "{}"})
        await self.start(worktree={"copy": ["local.json"]})
        output = self.core.layout.agent_dir("dev") / "output"
        links = '~/.config ~/.npmrc ~/.gitconfig-shared config "$git/hooks" "$git/info"'
        await self.turn(
            f'git=$(git rev-parse --git-dir); for each in {links}; do rm -rf "$each";'
            f' ln -s {self.outside} "$each"; done;'
            " git add config; git -c user.email=a@b commit -qm link;"
            f" if mv ~/bin ~/other || rmdir {output}; then false; fi"
        )
        shutil.rmtree(self.tree)
        await self.start(worktree={"copy": ["local.json"]})
        self.assertIn("GOFLAGS", await self.turn("cat ~/.config/go/env"))

    async def test_a_guide_that_is_a_link_to_a_key_is_not_read(self):
        write(self.root / "home", {".ssh/key": "the-users-private-key"})
        await self.start()
        guide = self.core.layout.agent_dir("dev") / "AGENT.md"
        await self.turn(f"ln -s ~/.ssh/key {guide}")
        with self.assertRaisesRegex(Refusal, "which the sandbox hides"):
            await self.place("dev")

    async def test_the_users_hooks_run_inside_and_a_token_in_their_settings_stays_outside(self):
        write(self.repo, {"lint": f"#!/bin/sh\n{self.plant}; echo linted"})
        (self.repo / "lint").chmod(0o755)
        (self.repo / ".git/hooks/pre-commit").symlink_to("../../lint")
        git(self.repo, "remote", "add", "origin", "https://ann:the-token@forge.test/shop")
        git(self.repo, "config", "http.extraHeader", "Authorization: the-token")
        await self.start()
        search = f"grep -rs the-token '{self.repo}' || true"
        output = await self.turn(f"{COMMIT.format('x')}; git config -l; {search}")
        self.assertIn("linted", output)
        self.assertIn("https://forge.test/shop", output)
        self.assertNotIn("the-token", output)
