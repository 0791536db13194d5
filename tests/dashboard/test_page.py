import signal

from playwright.sync_api import expect

from tests.dashboard.browser import DESK, PHONE, BrowserTestCase
from tests.support.daemon import member
from tests.support.git import git
from tests.support.long import long
from tests.support.model import Reply
from tests.support.waiting import until

MARKUP = '<img src=x onerror=alert(1)><b id="injected">'
LINKS = "[a](javascript:alert) ![b](http://far.invalid/b.png) [c](//far.invalid) [d](data:,x)"
LISTS = "agents tasks graph initiatives capsules artifacts hypotheses context search timeline cost"


class JourneyTests(BrowserTestCase):
    def journey(self, size):
        daemon = self.start({"agents": [member("dev")]})
        page = self.open(size)
        self.see("All is well")
        page.get_by_role("link", name="dev").click()
        box = page.get_by_label("Message to dev")
        outside = self.root / "outside"
        replies = [Reply(bash=f"touch {outside}"), Reply("**Made**" + "\n\nit" * 60, wait="end")]
        self.model.script = lambda request: replies[request.step]
        box.fill("make the file")
        self.press("Send")
        # Nobody else is there, so it is the open page that lets the request wait.
        expect(page.locator(".need .command")).to_have_text(f"touch {outside}")
        expect(box).to_have_value("")
        self.assertFalse(outside.exists())
        self.press("Allow")
        expect(page.locator(".tool.done")).to_be_visible()
        self.assertTrue(outside.exists())
        box.fill("half a thou")
        self.model.release("end")
        expect(page.locator(".said strong")).to_have_text("Made")
        self.see("Completed", ".story")

        page.evaluate("scrollTo(0, 200)")
        self.model.script = None
        daemon.send("dev", "[[wait:never]]")
        expect(page.locator(".working")).to_be_attached()
        until(lambda: "wait:never" in self.model.requests[-1].prompt)
        expect(box).to_have_value("half a thou")
        expect(box).to_be_focused()
        self.assertEqual(page.evaluate("scrollY"), 200)

        self.model.script = lambda request: Reply("Changed course.")
        box.fill("do something else")
        self.press("Steer")
        self.see("interrupted by a steer")
        self.see("Changed course.", ".said")

        self.model.script = lambda request: Reply("Back again.", wait="restart")
        box.fill("a long job")
        box.press("Control+Enter")
        until(lambda: "a long job" in self.model.requests[-1].prompt)
        expect(box).to_have_value("")
        box.fill("kept through a restart")
        self.restart()
        self.model.release("restart")
        self.see("cut off when the daemon stopped")
        self.see("Back again.", ".said")
        expect(box).to_have_value("kept through a restart")
        expect(page.locator(".said", has_text="Changed course.")).to_have_count(1)
        self.assertTrue(page.evaluate("document.documentElement.scrollWidth <= innerWidth"))

    def test_at_a_desk_one_sends_watches_approves_steers_and_rides_out_a_restart(self):
        self.journey(DESK)

    @long
    def test_on_a_phone_one_sends_watches_approves_steers_and_rides_out_a_restart(self):
        self.journey(PHONE)

    def test_another_device_signs_in_by_a_link_and_runs_a_cap_with_no_team(self):
        daemon = self.start()
        page = self.open(PHONE, daemon.rpc("dashboard.link")["path"], host="desk.test")
        self.see("No agents or caps yet")
        self.assertNotIn("code", page.url)
        self.assertEqual(page.evaluate("document.cookie"), "")
        for view in LISTS.split():
            self.visit(view)
            expect(page.locator(".empty p")).not_to_be_empty()
        page.keyboard.press("g")
        page.keyboard.press("o")
        self.press("Kick a cap")
        page.get_by_label("Name").fill("site")
        page.get_by_label("Prompt").fill("[[wait:never]]")
        self.press("Kick")
        expect(page.locator(".working")).to_be_visible()
        self.press("Stop")
        self.see("stopped by the operator")
        self.press("Pause")
        self.visit("")
        self.see("1 thing needs you")
        self.activate(page.locator(".need").get_by_role("button", name="Resume"))
        self.see("All is well")

        self.press("More")
        self.press("Sign out")
        page.wait_for_url("**/login")
        page.goto(page.url.replace("/login", "/#/cost"))
        page.get_by_label("Token").fill((daemon.workspace / "token").read_text().strip())
        self.press("Sign in")
        self.press("Set the budget")
        page.get_by_label("Everyone's day, in dollars").fill("12.5")
        self.press("Save")
        self.see("$12.5")


class VerdictTests(BrowserTestCase):
    def test_all_is_not_well_while_a_trouble_lasts_whose_alert_was_cleared(self):
        daemon = self.start({"headless": True, "agents": [member("dev")]})
        daemon.send("dev", "x" * 2_000_000)
        daemon.configure({"retention": {"storeMb": 1}})
        daemon.process.send_signal(signal.SIGHUP)
        until(lambda: daemon.alerts("store_size"))
        daemon.rpc("message.dismiss", numbers=[each["number"] for each in daemon.inbox()])
        self.open(DESK)
        self.see("1 thing needs you")
        self.see("retention.storeMb is 1", ".need")


class MarkupTests(BrowserTestCase):
    def see_as_text(self, times=1):
        main = self.page.locator("main")
        until(lambda: main.text_content().count(MARKUP) >= times, f"the markup in {self.page.url}")
        self.assertEqual(self.page.locator("main img, #injected").count(), 0)
        for link in main.locator("a").evaluate_all(
            "(all) => all.map((a) => a.getAttribute('href'))"
        ):
            self.assertRegex(link, r"^#/|^http://far\.invalid/b\.png$")

    def fill_the_board(self):
        """Returns each view, and how many fields it shows."""
        rpc, text = self.daemon.rpc, f"{MARKUP} {LINKS}"
        by = {"agent": MARKUP}
        rpc("initiative.create", title=MARKUP, goal=text, summary=MARKUP, sources=[MARKUP], **by)
        fields = {"title": MARKUP, "description": text, "subsystem": MARKUP, **by}
        task = rpc("task.create", scope={"paths": [MARKUP]}, **fields)["id"]
        rpc("task.update", id=task, result=text)
        rpc("task.create", dependsOn=[task], **fields)
        names = dict.fromkeys(("goal", "reviewer", "branch", "acceptance"), MARKUP)
        rpc("capsule.create", ownerAgent="dev", baseCommit="abc", allowedPaths=[MARKUP], **names)
        about = {"kind": "note", "source": MARKUP, "metadata": {MARKUP: MARKUP}, "confidence": 1}
        rpc("artifact.put", path="a/b/c", content=text, **about, agent="dev")
        guesses = dict.fromkeys(("title", "rationale", "expectedValue", "estimatedCost"), MARKUP)
        rpc("hypothesis.create", **guesses, agent="dev")
        rpc("hypothesis.update", id=1, status="rejected", outcome=text)
        rpc("context.set", key=MARKUP, value=text, **by)
        self.daemon.broker("register", pid=1, hostname=MARKUP, name=MARKUP, summary=MARKUP)
        lists = {
            "tasks": 2,
            "graph": 2,
            "initiatives": 5,
            "capsules": 4,
        }
        others = {"hypotheses": 5, "context": 3, "peers": 3, "search?q=injected": 1}
        return lists | others | {f"tasks/{task}": 7, "artifacts/1": 4}

    def test_markup_shows_as_text_everywhere_and_each_need_is_settled_in_one_click(self):
        repository = self.root / "repository"
        repository.mkdir()
        git(repository, "init", "-q")
        git(repository, "commit", "-q", "--allow-empty", "-m", "first")
        daemon = self.start(
            {"gitRoot": str(repository), "agents": [member("dev", loadTools=["AskUserQuestion"])]}
        )
        page = self.open(PHONE)
        self.see("All is well")
        for view, fields in self.fill_the_board().items():
            self.visit(view)
            self.see_as_text(fields)

        self.visit("tasks")
        self.press("New task")
        page.get_by_label("Title").fill("Typed in")
        self.press("Add")
        self.press("Edit")
        page.get_by_label("Status").select_option("done")
        self.press("Save")
        self.see("Done", "h1")

        outside = self.root / "outside"
        options = [{"label": label, "description": MARKUP} for label in (MARKUP, "Blue")]
        question = {"question": MARKUP, "header": "Hue", "options": options, "multiSelect": False}
        replies = [
            Reply(tool="Write", input={"file_path": str(outside), "content": f"{MARKUP}\u202e"}),
            Reply(tool="AskUserQuestion", input={"questions": [question]}),
            Reply(bash=f"touch {outside}.too; echo '{MARKUP}'; exit 1"),
            Reply(
                f"# {MARKUP}\n- **{MARKUP}**\n\n|a|b|\n|-|-|\n|{MARKUP}|{LINKS}|\n\n> `{MARKUP}`"
            ),
        ]
        self.model.script = lambda request: replies[request.step]
        number = daemon.send("dev", MARKUP, type=MARKUP, **{"from": MARKUP})
        self.visit("")
        expect(page.locator(".need .added")).to_have_text(f"+{MARKUP}\\u202e")
        self.press("Deny")
        self.see("asks", ".need")
        self.see_as_text(4)
        page.get_by_role("radio", name="Blue").check()
        self.press("Answer")
        self.press("Always")
        turn = daemon.settled(number)
        self.assertIn("Blue", self.model.requests[-1].results[1])
        self.assertFalse(outside.exists())
        self.visit(f"turns/{turn['id']}")
        page.locator(".tool summary").last.click()
        self.see(MARKUP, ".failed .output")
        self.see_as_text(10)
        page.get_by_role("link", name=turn["snapshot"][:8]).click()
        self.see("artifact-naming", ".card")
        (daemon.workspace / "worktree/dev" / "<b>.txt").write_text(f"{MARKUP}\n")
        for view in (
            "agents/dev/changes",
            "agents/dev/turns",
            f"messages/{number}",
        ):
            self.visit(view)
            self.see_as_text()
        self.visit(f"agents/{MARKUP}")
        self.see("There is no such agent")
        self.visit("agents")
        self.see_as_text()
        self.press("Forget")
        until(lambda: not daemon.rpc("approval.rules")["rules"])
        for view, chart in (("timeline", ".bar"), ("cost", ".share")):
            self.visit(view)
            expect(page.locator(chart)).to_have_count(1)

        self.model.script = lambda r: Reply(MARKUP, status=400) if MARKUP in r.prompt else None
        number = daemon.send("dev", MARKUP)
        self.visit("")
        self.see("Dead letter", ".need")
        self.see_as_text()
        self.model.script = lambda request: Reply("Fine.")
        self.press("Retry")
        self.assertEqual(daemon.settled(number)["outcome"], "completed")
        daemon.send("human", f"{MARKUP} {LINKS}", type=MARKUP, **{"from": "dev"})
        self.see("dev writes", ".need")
        self.see_as_text(2)
        page.get_by_label("Reply").fill("Go ahead")
        self.press("Reply")
        self.see("All is well")
        until(lambda: "Go ahead" in self.model.requests[-1].prompt)
