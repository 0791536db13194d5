"""A project's workspace lies in the data directory, whatever happens to the checkout."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from bantou_tx.config import projects
from tests.missions.fixture import MissionTestCase, bash, snapshot
from tests.support.daemon import BIN, Daemon, member
from tests.support.git import commit, git, new_repo, write
from tests.support.long import long
from tests.support.waiting import PATIENCE


def seen_through_links(checkout):
    """The names of all that vitest looks at: it enters hidden directories, and follows links."""
    found = os.walk(checkout, followlinks=True)
    return [name for path, _, names in found if ".git" not in Path(path).parts for name in names]


class ProjectTestCase(MissionTestCase):
    def command(self, cwd, *arguments):
        options = {"cwd": cwd, "env": self.env, "timeout": PATIENCE, "text": True}
        done = subprocess.run([BIN / "bantou", *arguments], capture_output=True, **options)
        return done.stdout + done.stderr


@long
class Teams(ProjectTestCase):
    def setUp(self):
        super().setUp()
        self.repo = new_repo(self, {"src/a.py": ""})
        more = {"agents": [member("dev")], "gitRoot": "${REPO}"}
        document = Daemon(self.root, self.model, more).config
        del document["workspace"]
        commit(self.repo, {"agents.json": json.dumps(document)})

    def run_in(self, repo):
        daemon = self.new_daemon(env=self.env | {"REPO": str(repo)})
        daemon.config_path, daemon.workspace = repo / "agents.json", self.workspace_of(repo)
        return daemon.start()

    def do(self, daemon, command):
        turn = daemon.settled(daemon.send("dev", bash(command)))
        self.assertEqual(turn["outcome"], "completed")

    def begun(self):
        """A stopped daemon that has accepted mail, and whose agent has uncommitted work."""
        daemon = self.run_in(self.repo)
        self.do(daemon, "echo draft > draft.txt")
        daemon.send("human", "kept")
        daemon.stop()
        return daemon

    def mail(self, daemon):
        return [each["payload"] for each in daemon.inbox() if each["type"] != "alert"]

    def test_git_clean_loses_no_mail_guide_or_output_and_lets_no_second_daemon_in(self):
        daemon = self.run_in(self.repo)
        self.do(daemon, "git status")
        files = {"AGENT.md": "My guide.", "output/note.md": "A note."}
        write(self.repo / ".wanman/agents/dev", files)
        self.assertEqual(git(self.repo, "status", "--porcelain"), "")
        self.assertEqual(json.loads((self.repo / ".wanman/daemon.json").read_text()), daemon.urls)

        git(self.repo, "clean", "-ffdx")
        worktree = daemon.workspace / "worktree/dev"
        for cwd in (self.repo, self.repo / "src", worktree, worktree / "src", self.repo):
            self.assertIn("→ human", self.command(cwd, "send", "human", "five"))
        self.assertIn("in use by another daemon", self.command(self.repo / "src"))
        daemon.kill()

        self.assertEqual(self.mail(daemon.start()), ["five"] * 5)
        for name, text in files.items():
            self.assertEqual((self.repo / ".wanman/agents/dev" / name).read_text(), text)
        self.do(daemon, "git log")
        self.assertIn("My guide.", self.model.requests[-1].system)

    def test_a_project_that_is_cleaned_and_moved_keeps_its_mail_and_worktrees(self):
        first = self.begun()
        git(self.repo, "clean", "-ffdx")
        moved = self.repo.rename(self.repo.with_name("moved"))
        daemon = self.run_in(moved)
        self.assertEqual((daemon.workspace, self.mail(daemon)), (first.workspace, ["kept"]))
        self.do(daemon, "git add draft.txt && git commit -m Draft")
        self.assertEqual(git(moved, "show", "bantou/dev:draft.txt"), "draft")

        git(self.root, "clone", moved, self.repo)
        self.assertEqual(self.mail(self.run_in(self.repo)), [])

    def test_a_copy_of_a_project_gets_a_workspace_of_its_own(self):
        first = self.begun()
        copy = shutil.copytree(self.repo, self.root / "copy", symlinks=True)
        daemon = self.run_in(copy)
        self.assertEqual(self.mail(daemon), [])
        self.assertIn(f"{first.workspace} is gone, or serves the project", daemon.log)
        self.assertEqual((copy / ".wanman/agents").resolve(), daemon.workspace / "agents")
        self.assertEqual(self.workspace_of(self.repo), first.workspace)

    def test_a_fresh_clone_at_the_same_path_keeps_the_mail_and_gets_new_worktrees(self):
        self.begun()
        git(self.root, "clone", "--single-branch", self.repo, "origin")
        shutil.rmtree(self.repo)
        git(self.root, "clone", "origin", self.repo)
        daemon = self.run_in(self.repo)
        self.assertEqual(self.mail(daemon), ["kept"])
        self.assertIn("which an earlier project at this path left", daemon.log)
        self.do(daemon, "git commit --allow-empty -m Anew")
        self.assertEqual(git(self.repo, "log", "-1", "--format=%s", "bantou/dev"), "Anew")
        (draft,) = daemon.workspace.glob("worktree/*/draft.txt")
        self.assertIn("dev.orphaned-", draft.parent.name)

    def test_a_wanman_directory_with_a_store_is_used_as_it_is(self):
        inside = self.repo / ".wanman"
        old = self.new_daemon({"workspace": str(inside)})
        old.workspace = inside
        old.start().send("human", "kept")
        old.stop()
        self.assertEqual(self.mail(self.run_in(self.repo)), ["kept"])
        self.assertIn("kept", self.command(self.repo / "src", "inbox"))
        self.assertFalse((self.root / "data").exists() or (inside / "workspace.path").exists())


@long
class Missions(ProjectTestCase):
    def setUp(self):
        super().setUp()
        self.repo = new_repo(self, {"src/sum.test.js": ""})
        self.model.script = lambda request: bash()

    def take_over(self):
        return self.bantou(4, "takeover", self.repo, "--loops", "1")

    def test_a_test_runner_in_the_checkout_finds_no_copy_after_a_takeover(self):
        self.take_over()
        self.assertTrue(list(self.workspace_of(self.repo).glob("worktree/*/src/sum.test.js")))
        seen = seen_through_links(self.repo)
        self.assertEqual(seen.count("sum.test.js"), 1)
        self.assertLessEqual({"report.md", "AGENT.md", "daemon.log", "token"}, set(seen))
        self.assertNotIn("daemon.json", seen)

    def test_a_takeover_is_found_and_reports_after_git_clean(self):
        self.model.script = lambda request: "[[wait:cleaned]][[say:ok]]"
        process = self.spawn("takeover", self.repo, "--loops", "1")
        self.model.wait_for("A new mission", PATIENCE)
        git(self.repo, "clean", "-ffdx")
        self.assertIn("reviewer", self.command(self.repo / "src", "agents"))
        self.model.release("cleaned")
        self.ends_with(4, process)
        self.assertTrue((self.repo / ".wanman/deliverables/report.md").exists())

    def test_a_mission_that_loses_its_store_stops_and_says_why(self):
        self.model.script = lambda request: "[[wait:lost]][[say:ok]]"
        process = self.spawn("takeover", self.repo)
        self.model.wait_for("A new mission", PATIENCE)
        (self.workspace_of(self.repo) / "bantou.db").unlink()
        self.model.release("lost")
        self.assertEqual(process.wait(PATIENCE), 130)
        self.assertRegex(self.said, "Stopped: .*bantou.db was removed or replaced")

    def test_the_report_of_a_run_outlasts_git_clean(self):
        self.project = self.repo
        self.bantou(4, "run", "Think", "--loops", "1")
        (report,) = self.repo.glob("deliverables/*/report.md")
        text = report.read_text()
        git(self.repo, "clean", "-ffdx")
        kept = self.workspace_of(report.parent) / "deliverables/report.md"
        self.assertEqual(kept.read_text(), text)
        self.assertIn("(carrying on)", self.bantou(4, "run", "Think", "--loops", "1"))

    def test_a_fresh_clone_at_the_same_path_gets_a_new_mission(self):
        self.take_over()
        git(self.root, "clone", "--single-branch", self.repo, "origin")
        shutil.rmtree(self.repo)
        git(self.root, "clone", "origin", self.repo)
        self.model.requests.clear()
        self.assertNotIn("(carrying on)", self.take_over())
        self.model.wait_for("A new mission", PATIENCE)

    def test_what_wanman_left_is_neither_used_nor_touched(self):
        inside = self.repo / ".wanman"
        git(self.repo, "worktree", "add", "--detach", inside / "worktree")
        files = {"agents.json": '{"agents": []}', "worktree/draft.txt": "uncommitted"}
        write(inside, files | {"agents/lead/AGENT.md": "The old guide."})
        before = snapshot(inside)

        self.assertIn("is wanman's and is not used", self.take_over())

        lead = next(each for each in self.model.requests if each.agent == "lead")
        self.assertNotIn("The old guide.", lead.system)
        self.assertLessEqual(before.items(), snapshot(inside).items())
        self.assertEqual(git(inside / "worktree", "status", "--porcelain"), "?? draft.txt")
        self.assertEqual(projects.project_of(self.workspace_of(self.repo)), self.repo)

    def test_a_guide_that_the_user_has_put_there_is_used(self):
        write(self.repo, {".wanman/agents/lead/AGENT.md": "My own guide."})
        self.take_over()
        self.assertIn("My own guide.", self.model.requests[0].system)
