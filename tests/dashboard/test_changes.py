import os

from playwright.sync_api import expect
from twisted.internet.defer import Deferred

from tests.dashboard.browser import DESK, PHONE, BrowserTestCase
from tests.support.daemon import RpcError, member
from tests.support.forges.github import GitHubSite
from tests.support.git import commit, git, new_repo, write
from tests.support.long import long
from tests.support.model import Reply
from tests.support.waiting import until


@long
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
        self.activate(page.get_by_role("link", name="Read the diff"))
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

    def test_every_file_of_a_capsule_is_listed_and_only_the_commit_shown_is_approved(self):
        moved = "".join(f"line {n}\n" for n in range(20))
        repo = new_repo(self, {"gone.txt": "bye\n", "old.txt": moved, "swap": "a file\n"})
        config = {"gitRoot": str(repo), "landing": {"reviewer": "human"}}
        daemon = self.start(config | {"agents": [member("dev")]})
        git(repo, "switch", "-c", "work")
        git(repo, "rm", "gone.txt", "swap")
        git(repo, "mv", "old.txt", "new.txt")
        (repo / "link").symlink_to("new.txt")
        (repo / os.fsdecode(b"caf\xe9*.bin")).write_bytes(b"\0\1")
        git(repo, "add", ".")
        big = "".join(f"{n:099}\n" for n in range(13_000))
        files = {"big.txt": big, "plan b/notes.md": "diff --git a/x b/x\n", "swap/in": "inside\n"}
        first = commit(repo, files)
        fields = {"ownerAgent": "dev", "branch": "work"}
        capsule = daemon.rpc("capsule.create", goal="The large one", **fields)["id"]
        for goal in ("Older", "Newer"):
            daemon.rpc("capsule.create", goal=goal, ownerAgent="dev", branch="elsewhere")
        daemon.rpc("capsule.update", id=capsule, status="in_review")

        page = self.open(DESK, "/#/capsules")
        self.see("Needs you", ".badge")
        expect(page.locator(".record h3")).to_have_text(["The large one", "Newer", "Older"])
        page.get_by_role("link", name="Review", exact=True).click()
        expect(page.locator(".file summary")).to_have_text(
            [
                "big.txtAdded+13,000\u22120",
                "caf\\xe9*.binAddedbinary",
                "gone.txtDeleted+0\u22121",
                "linkAddedSymbolic link+1\u22120",
                "old.txt → new.txtRenamed+0\u22120",
                "plan b/notes.mdAdded+1\u22120",
                "swapDeleted+0\u22121",
                "swap/inAdded+1\u22120",
            ]
        )
        for summary in page.locator(".file summary").all()[1:]:
            self.activate(summary)
        self.see_diff(["+new.txt", "+diff --git a/x b/x", "+inside"], ["-bye", "-a file"])
        self.see("A binary file cannot be shown")
        self.see("Its content is the same")
        self.activate(page.locator(".file summary").first)
        self.press("Show more of it")
        self.see(f"+{1000:099}", ".diff")
        text, offset = "", 0
        while offset is not None:
            read = daemon.rpc("capsule.diff", id=capsule, path="big.txt", offset=offset)
            text, offset = text + read["diff"], read.get("nextOffset")
        self.assertEqual(text.partition("@@\n")[2].replace("+", ""), big)

        page.get_by_label("What to mend").fill("Too large")
        page.keyboard.press("Control+Enter")
        self.see("What was sent back", "h2")
        git(repo, "rm", "big.txt")
        second = commit(repo, {"unread.txt": "surprise\n"})
        daemon.rpc("capsule.update", id=capsule, status="in_review")
        self.see(f"This shows {first[:8]}, and a newer commit", ".callout")
        expect(page.get_by_role("button", name="Approve")).to_have_count(0)
        for method in ("capsule.review", "capsule.diff"):
            with self.assertRaises(RpcError):
                daemon.rpc(method, id=capsule, verdict="approve", commit=first)
        self.press("Show the newer commit")
        self.see("+surprise", ".diff")
        self.press("Approve")
        self.see("What it landed", "h2")
        self.assertEqual(git(repo, "rev-parse", "bantou-integration^2"), second)

        commit(repo, {"later.txt": "other work\n"})
        self.visit("capsules")
        page.locator(".record", has_text="The large one").get_by_text("Changes").click()
        self.see("unread.txt", ".files")
        expect(page.locator(".files")).not_to_contain_text("later.txt")

    def test_a_cap_shows_all_that_its_repository_has_yet_to_push(self):
        daemon, repo = self.start(), new_repo(self, {"a.txt": "old\n"})
        git(self.root, "init", "--bare", "empty.git")
        repos = {"plain": None, "site": str(repo), "first": str(self.root / "empty.git")}
        for cap, remote in repos.items():
            daemon.rpc("cap.kick", cap=cap, prompt="Hello.", repo=remote)
        until(lambda: daemon.outcomes() == ["completed"] * 3)
        checkout = daemon.workspace / "caps/site"
        commit(checkout, {"a.txt": "committed\n"})
        write(checkout, {"b.txt": "untracked\n"})
        commit(repo, {"c.txt": "another's\n"})
        git(checkout, "fetch")
        page = self.open(PHONE, "/#/agents/cap:site")
        page.get_by_role("link", name="Changes").click()
        self.see_diff(added=["+committed", "+untracked"], removed=["-old"])
        self.see("2 files changed")
        git(checkout, "switch", "-c", "idle", "origin/main")
        page.reload()
        self.see("On the branch main, and not pushed", "h2")
        self.see_diff(added=["+untracked", "+committed"], removed=["-old"])

        self.visit("agents/cap:first/changes")
        self.see("No changes")
        write(daemon.workspace / "caps/first", {"loose.txt": "loose\n"})
        self.assertEqual(daemon.rpc("agent.files", agent="first")["count"], 1)
        commit(daemon.workspace / "caps/first", {"a.txt": "the first\n"})
        page.reload()
        self.see_diff(added=["+the first", "+loose"], removed=[])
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
        expect(page.locator(f"a[href='{task['issue']}']")).to_have_count(2)
