from playwright.sync_api import expect
from twisted.internet.defer import Deferred

from tests.dashboard.browser import DESK, PHONE, BrowserTestCase
from tests.support.daemon import member
from tests.support.forges.github import GitHubSite
from tests.support.git import commit, git, new_repo, write
from tests.support.model import Reply
from tests.support.waiting import until


class ChangeTests(BrowserTestCase):
    def see_diff(self, added, removed):
        expect(self.page.locator(".diff .added")).to_have_text(added)
        expect(self.page.locator(".diff .removed")).to_have_text(removed)

    def test_a_codex_edit_is_approved_by_its_diff(self):
        session = {"codexSandbox": "read-only"}
        daemon = self.start({"agents": [member("dev", runtime="codex")], "session": session})
        write(self.root, {"kept.txt": "one\ntwo\n", "gone.txt": "+ old\n"})
        self.open(PHONE)
        self.see("All is well")
        patch = (
            f"*** Add File: {self.root}/added.md\n+- a list\n"
            f"*** Delete File: {self.root}/gone.txt\n"
            f"*** Update File: {self.root}/kept.txt\n*** Move to: {self.root}/moved.txt\n"
            "@@\n one\n-two\n+three\n"
        )
        command = f"apply_patch <<'EOF'\n*** Begin Patch\n{patch}*** End Patch\nEOF"
        self.model.script = lambda request: [Reply(bash=command), Reply("Done.")][request.step]
        number = daemon.send("dev", "Edit them.")
        self.see_diff(added=["+- a list", "+three"], removed=["-+ old", "-two"])
        self.see(f"kept.txt → {self.root}/moved.txt", ".need")
        self.press("Allow")
        daemon.settled(number)
        self.assertEqual((self.root / "moved.txt").read_text(), "one\nthree\n")

    def test_the_operator_reads_a_capsule_sends_it_back_and_lands_it_and_its_task_is_checked(self):
        repo, gate = new_repo(self, {"a.txt": "old\n"}), self.root / "gate"
        config = {"gitRoot": str(repo), "landing": {"reviewer": "human"}}
        daemon = self.start(config | {"agents": [member("dev")]})
        daemon.settled(daemon.send("dev", "Hello."))
        worktree = daemon.workspace / "worktree/dev"
        check = f"until test -e {gate}; do sleep 0.1; done"
        task = daemon.rpc("task.create", title="Renew it", check=check)["id"]
        fields = {"goal": "Renew the text", "acceptance": "It is new", "allowedPaths": ["a.txt"]}
        place = {"ownerAgent": "dev", "branch": "bantou/dev", "baseCommit": "HEAD"}
        capsule = daemon.rpc("capsule.create", taskId=task, **fields, **place)["id"]

        def submit(text):
            commit(worktree, {"a.txt": text})
            daemon.rpc("capsule.update", id=capsule, status="in_review")

        page = self.open(DESK)
        submit("nwe\n")
        write(worktree, {"a.txt": "not submitted\n"})
        self.see("dev wants to land: Renew the text", ".need")
        self.see("1 thing needs you")
        page.get_by_role("link", name="Read the diff").click()
        self.see_diff(added=["+nwe"], removed=["-old"])
        page.get_by_label("What to mend").fill("Spell it <b>right</b>")
        self.press("Send back")
        self.see("human says: Spell it <b>right</b>", ".callout")
        self.see("Draft", ".badge")
        self.visit("")
        self.see("All is well")

        submit("new\n")
        self.press("Approve")
        self.visit(f"tasks/{task}")
        self.see("Checking", "h1")
        self.see(check, ".command")
        gate.touch()
        self.see("Done", "h1")
        self.visit("capsules")
        self.see("Merged", ".record .badge")
        self.assertEqual(git(repo, "show", "bantou-integration:a.txt"), "new")

    def test_a_cap_shows_all_that_its_repository_has_yet_to_push(self):
        daemon, repo = self.start(), new_repo(self, {"a.txt": "old\n"})
        for cap, more in (("plain", {}), ("site", {"repo": str(repo)})):
            daemon.rpc("cap.kick", cap=cap, prompt="Hello.", **more)
        until(lambda: daemon.outcomes() == ["completed"] * 2)
        checkout = daemon.workspace / "caps/site"
        commit(checkout, {"a.txt": "committed\n"})
        write(checkout, {"b.txt": "untracked\n"})
        commit(repo, {"c.txt": "another's\n"})
        git(checkout, "fetch")
        page = self.open(PHONE, "/#/agents/cap:site")
        page.get_by_role("link", name="Changes").click()
        self.see_diff(added=["+committed", "+untracked"], removed=["-old"])
        self.see("2 files changed")
        self.visit("agents/cap:plain/changes")
        self.see("No changes")

    def test_the_inbox_the_task_and_its_capsule_link_to_the_pull_request(self):
        repo = new_repo(self)
        site = self.successResultOf(Deferred.fromCoroutine(GitHubSite.start(self)))
        git(repo, "push", site.git_url("owner"), "main")
        site.repository.open_issue("mate", "Greet", "", ["bantou"])
        self.model.script = lambda _: "[[bash:touch a; git add a; git commit -m A; bantou submit]]"
        dev = member("dev", permissionMode="bypassPermissions")
        daemon = self.start({"gitRoot": str(repo), "forge": site.config, "agents": [dev]})
        until(daemon.inbox)
        [task] = daemon.rpc("task.list")["tasks"]
        page = self.open(DESK)
        for view in ("", "capsules", f"tasks/{task['id']}"):
            self.visit(view)
            self.see(task["pullRequest"], f"a[href='{task['pullRequest']}']")
        self.assertEqual(page.locator(f"a[href='{task['issue']}']").count(), 2)
