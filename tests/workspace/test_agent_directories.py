import shutil
import stat

import bantou_tx
from tests.support.git import write
from tests.workspace.team import URL, DirectoriesTestCase, shell

OFF = {"mode": "off"}


class Directory(DirectoriesTestCase):
    async def test_the_guide_is_copied_once_and_edits_are_noticed(self):
        write(self.user, {"guides/dev/AGENT.md": "First."})
        self.start(roleGuides=str(self.user / "guides"), workspaceRoot=str(self.user / "agents"))
        place = await self.prepare()
        self.assertEqual((place.cwd, place.role_guide), (self.user / "agents/dev", "First."))
        write(place.cwd, {"AGENT.md": "Edited."})
        self.assertEqual((await self.prepare()).role_guide, "Edited.")
        self.assertEqual((await self.prepare(guide="Stored.")).role_guide, "Stored.")
        self.start()
        self.assertEqual((await self.prepare()).role_guide, "Edited.")

    async def test_a_clone_starts_with_its_templates_guides(self):
        write(self.layout.agent_dir("dev"), {"AGENT.md": "Guide.", "CLAUDE.md": "Notes."})
        place = await self.prepare("dev-2", template="dev")
        self.assertEqual(shell(place, "cat *.md; echo $WANMAN_AGENT_NAME"), "Guide.Notes.dev-2")

    async def test_deleted_directories_come_back(self):
        place = await self.prepare()
        shutil.rmtree(place.cwd)
        shutil.rmtree(place.home)
        self.assertEqual(await self.prepare(), place)
        self.assertTrue((place.cwd / "output").is_dir() and (place.home / "bin/bantou").is_file())

    async def test_a_name_cannot_leave_the_workspace(self):
        self.assertIn("letters, digits", await self.refusal("../x", template="dev"))

    async def test_a_file_in_the_way_is_a_refusal(self):
        write(self.layout.root, {"agents": ""})
        self.assertIn("cannot prepare the directories of dev", await self.refusal())

    async def test_the_fingerprint_follows_its_files(self):
        place = await self.prepare()
        before = await self.workplaces.fingerprint("dev", "")
        self.assertEqual(await self.workplaces.fingerprint("dev", ""), before)
        write(place.cwd, {"output/report.md": ""})
        self.assertNotEqual(await self.workplaces.fingerprint("dev", ""), before)
        self.assertIsNone(await self.workplaces.change("dev", ""))


class Home(DirectoriesTestCase):
    async def test_the_wrappers_run_our_cli_whatever_lies_in_the_directory(self):
        place = await self.prepare(env={"PYTHONPATH": "."})
        write(place.cwd, dict.fromkeys(("bantou_tx/__init__.py", "argparse.py"), "1 / 0"))
        for command in "bantou", "wanman":
            self.assertIn(bantou_tx.__version__, shell(place, f"{command} --version"))

    async def test_the_wrappers_are_private_and_carry_the_latest_url(self):
        await self.prepare(url="http://127.0.0.1:2")
        place = await self.prepare()
        self.assertEqual(stat.S_IMODE((place.home / "bin/wanman").stat().st_mode), 0o700)
        script = 'unset WANMAN_URL; eval "$(grep ^export ~/bin/wanman)"; echo "$WANMAN_URL"'
        self.assertEqual(shell(place, script), URL)

    async def test_pnpm_is_the_real_one_or_comes_from_corepack(self):
        tools = self.user / "tools"
        tools.mkdir()
        place = await self.prepare(env={"PATH": str(tools)})
        for program, expected in ("corepack", "corepack pnpm i"), ("pnpm", "pnpm i"):
            write(tools, {program: f'#!/bin/sh\necho {program} "$@"'})
            (tools / program).chmod(0o700)
            self.assertEqual(shell(place, "pnpm i"), expected)

    async def test_git_settings_are_read_from_the_user_and_never_written_there(self):
        settings = "[user]\nname = Ann\n"
        write(self.user, {".gitconfig": settings})
        place = await self.prepare()
        self.assertEqual(shell(place, "git config user.name"), "Ann")
        shell(place, "git config --global user.name Bot")
        self.start()
        self.assertEqual(shell(await self.prepare(), "git config user.name"), "Bot")
        self.assertEqual((self.user / ".gitconfig").read_text(), settings)

    async def test_only_what_is_listed_is_shared_and_only_while_it_is(self):
        write(self.user, {".npmrc": "npm", ".config/gh/hosts": "gh", ".ssh/key": ""})
        place = await self.prepare(share=[".npmrc", ".config/gh", ".absent"], sandbox=OFF)
        self.assertEqual(shell(place, "cat ~/.npmrc ~/.config/gh/hosts"), "npmgh")
        self.assertFalse((place.home / ".ssh").exists())
        await self.prepare(sandbox=OFF)
        self.assertFalse(
            (place.home / ".config/gh").exists() or (place.home / ".npmrc").is_symlink()
        )
        self.assertEqual((self.user / ".config/gh/hosts").read_text(), "gh")

    async def test_sharing_never_replaces_the_agents_own_file(self):
        write(self.user, {".npmrc": "user"})
        write(self.layout.home("dev"), {".npmrc": "own"})
        self.assertIn("is in the way", await self.refusal(share=[".npmrc"], sandbox=OFF))


class Environment(DirectoriesTestCase):
    async def test_nothing_leads_back_to_the_users_home(self):
        self.env |= {
            "XDG_CONFIG_HOME": f"{self.user}/.config",
            "XDG_DATA_DIRS": f"{self.user}/share:/usr/share",
            "GIT_CONFIG_GLOBAL": f"{self.user}/.gitconfig",
        }
        self.start(workspace=str(self.user.parent / "elsewhere"))
        env = (await self.prepare(env={"MINE": "1"})).env
        self.assertEqual([name for name in env if str(self.user) in env[name]], [])
        self.assertEqual((env["XDG_DATA_DIRS"], env["MINE"]), ("/usr/share", "1"))

    async def test_the_daemons_key_never_goes_to_an_agents_own_endpoint(self):
        self.env |= {"ANTHROPIC_API_KEY": "daemon"}
        for_all = {"CLAUDE_CODE_OAUTH_TOKEN": "daemon"}
        self.start(session={"env": for_all})
        self.assertEqual((await self.prepare()).env["ANTHROPIC_API_KEY"], "daemon")
        for key, sent in ("own", "own"), ("", "none"):
            env = (await self.prepare(baseUrl="http://127.0.0.1:1", apiKey=key, env=for_all)).env
            self.assertNotIn("daemon", env.values())
            self.assertEqual(env["ANTHROPIC_BASE_URL"], "http://127.0.0.1:1")
            self.assertEqual(env["ANTHROPIC_AUTH_TOKEN"], sent)
