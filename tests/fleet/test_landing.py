from tests.fleet.fixture import FleetTestCase
from tests.support.daemon import member
from tests.support.git import git
from tests.support.waiting import until


class LandingTests(FleetTestCase):
    def test_a_capsule_is_written_reviewed_and_landed_on_different_hosts(self):
        self.with_remote()
        team = [member("dev", label="a"), member("qa", label="b")]
        config = {"agents": team, "landing": {"reviewer": "qa"}, "fleet": {"leaseMs": 6000}}
        a, b, lander = (self.host(name, config).start() for name in "abc")
        base = git(self.remote, "rev-parse", "HEAD")
        fields = {"goal": "Greet", "acceptance": "It greets", "allowedPaths": ["new.txt"]}
        owner = {"ownerAgent": "dev", "branch": "bantou/dev", "baseCommit": base}
        capsule = a.rpc("capsule.create", **fields, **owner)["id"]
        review = "[[bash:git diff bantou-integration...{}]]"

        def script(request):
            if "Review capsule" in request.prompt:
                return review.format(a.rpc("capsule.get", id=capsule)["headCommit"])
            return None

        self.model.script = script
        work = "echo hello > new.txt; git add new.txt; git commit -qm Greet"
        a.send("dev", f"[[bash:{work}; bantou capsule submit {capsule}]]")
        self.wait_until_asked("Review capsule", 2)
        [diff] = self.asked("Review capsule")[-1].results
        self.assertIn("+hello", diff)

        lander.kill()
        self.assertEqual(a.cli("capsule", "approve", capsule).returncode, 0)
        until(lambda: a.rpc("capsule.get", id=capsule)["status"] == "merged")
        b.settled(a.send("qa", "[[bash:cat new.txt]]"))
        self.assertEqual(self.asked("cat new.txt")[-1].results, ["hello"])
