from twisted.trial.unittest import TestCase

from bantou_tx.config.schema import Config, ForgeConfig
from bantou_tx.doctor import forge
from tests.doctor.setups import DoctorTestCase
from tests.support.daemon import member
from tests.support.forges.gitea import GiteaSite
from tests.support.git import ISOLATED, git, new_repo
from tests.support.runner import new_runner


class ForgeTests(TestCase):
    async def test_the_repository_the_token_and_git_are_tried(self):
        site, repo, runner = await GiteaSite.start(self), new_repo(self), new_runner(self)
        config = Config(git_root=str(repo), forge=ForgeConfig("gitea"))

        async def found(token=site.config["token"]):
            [finding] = await forge.check(runner, config, ISOLATED | {"GH_TOKEN": token})
            return f"{finding.status} {finding.text}"

        self.assertRegex(await found(), "^fail .* no remote")
        git(repo, "remote", "add", "origin", site.git_url("mate"))
        self.assertRegex(await found(), f"^ok .* {site.url}/{site.repo},")
        self.assertRegex(await found("made-up"), "^fail .* refuses the token")
        narrow = await site.new_token("mate", "write:repository")
        self.assertRegex(await found(narrow), '^fail .* needs the scope "write:issue"$')
        git(repo, "config", "protocol.http.allow", "never")
        self.assertRegex(await found(), "^fail git cannot list the branches")


class CommandTests(DoctorTestCase):
    def test_a_forge_without_a_token_fails(self):
        section = {"kind": "gitea", "url": "https://git.example.invalid", "repo": "ann/app"}
        daemon = self.new_daemon(
            {"gitRoot": str(new_repo(self)), "agents": [member("dev")], "forge": section}
        )
        self.assertIn("fail there is no token", self.doctor(daemon, "--no-check")["forge"])
