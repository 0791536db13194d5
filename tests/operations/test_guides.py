from bantou_tx.board import guides
from bantou_tx.errors import Invalid, UnknownAgent
from tests.support.board import OPERATIONS, CoreTestCase


class GuideTests(CoreTestCase):
    def write_file(self, agent, text):
        self.layout.agent_dir(agent).mkdir(parents=True)
        (self.layout.agent_dir(agent) / "AGENT.md").write_text(text, "utf-8")

    async def content(self, agent="dev"):
        return (await self.call("skill.get", agent=agent))["content"]

    async def test_an_agent_may_have_no_guide(self):
        expected = {"agent": "dev", "content": None, "versions": []}
        self.assertEqual(await self.call("skill.get", agent="dev"), expected)

    async def test_a_guide_that_is_a_link_is_read_only_for_the_operator(self):
        self.write_file("dev", "Mine")
        self.assertEqual((await self.call("skill.get", "dev", agent="dev"))["content"], "Mine")
        guide, outside = self.layout.agent_dir("dev") / "AGENT.md", self.layout.root / "outside"
        guide.rename(outside)
        guide.symlink_to(outside)
        self.assertIsNone((await self.call("skill.get", "dev", agent="dev"))["content"])
        self.assertEqual(await self.content(), "Mine")

    async def test_the_file_is_the_guide_until_a_version_is_activated(self):
        self.write_file("dev", "ファイル")
        draft = await self.call("skill.update", agent="dev", content="one")
        self.assertEqual(
            (draft["version"], draft["isActive"], draft["createdBy"]), (1, False, "human")
        )
        self.assertEqual(await self.content(), "ファイル")
        await self.call("skill.update", agent="dev", content="two", activate=True)
        self.assertEqual(await self.content(), "two")
        self.assertEqual(await self.store.read(guides.active, "dev"), "two")
        self.assertIsNone(await self.store.read(guides.active, "qa"))

    async def test_a_rollback_goes_one_version_back_or_to_the_one_named(self):
        self.write_file("dev", "file")
        for text in ("one", "two"):
            await self.call("skill.update", agent="dev", content=text, activate=True)
        for version, success, content in [
            (None, True, "one"),
            (None, False, "one"),
            (0, True, "file"),
            (2, True, "two"),
        ]:
            result = await self.call("skill.rollback", agent="dev", version=version)
            self.assertEqual((result, await self.content()), ({"success": success}, content))
        await self.refused(Invalid, "skill.rollback", agent="dev", version=3)
        versions = (await self.call("skill.get", agent="dev"))["versions"]
        self.assertEqual([(v["version"], v["isActive"]) for v in versions], [(2, True), (1, False)])

    async def test_a_name_is_not_a_path(self):
        self.write_file("../elsewhere", "private")
        self.assertIsNone(await self.content("../elsewhere"))
        text = await self.refused(UnknownAgent, "skill.update", agent="deb", content="c")
        self.assertIn('"dev"', text)

    def test_only_the_operator_changes_a_guide(self):
        callers = {OPERATIONS[name].callers for name in ("skill.update", "skill.rollback")}
        self.assertEqual(callers, {"operator"})
