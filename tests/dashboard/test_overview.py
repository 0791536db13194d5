"""The overview says what is so, and its buttons do what they say."""

import time
from contextlib import closing

from playwright.sync_api import expect

from bantou_tx.agents import directory
from bantou_tx.agents.guards import alerts, setbacks
from bantou_tx.mail import mailbox
from bantou_tx.store.database import Database
from tests.dashboard.browser import DESK, PHONE, BrowserTestCase
from tests.support.daemon import RpcError, member
from tests.support.long import long
from tests.support.model import Reply
from tests.support.waiting import until

ERROR = r"no src/**/*.pyc and build/**/*.o in C:\Users\me\.ssh"


def fail_all_night(tx):
    dev = directory.require(tx, "dev")
    for n in range(12):
        number = mailbox.post(tx, "dev", "human", "message", f"**job** {n}")
        alerts.bury(tx, [mailbox.get(tx, number)], ERROR)
        setbacks.back_off(tx, dev, ERROR)
    directory.save(tx, dev)


class OverviewTests(BrowserTestCase):
    def test_all_is_not_well_after_a_failed_kick_or_a_denied_command(self):
        agents = [member("dev", permissionMode="dontAsk"), member("ops")]
        daemon = self.start({"agents": agents})
        long = (
            f"touch {self.root}/{'x' * 200}; touch {self.root}/{'y' * 200}; touch {self.root}/end"
        )
        for _ in range(2):
            daemon.settled(daemon.send("ops", f"[[bash:{long}]]"))
        daemon.settled(daemon.send("dev", f"[[bash:touch {self.root}/outside]]"))
        daemon.settled(daemon.rpc("cap.kick", cap="site", prompt="Hi", repo="/no/**/a**")["number"])
        page = self.open(PHONE)
        self.see("3 things need you")
        self.see("/no/**/a**", ".need.bad")
        self.see(f"dev was denied this by its CLI:\nBash: touch {self.root}/outside", ".need")
        expect(page.locator(".need .command")).to_have_text(long)

        self.press("Allow from now on")
        daemon.rpc("cap.kick", cap="site", prompt="Hello.")
        self.see("1 thing needs you")
        self.activate(page.locator(".need").get_by_role("button", name="Dismiss"))
        self.see("All is well")

    @long
    def test_dead_letters_and_answers_hide_nothing_and_go_all_at_once_with_their_error(self):
        daemon = self.start({"agents": [member("dev"), member("ops")]})
        daemon.stop()
        store = Database.open(daemon.workspace / "bantou.db")
        with closing(store), store.writing(round(time.time() * 1000)) as tx:
            fail_all_night(tx)
        daemon.start()
        by_ops = {"from": "ops"}
        blocker = daemon.send("human", "The key has expired", type="blocker", **by_ops)
        for n in range(12):
            daemon.send("human", f"Answer {n}", type="reply", **by_ops)
        daemon.send("human", "It has landed", type="capsule_landed", **{"from": "system"})
        daemon.send("human", "Signed by a script", type="alert", **{"from": "system"})
        page = self.open(DESK)
        self.see("15 things need you")
        signed = page.locator(".need", has_text="Signed by a script")
        expect(page.locator(".need").first).to_contain_text("The key has expired")
        self.see("12 dead letters", ".group-line")
        self.see("**job** 11", ".need")
        self.see(ERROR, ".need")
        expect(page.locator(".news").first).to_contain_text("Answer 11")

        reply = page.locator(".need").get_by_label("Reply")
        reply.fill("  ")
        reply.press("Enter")
        with self.assertRaises(RpcError):
            daemon.rpc("message.reply", number=blocker, text=" \n")
        reply.fill("half a thou")
        page.reload()
        expect(reply).to_have_value("half a thou")
        daemon.rpc("message.dismiss", numbers=[blocker])

        self.activate(page.get_by_role("button", name="Show more").first)
        expect(page.locator(".need", has_text="Dead letter")).to_have_count(12)
        self.see("Error", ".need .badge")
        self.press("Give up all")
        self.see("1 thing needs you")
        self.activate(signed.get_by_role("button", name="Dismiss"))
        self.see("All is well")
        self.assertEqual(daemon.rpc("health.check")["status"], "ok")
        self.press("Clear all")
        until(lambda: not daemon.inbox())

        self.model.script = lambda request: (
            Reply("No", status=400) if "again" in request.prompt else None
        )
        numbers = [daemon.send(agent, "again") for agent in ("dev", "ops")]
        self.see("2 dead letters", ".group-line")
        self.model.script = None
        self.press("Retry all")
        self.assertEqual([daemon.settled(each)["outcome"] for each in numbers], ["completed"] * 2)

    def test_each_pause_is_lifted_by_itself_and_a_total_budget_can_be_raised(self):
        agents = [member(name) for name in ("dev", "ops", "qa")]
        daemon = self.start({"agents": agents, "budget": {"total": {"tokens": 1}}})
        page = self.open(DESK)

        def press(agent, label):
            row = page.locator(".agent").filter(has=page.get_by_text(agent, exact=True))
            self.activate(row.get_by_role("button", name=label))

        def see_states(*states):
            expect(page.locator(".agent .badge")).to_have_text(list(states))

        press("qa", "Pause")
        see_states("Idle", "Idle", "Paused")
        self.press("Pause all")
        see_states("Paused", "Paused", "Paused")
        press("dev", "Resume")
        see_states("Idle", "Paused", "Paused")
        self.see("except for dev", ".need")
        daemon.send("ops", "Wait.")
        daemon.send("dev", "Go on.")
        self.assertEqual([turn["agent"] for turn in daemon.turns(finished=1)], ["dev"])

        self.activate(page.get_by_role("link", name="Raise the budget").first)
        expect(page.get_by_label("In total, in tokens")).to_have_value("1")
        page.get_by_label("In total, in tokens").fill("9000000")
        self.press("Save")
        self.see("9,000,000 tokens in all")
        self.visit("")
        self.press("Resume all")
        until(lambda: "completed" in daemon.outcomes("ops"))
        see_states("Idle", "Idle", "Paused")
        daemon.rpc("supervisor.resume")
        self.see("All is well")
