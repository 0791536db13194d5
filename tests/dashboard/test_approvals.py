"""What the operator allows or answers is what the page showed."""

from playwright.sync_api import expect

from tests.dashboard.browser import DESK, PHONE, BrowserTestCase
from tests.support.daemon import RpcError, member
from tests.support.model import Reply
from tests.support.waiting import until

WAITS = {"approvals": {"unattended": "wait"}}


def question(text, *labels, **more):
    options = [{"label": label, "description": f"Say {label}"} for label in labels]
    return {"question": text, "header": "Q", "options": options, "multiSelect": False, **more}


class ApprovalTests(BrowserTestCase):
    def pending(self, count):
        until(lambda: len(self.daemon.rpc("approval.list")["approvals"]) == count)
        return self.daemon.rpc("approval.list")["approvals"]

    def test_no_click_reaches_a_request_that_was_not_read(self):
        daemon = self.start(WAITS | {"agents": [member("dev"), member("ops")]})
        first, second = self.root / "first", self.root / "second"
        long = f"touch {second}" + "\n" * 60 + "echo the end"
        content = "".join(f"line {n}\n" for n in range(99))
        scripts = {
            "one": [Reply(bash=f"touch {first}")],
            "two": [
                Reply(bash=long),
                Reply(tool="Write", input={"file_path": str(second), "content": content}),
            ],
        }

        def script(request):
            steps = scripts["one" if "do one" in request.prompt else "two"]
            return steps[request.step] if request.step < len(steps) else Reply("Done.")

        self.model.script = script
        one = daemon.send("dev", "do one")
        self.pending(1)
        two = daemon.send("ops", "do two")
        self.pending(2)
        page = self.open(DESK, movable_clock=True)
        command = page.locator(".need .command").last
        expect(command).to_have_text(long)
        self.assertTrue(command.evaluate("(it) => it.scrollHeight <= it.clientHeight"))
        self.see("This command has 61 lines", ".need")
        self.see("“Always” allows dev this very command", ".need")

        where = "(it) => it.getBoundingClientRect().top + scrollY"
        allow = page.get_by_role("button", name="Allow", exact=True)
        before = allow.last.evaluate(where)
        allow.first.click()
        daemon.settled(one)
        expect(page.locator(".gap")).to_be_visible()
        self.assertEqual(allow.evaluate(where), before)

        # Once the pointer has left, the next card moves up, and takes no click for a moment.
        self.stop_the_clock()
        page.mouse.move(5, 5)
        page.clock.run_for(400)
        expect(page.locator(".gap")).to_have_count(0)
        expect(allow).to_be_disabled()
        page.evaluate("document.querySelector('.need .primary').scrollIntoView()")
        box = allow.bounding_box()
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        expect(allow).not_to_have_attribute("aria-busy", "true")
        page.clock.resume()
        page.get_by_label("Why not").fill("Too long")
        page.keyboard.press("Control+Enter")

        self.see("every Write of this file, whatever its content", ".need")
        self.press("Show all 99 lines")
        expect(page.locator(".need .unfold")).to_be_hidden()
        self.press("Deny")
        daemon.settled(two)
        self.assertIn("Too long", self.model.requests[-1].results[0])
        self.assertEqual((first.exists(), second.exists()), (True, False))

    def test_each_question_gets_its_own_answer_and_a_draft_outlasts_a_reload_and_a_restart(self):
        daemon = self.start(WAITS | {"agents": [member("dev", loadTools=["AskUserQuestion"])]})
        asked = [
            question("Ship it?", "Yes", "No"),
            question("Tell them?", "Yes", "No"),
            question("Where?", "EU", "US", "Asia", multiSelect=True),
        ]
        ask = Reply(tool="AskUserQuestion", input={"questions": asked})
        self.model.script = lambda request: Reply("Done.") if request.step else ask
        number = daemon.send("dev", "Ask me.")
        page = self.open(PHONE)
        ship, tell, where = (page.get_by_role("group", name=each["question"]) for each in asked)
        ship.get_by_role("radio", name="Yes").check()
        ship.get_by_role("radio", name="No").check()
        self.press("Answer")
        daemon.send("human", "News draws the page again.")
        self.see("News draws the page again.")
        self.see("no answer yet: Tell them?", "[role=alert]")
        [request] = self.pending(1)
        for wrong in ({"answers": ["No"]}, {"answers": ["No", " ", "EU"]}, {"message": " "}):
            with self.assertRaises(RpcError):
                daemon.rpc("approval.answer", id=request["id"], decision="allow", **wrong)
        tell.get_by_role("radio", name="Yes").check()
        tell.get_by_role("textbox").fill("Only Kim")
        expect(tell.get_by_role("radio", name="Yes")).not_to_be_checked()
        for label in ("EU", "Asia"):
            where.get_by_role("checkbox", name=label).check()

        page.reload()
        expect(tell.get_by_role("textbox")).to_have_value("Only Kim")
        self.restart()
        until(lambda: self.pending(1)[0]["turn"] > request["turn"])
        expect(page.locator("input:checked")).to_have_count(3)
        self.press("Answer")
        daemon.settled(number)
        for pair in ('"Ship it?"="No"', '"Tell them?"="Only Kim"', '"Where?"="EU, Asia"'):
            self.assertIn(pair, self.model.requests[-1].results[-1])

    def test_a_request_waits_through_a_restart_with_the_page_closed_unless_it_changes(self):
        daemon = self.start({"agents": [member("dev")]})
        target, contents = self.root / "outside", ["as shown"]

        def script(request):
            write = Reply(tool="Write", input={"file_path": str(target), "content": contents[-1]})
            return Reply("Done.") if request.step else write

        def restart_unseen():
            self.page.goto("about:blank")
            daemon.stop()
            daemon.start()

        self.model.script = script
        page = self.open(PHONE)
        self.see("All is well")
        number = daemon.send("dev", "Write it.")
        self.see("+as shown", ".need")
        [before] = self.pending(1)
        restart_unseen()
        until(lambda: self.pending(1)[0]["turn"] > before["turn"])
        page.goto(daemon.urls["rpc"])
        self.see("+as shown", ".need")
        self.press("Allow")
        daemon.settled(number)
        self.assertEqual(target.read_text(), "as shown")

        target, contents = self.root / "another", ["harmless"]
        number = daemon.send("dev", "Write another.")
        [shown] = self.pending(1)
        daemon.rpc("agent.pause", agent="dev")
        daemon.turns(finished=3)
        daemon.rpc("approval.answer", id=shown["id"], decision="allow")
        contents.append("never shown")
        daemon.rpc("agent.resume", agent="dev")
        self.see("+never shown", ".need")
        self.assertFalse(target.exists())
