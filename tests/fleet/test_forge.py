from contextlib import nullcontext

from twisted.internet.defer import Deferred

from bantou_tx.work import forge_branch
from tests.fleet.fixture import FleetTestCase
from tests.support.daemon import member
from tests.support.forges.gate import Gate
from tests.support.forges.github import GitHubSite
from tests.support.git import commit, git
from tests.support.long import long
from tests.support.waiting import until


class ForgeTests(FleetTestCase):
    def done(self, call):
        return self.successResultOf(Deferred.fromCoroutine(call))

    @long
    def test_one_host_polls_and_another_carries_on_with_a_persons_commit(self):
        self.with_remote()
        site, asked = self.done(GitHubSite.start(self)), []
        git(self.remote, "push", site.git_url("owner"), "main")
        config = {"agents": [member("dev", label="a")], "fleet": {"leaseMs": 6000}}
        config["forge"] = site.config | {"pollMs": 500}
        gate = Gate(self, site.port, lambda method, path: nullcontext(asked.append(path)))
        a = self.host("a", config | {"forge": config["forge"] | {"url": gate.url}}).start()
        lander = self.host("b", config).start()
        work = "[[bash:cat *.txt > all; git add all; git commit -qm Gather; bantou submit]]"
        self.model.script = lambda request: f"{work}[[say:Done.]]"
        issue = self.done(site.open_issue("mate", "Gather", "", ["bantou"]))
        [pull] = until(lambda: self.done(site.pulls()))

        asked.clear()
        git(self.root, "clone", "-b", pull["branch"], site.git_url("mate"), "theirs")
        commit(self.root / "theirs", {"theirs.txt": "Theirs.\n"})
        git(self.root / "theirs", "push")
        self.done(site.comment("mate", pull["number"], "Once more."))
        until(lambda: len(self.done(site.comments(pull["number"]))) == 2)
        gathered = git(site.repository.path, "show", f"{pull['branch']}:all")
        self.assertEqual((gathered, asked), ("Old.\nTheirs.", []))

        lander.kill()
        # As if it was killed between a fetch and what follows from that.
        git(self.root / "theirs", "switch", "main")
        commit(self.root / "theirs", {"later.txt": ""})
        git(self.root / "theirs", "push")
        git(lander.root / "repo", "fetch", site.git_url("owner"), f"main:{forge_branch.REF}")
        self.done(site.merge("mate", pull["number"], "squash"))
        until(lambda: "is done" in self.done(site.comments(issue))[0]["body"])
        self.assertEqual([task["status"] for task in a.rpc("task.list")["tasks"]], ["done"])
        self.assertEqual(
            (len(self.done(site.pulls())), len(self.done(site.comments(issue)))), (1, 1)
        )

        # It lands again, and what it last fetched of the base lacks that merge.
        self.done(site.revoke_token())
        lander.start()
        until(lambda: a.alerts("forge"))
        self.assertEqual([task["status"] for task in lander.rpc("task.list")["tasks"]], ["done"])

        self.done(site.restore_token())
        git(self.root / "theirs", "pull")
        git(self.root / "theirs", "revert", "--no-edit", "HEAD")
        git(self.root / "theirs", "push")
        until(lambda: a.rpc("task.list")["tasks"][0]["status"] == "failed")
