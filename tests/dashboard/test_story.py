from playwright.sync_api import expect

from tests.dashboard.browser import DESK, BrowserTestCase
from tests.support.daemon import member
from tests.support.git import new_repo
from tests.support.model import Reply

CHECK = "grep -q '^new' a.txt || { seq 200; echo 'a.txt is not *new*'; false; }"


class StoryTests(BrowserTestCase):
    def test_one_page_follows_a_task_from_its_request_to_its_landing(self):
        def script(request):
            if request.step:
                return Reply("It is **submitted**.")
            text = next(versions)
            return Reply(bash=f"echo {text} > a.txt; git commit -qam {text}; bantou submit")

        versions, self.model.script = iter(["nwe", "renewed", "new"]), script
        daemon = self.start(
            {
                "gitRoot": str(new_repo(self, {"a.txt": "old\n"})),
                "landing": {"reviewer": "human", "check": CHECK},
                "agents": [member("dev", permissionMode="bypassPermissions")],
            }
        )
        daemon.rpc("agent.pause", agent="dev")
        task = daemon.rpc("task.create", title="Renew it", description="In a.txt", assignee="Dev")
        page = self.open(DESK, f"/#/tasks/{task['id']}")
        self.press("Write to dev")
        page.get_by_label("About this task").fill("Leave *.md and *.py alone")
        self.press("Send")
        expect(page.locator("dialog")).to_be_hidden()
        daemon.rpc("agent.resume", agent="dev")

        def see_submitted(text, turns):
            expect(page.locator(".episodes .prose strong")).to_have_count(turns)
            self.see("waits for your review", ".callout")
            newer = page.get_by_role("button", name="Show the newer commit")
            added = page.locator(".diff .added", has_text=f"+{text}")
            expect(newer.or_(added)).to_be_visible()
            if newer.count():
                self.activate(newer)
            expect(added).to_be_visible()

        see_submitted("nwe", 1)
        self.see("Leave *.md and *.py alone", ".episodes .letter")
        self.press("Review it")
        expect(page.locator("#changes")).to_be_in_viewport()
        page.get_by_label("What to mend").fill("Spell it right")
        self.press("Send back")
        see_submitted("renewed", 2)
        self.press("Approve")
        see_submitted("new", 3)
        failure = page.locator("section", has_text="Last run failed").locator(".output")
        expect(failure).to_contain_text("200\na.txt is not *new*")
        self.press("Approve")
        self.see("Done", "h1")
        expect(failure).to_have_count(0)
        expect(page.locator(".episodes > li")).to_contain_text(
            [
                *("Turn 1", "Submitted", "Spell it right"),
                *("Turn 2", "Submitted", "Approved by you", "Failed the check"),
                *("Turn 3", "Submitted", "Approved by you", "Passed the check", "Landed", "Done"),
            ]
        )
        expect(page.locator(".diff .added")).to_have_text("+new")
        expect(page.locator("section h2")).to_have_text(
            ["Request", "What happened", "Changes", "Result", "Cost"]
        )
        cost = sum(turn["usd"] for turn in daemon.turns("dev"))
        shown = page.locator("section .facts div", has_text="Dollars").locator("dd")
        self.assertAlmostEqual(float(shown.text_content()[1:]), cost, delta=0.005)
