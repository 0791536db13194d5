from bantou_tx.workspace import snapshots
from tests.support.git import write
from tests.workspace.team import DirectoriesTestCase


class Skills(DirectoriesTestCase):
    def setUp(self):
        super().setUp()
        self.skills = self.user / "skills"
        self.start(skills=str(self.skills))

    async def snapshot(self):
        return (await self.prepare()).snapshot

    async def test_the_six_bundled_skills_are_read_only_and_name_themselves(self):
        path = (await self.snapshot()).path
        self.assertEqual(len(list(path.iterdir())), 6)
        for skill in path.iterdir():
            self.assertIn(f"---\nname: {skill.name}\n", (skill / "SKILL.md").read_text())
        self.assertFalse(any(entry.stat().st_mode & 0o222 for entry in (path, *path.rglob("*"))))

    async def test_the_users_skills_add_to_them_and_replace_them(self):
        write(self.skills, {"wanman-cli/SKILL.md": "Mine.", "notes/todo.md": ""})
        write(self.user, {"linked/SKILL.md": "", "linked/bin/run": ""})
        (self.user / "linked/bin/run").chmod(0o755)
        (self.skills / "deploy").symlink_to(self.user / "linked")
        path = (await self.snapshot()).path
        self.assertEqual((path / "wanman-cli/SKILL.md").read_text(), "Mine.")
        self.assertEqual((path / "deploy/bin/run").lstat().st_mode & 0o777, 0o500)
        self.assertFalse((path / "notes").exists())

    async def test_a_snapshot_is_named_by_its_content_and_kept(self):
        write(self.skills, {"a/SKILL.md": "one"})
        first = await self.snapshot()
        write(self.skills, {"a/SKILL.md": "two"})
        self.assertNotEqual((await self.snapshot()).id, first.id)
        self.assertEqual((first.path / "a/SKILL.md").read_text(), "one")
        write(self.skills, {"a/SKILL.md": "one"})
        self.start()
        self.assertEqual(await self.snapshot(), first)

    async def test_settled_skills_are_not_read_again_until_they_change(self):
        self.patch(snapshots, "_TIMESTAMP_GRAIN_NS", -(10**12))
        write(self.skills, {"a/SKILL.md": "one"})
        first = await self.prepare()
        self.assertEqual(self.successResultOf(self.prepare()), first)
        write(self.skills, {"a/SKILL.md": "longer"})
        self.assertNotEqual(await self.snapshot(), first.snapshot)

    async def test_too_much_is_refused_with_the_limit(self):
        write(self.skills, {"a/SKILL.md": ""})
        with open(self.skills / "a/huge", "wb") as file:
            file.truncate(snapshots.MOST_BYTES + 1)
        self.assertIn("64 MiB at most", await self.refusal())
