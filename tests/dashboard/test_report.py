"""The report at the top of the overview, and an answer to the operator."""

from playwright.sync_api import expect

from tests.dashboard.browser import PHONE, BrowserTestCase
from tests.support.daemon import member


class Morning(BrowserTestCase):
    def test_each_figure_opens_its_list_and_an_answer_shows(self):
        daemon = self.start({"agents": [member("dev")]}, movable_clock=True)
        for title, hours in (("Dig", 30), ("Paint <b>it</b>", 0)):
            task = daemon.rpc("task.create", title=title)["id"]
            daemon.rpc("task.update", id=task, status="failed", result="No tool")
            daemon.advance(hours * 3600)
        page = self.open(PHONE)
        daemon.cli("send", "dev", "How is it going? [[say:Slowly]]")
        self.see("Slowly")
        self.press("Failed 1")
        expect(page.locator(".report li")).to_contain_text(["Paint <b>it</b>: No tool"])
        page.get_by_label("How far back").select_option("Last 3 days")
        expect(page.locator(".report li")).to_have_count(2)
        self.activate(page.locator(".report li a").last)
        self.see("Dig", "h1")
        page.go_back()
        expect(page.locator(".report li")).to_have_count(2)

        daemon.rpc("task.update", id=task, status="blocked")
        daemon.cli("inbox", "clear", "--all")
        self.see("1 thing needs you", "h1")
        daemon.cli("pause")
        expect(page.locator(".need h3")).to_have_text(["Everyone is paused", "1 task cannot go on"])
