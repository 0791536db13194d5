from playwright.sync_api import expect

from tests.dashboard.browser import PHONE, BrowserTestCase
from tests.support.daemon import member
from tests.support.model import Reply
from tests.support.waiting import until

IS_UNCOVERED = """(element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const isAt = (y) => element.contains(document.elementFromPoint((left + right) / 2, y));
    return isAt(top + 2) && isAt(bottom - 2);
}"""
NOWHERE = {
    "turns/abc": "turn",
    "turns/99": "turn",
    "messages/-1": "message",
    "tasks/%00": "task",
    "artifacts/1e99": "artifact",
    "capsules/x": "capsule",
    "skills/x": "skill snapshot",
    "agents/nobody": "agent or cap",
    "turns": "page",
}


class InViewTests(BrowserTestCase):
    def assertInSight(self, locator):
        expect(locator).to_be_in_viewport(ratio=0.99)
        until(lambda: locator.evaluate(IS_UNCOVERED), f"{locator} to be uncovered")

    def button(self, label):
        return self.page.get_by_role("button", name=label, exact=True)

    def test_on_a_phone_a_sent_message_stop_and_the_controls_stay_in_sight(self):
        daemon = self.start({"agents": [member("dev")]})
        replies = [*(Reply(bash=f"echo {step}") for step in range(18)), Reply(wait="never")]
        self.model.script = lambda request: replies[request.step]
        daemon.send("dev", "a long job")
        page = self.open(PHONE, "/#/agents/dev")
        expect(page.locator(".tool.done")).to_have_count(18)
        self.assertInSight(page.locator(".working"))
        self.assertGreater(page.evaluate("scrollY"), 300)
        self.assertInSight(self.button("Stop"))
        for number in range(21):
            daemon.send("dev", f"earlier {number}")
        page.evaluate("scrollTo(0, 100)")
        for tab, text in (("", "from above"), ("/turns", "from another tab")):
            if tab:
                self.visit(f"agents/dev{tab}")
            page.get_by_label("Message to dev").fill(text)
            self.press("Send")
            self.assertInSight(page.locator(".queued .letter", has_text=text))

        self.visit("turns/1")
        page.locator(".working").scroll_into_view_if_needed()
        self.assertInSight(self.button("Stop"))
        self.visit("agents/dev")
        self.stop_the_daemon()
        page.get_by_label("Message to dev").fill("offline")
        self.press("Send")
        self.see("nothing was sent", ".toast")
        for control in (*map(self.button, ("Send", "Steer", "Pause")), page.locator("textarea")):
            self.assertInSight(control)

    def test_back_returns_to_the_place_in_a_list_and_a_bad_id_is_named_plainly(self):
        daemon = self.start({"agents": [member("dev")]})
        daemon.rpc("supervisor.pause")
        for number in range(45):
            daemon.send("dev", f"letter {number}")
        page = self.open(PHONE, "/#/agents/dev/queue")
        self.press("Show more")
        link = page.locator(".letter", has_text="letter 33").locator("a:has(time)")
        link.scroll_into_view_if_needed()
        place = page.evaluate("scrollY")
        link.click()
        self.see("Message", "h1")
        page.keyboard.press("n")
        expect(page.locator("dialog")).to_be_visible()
        page.go_back()
        expect(page.locator("dialog")).to_be_hidden()
        for arrive in (lambda: None, page.reload):
            arrive()
            expect(page.locator(".letter")).to_have_count(40)
            self.assertEqual(page.evaluate("scrollY"), place)

        for view, thing in NOWHERE.items():
            self.visit(view)
            expect(page.locator("main h3")).to_have_text(f"There is no such {thing}")
        self.assertIn("Not found", page.title())
        self.visit("agents/dev/queue")
        expect(page.locator(".letter")).to_have_count(20)
        self.assertEqual(page.evaluate("scrollY"), 0)
