"""What waits together is checked together."""

from bantou_tx.agents import directory
from bantou_tx.agents.guards import troubles
from bantou_tx.board import queue
from bantou_tx.board.capsules import CAPSULES
from bantou_tx.landing.checking import Failure, FreshChecks
from bantou_tx.operations.agents import agent_of
from tests.landing.fixture import INTEGRATION, LandingTestCase
from tests.support.git import commit, git
from tests.support.waiting import eventually


class BatchTestCase(LandingTestCase):
    timeout = 180

    async def begin(self, check="! ls bad*", **more):
        """Each run is noted with its tree, and waits while `gate` is there."""
        self.runs, self.passed, self.gate = (self.root / n for n in ("runs", "passed", "gate"))
        note = "git rev-parse 'HEAD^{tree}' >>"
        wait = f"while test -e '{self.gate}'; do sleep 0.02; done"
        self.check = f"{note}'{self.runs}'; {wait}; {check} && {note}'{self.passed}'"
        await self.start({"check": self.check}, sandbox={"mode": "off"}, **more)
        self.side = self.root / "side"
        git(self.repo, "worktree", "add", "--detach", self.side)
        git(self.repo, "branch", INTEGRATION)

    async def queued(self, *changes, owner="dev", onto="main", **more):
        """Approved in this order, while the queue waits since the user has its branch."""
        git(self.repo, "switch", INTEGRATION)
        ids = []
        for files in changes:
            git(self.side, "switch", "--detach", onto)
            head = commit(self.side, files)
            git(self.side, "branch", branch := f"change-{head}")
            named = {"goal": "Change it", "ownerAgent": owner, "branch": branch}
            ids.append((await self.ask("capsule.create", **named, **more))["id"])

            def approve(tx, id=ids[-1], head=head):
                queue.approve(tx, CAPSULES.get(tx, id), head, "qa", directory.in_team)

            await self.core.store.write(approve)
        await self.at_rest()
        return ids

    def release(self):
        git(self.repo, "switch", "main")
        self.clock.advance(5)

    async def stages(self, ids):
        await self.at_rest()
        found = {each["id"]: each for each in (await self.ask("capsule.list"))["capsules"]}
        return [found[id].get("stage") for id in ids]

    async def land(self, ids):
        self.release()
        stages = await self.stages(ids)
        log = git(self.repo, "reflog", "--format=%T %gs %s", INTEGRATION, "--").splitlines()
        for tree in (line.split()[0] for line in log if " bantou Land:" in line):
            self.assertIn(tree, self.passed.read_text())
        return stages

    async def in_a_check(self):
        self.gate.touch()
        self.release()
        await eventually(self.runs.exists)

    def count(self):
        return len(self.runs.read_text().split())

    async def why(self, agent):
        return (
            await self.core.store.read(lambda tx: agent_of(tx, directory.resolve(tx, agent)))
        ).why


def good(count):
    return [{f"good{number}": "text"} for number in range(count)]


class Together(BatchTestCase):
    async def test_they_share_a_setup_and_a_check_and_one_can_be_reverted_alone(self):
        setups = self.root / "setups"
        await self.begin(worktree={"setup": f"echo once >>'{setups}'"})
        # The files are alike, so that git may take one for a rename of another.
        ids = await self.queued(*good(2))
        below = (await self.capsule(ids[0]))["headCommit"]
        ids += await self.queued({"good0": "more", "good2": "text"}, onto=below, blockedBy=ids[:1])
        self.assertEqual(await self.land(ids), ["landed"] * 3)
        self.assertEqual((self.count(), setups.read_text()), (1, "once\n"))

        git(self.repo, "switch", INTEGRATION)
        git(self.repo, "revert", "-m", "1", (await self.capsule(ids[1]))["landedCommit"])
        self.assertEqual(await self.stages(ids), ["landed", "dropped", "landed"])

    async def test_a_bad_one_among_twenty_is_found_within_twelve_runs(self):
        await self.begin()
        [first], rest = await self.queued({"bad": "1"}, owner="ann"), await self.queued(*good(19))
        self.assertEqual(await self.land([first, *rest]), ["draft"] + ["landed"] * 19)
        self.assertLessEqual(self.count(), 12)
        self.assertIn("exited with 1:\nbad", await self.mail("ann"))
        self.assertNotIn("sent back", await self.mail("dev"))
        self.assertEqual(await self.mail("human"), "")

    async def test_of_two_that_conflict_or_fail_together_the_later_is_sent_back(self):
        await self.begin("! test -f x -a -f y")
        ids = await self.queued({"a.txt": "1"}, {"a.txt": "2"}, {"x": ""}, {"y": ""})
        self.assertEqual(await self.land(ids), ["landed", "draft", "landed", "draft"])
        self.assertIn("conflicts with what has landed", (await self.capsule(ids[1]))["feedback"])
        self.assertIn(f"git merge {INTEGRATION}", (await self.capsule(ids[3]))["feedback"])

    async def test_a_bad_one_takes_with_it_neither_its_rival_nor_what_waits_for_it(self):
        await self.begin()
        ids = await self.queued({"a.txt": "1", "bad": ""}, {"a.txt": "2"})
        ids += await self.queued({"c.txt": ""}, owner="ann", blockedBy=ids[:1])
        self.assertEqual(await self.land(ids), ["draft", "landed", "approved"])
        self.assertIn(f"lands after {ids[0][:8]}", await self.why("ann"))

    async def test_on_a_red_base_the_mend_is_found_and_no_good_one_is_sent_back(self):
        await self.begin("test -f mend && ! ls bad*")
        ids = await self.queued({"bad": ""}, {"good": ""}, {"mend": ""})
        self.assertEqual(await self.land(ids), ["draft", "landed", "landed"])
        self.assertNotIn(f"{ids[1][:8]} cannot land", await self.mail("dev"))
        self.assertNotIn("by itself", (await self.capsule(ids[0]))["feedback"])

    async def test_one_that_git_cannot_check_out_holds_up_no_other(self):
        await self.begin()
        (self.repo / ".git/info/attributes").write_text("*.big filter=broken\n")
        for key, value in {"clean": "cat", "smudge": "false", "required": "true"}.items():
            git(self.repo, "config", f"filter.broken.{key}", value)
        ids = await self.queued({"x.big": "text"}, {"good": ""})
        self.assertEqual(await self.land(ids), ["approved", "landed"])
        self.assertIn(f"{ids[0][:8]} waits to land", await self.problems())

    async def test_tries_that_outlast_their_back_off_still_end_with_an_alert(self):
        await self.begin("no-such-program")
        await self.queued(*good(2))
        real, runs = FreshChecks.of_commit, []

        async def slowly(*arguments):
            runs.append(await real(*arguments))
            self.clock.advance(310 if len(runs) < 20 else 0)
            return runs[-1]

        self.patch(FreshChecks, "of_commit", slowly)
        self.release()
        await eventually(lambda: self.core.store.read(troubles.get, "landing"))
        self.assertLess(len(runs), 20)


class Flaky(BatchTestCase):
    def once(self, name):
        return f"! mkdir '{self.root}/{name}' 2>/dev/null"

    async def test_a_batch_lands_at_its_second_try_and_only_the_operator_hears_of_it(self):
        await self.begin(self.once("failed"))
        self.assertEqual(await self.land(await self.queued(*good(2))), ["landed"] * 2)
        self.assertEqual((self.count(), (await self.mail("human")).count("is flaky")), (2, 1))
        self.assertNotRegex(await self.mail("dev"), "sent back|flaky")

    async def test_an_outage_that_fails_both_tries_of_a_batch_is_blamed_on_nobody(self):
        await self.begin(f"! (mkdir '{self.root}/1' || mkdir '{self.root}/2') 2>/dev/null")
        self.assertEqual(await self.land(await self.queued(*good(4))), ["landed"] * 4)

    async def test_a_tasks_check_gets_a_second_try_too(self):
        await self.start(gitRoot="")
        made = await self.call("task.create", title="t", assignee="dev", check=self.once("failed"))
        await self.call("task.update", "dev", id=made["id"], status="done")
        self.assertEqual(await self.status(made["id"]), "done")
        self.assertIn("is flaky", await self.mail("human"))


class Meanwhile(BatchTestCase):
    async def test_why_names_the_reviewer_that_a_capsule_waits_for(self):
        await self.begin()
        [id] = await self.queued(*good(1))
        await self.core.store.write(
            lambda tx: queue.move(tx, CAPSULES.get(tx, id), "review", "dev", reviewer="human")
        )
        self.assertIn(f"{id[:8]} waits for you to review it", await self.why("dev"))

    async def test_one_that_is_withdrawn_stays_out_and_the_rest_are_checked_without_it(self):
        await self.begin()
        ids = await self.queued(*good(2))
        await self.in_a_check()
        self.assertIn(f"{ids[0][:8]} is being checked with 1 more", await self.why("dev"))
        await self.ask("capsule.update", "dev", id=ids[0], status="abandoned")
        self.gate.unlink()
        self.assertEqual(await self.land(ids), [None, "landed"])
        self.assertEqual(self.landed_names(), ["a.txt", "b.txt", "good1"])

    async def test_a_failure_of_a_base_that_the_user_has_mended_is_blamed_on_nobody(self):
        await self.begin("test -f mend")
        ids = await self.queued(*good(2))
        await self.in_a_check()
        commit(self.repo, {"mend": ""})
        self.gate.unlink()
        self.assertEqual(await self.land(ids), ["landed"] * 2)
        self.assertNotIn("cannot land", await self.mail("dev"))

    async def test_a_failure_in_a_sandbox_that_a_reload_has_mended_is_blamed_on_nobody(self):
        await self.begin()
        ids, real, runs = await self.queued(*good(1)), FreshChecks.of_commit, []

        async def refused_twice(checks, *arguments):
            runs.append(arguments)
            if len(runs) == 2:
                await self.reload(sandbox={"mode": "off", "hosts": ["example.org"]})
            return await real(checks, *arguments) if runs[2:] else Failure("refused", True)

        self.patch(FreshChecks, "of_commit", refused_twice)
        self.assertEqual(await self.land(ids), ["landed"])

    async def test_after_a_crash_between_move_and_record_what_the_user_dropped_stays_dropped(self):
        await self.begin()
        await self.land(ids := await self.queued(*good(3)))
        kept, old = (
            (await self.capsule(ids[0]))["landedCommit"],
            git(self.repo, "rev-parse", "main"),
        )

        def unrecord(tx):
            for each in (CAPSULES.get(tx, id) for id in ids):
                meant = {"landed_change": each.landed_commit, "landed_commit": None}
                queue.move(tx, each, "landing", "test", status="in_review", **meant)
            queue.set_tip(tx, old)

        await self.core.landing.stop()
        await self.core.store.write(unrecord)
        git(self.repo, "branch", "-f", INTEGRATION, kept)
        await self.start({"check": self.check})
        self.assertEqual(await self.stages(ids), ["landed", "dropped", "dropped"])
        self.assertEqual((self.tip(), self.count()), (kept, 1))
