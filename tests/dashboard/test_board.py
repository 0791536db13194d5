import time
from contextlib import closing

from playwright.sync_api import expect

from bantou_tx.store.database import Database
from bantou_tx.times import MINUTE
from tests.dashboard.browser import DESK, PHONE, BrowserTestCase
from tests.support.board import add_turn
from tests.support.daemon import member
from tests.support.long import long

TEAM = {"headless": True, "agents": [member("dev"), member("ceo")]}


@long
class BoardTests(BrowserTestCase):
    def task(self, title, **fields):
        return self.daemon.rpc("task.create", title=title, **fields)["id"]

    def field(self, label):
        return self.page.locator("dialog").get_by_label(label)

    def mail(self, agent):
        return self.daemon.rpc("message.list", agent=agent)["messages"]

    def save(self):
        self.press("Save")
        expect(self.page.locator("dialog")).to_be_hidden()

    def test_a_task_is_added_in_sight_and_each_edit_does_what_it_seems_to(self):
        daemon = self.start(TEAM)
        earlier = [self.task(f"Earlier {number}") for number in range(8)]
        initiative = daemon.rpc("initiative.create", title="Ship it", goal="g")["id"]
        page = self.open(PHONE, "/#/tasks")
        self.press("New task")
        self.field("Title").fill("   ")
        self.press("Add")
        expect(page.locator("dialog input:invalid")).to_have_count(1)
        self.field("Title").fill("Sweep up")
        self.field("Description").fill("rm src/**/*.pyc and build/**/*.o")
        self.field("Assignee").select_option("dev")
        self.field("Priority").fill("0")
        self.field("Initiative").select_option(label="Ship it")
        self.field("Find a task").fill("earlier 7")
        expect(self.field("Earlier 6")).to_be_hidden()
        self.field("Earlier 7").check()
        page.reload()
        self.press("New task")
        self.press("Add")
        expect(page.locator("h1", has_text="Sweep up")).to_be_in_viewport()
        self.see("rm src/**/*.pyc and build/**/*.o", ".card")
        id = page.url.rpartition("/")[2]

        def stored(*names):
            task = daemon.rpc("task.get", id=id)
            return [task.get(name) for name in names]

        names = ("assignee", "priority", "initiativeId", "dependsOn")
        self.assertEqual(stored(*names), ["dev", 0, initiative, earlier[7:]])
        self.assertEqual([each["type"] for each in self.mail("dev")], ["task_assigned"])

        self.press("Edit")
        self.field("Description").fill("")
        daemon.rpc("task.update", id=id, agent="dev", title="Sweep", description="Keep the .o")
        self.field("Assignee").select_option(label="Nobody")
        self.field("Priority").fill("50")
        self.field("Initiative").select_option(label="None")
        self.field("Earlier 7").uncheck()
        self.field("Earlier 2").check()
        self.press("Save")
        self.see("Its description is now “Keep the .o”", "dialog .error")
        self.assertEqual(stored("description", "priority"), ["Keep the .o", 0])
        self.save()
        self.assertEqual(
            stored("title", "description", "status", *names),
            ["Sweep", "", "pending", None, 50, None, earlier[2:3]],
        )

        daemon.rpc("task.update", id=id, assignee="deb", description="one\r\ntwo")
        self.see("Nobody in the team is named deb", ".callout")
        self.press("Edit")
        self.field("Priority").fill("1000")
        self.save()
        self.assertEqual(stored("assignee", "description"), ["deb", "one\r\ntwo"])

    def test_what_is_new_or_waited_for_comes_first_and_a_goal_reaches_the_lead(self):
        daemon = self.start(TEAM)
        needs = [self.task(f"Need {number}") for number in range(20)]
        for id in needs[:17]:
            daemon.rpc("task.update", id=id, status="done")
        last = self.task("Last", dependsOn=needs)
        page = self.open(DESK, f"/#/tasks/{last}")
        waited_for = page.locator("section", has_text="Waits for 3 tasks").locator(".linked")
        expect(waited_for).to_contain_text(["Need 17", "Need 18", "Need 19"])
        expect(waited_for.last).to_be_in_viewport()
        expect(page.locator(".linked")).to_have_count(20)
        page.get_by_role("link", name="As a graph").click()
        self.see("Last", ".graph [aria-current]")
        self.visit("tasks")
        done = page.locator(".column", has_text="Done")
        expect(done.locator(".title").first).to_have_text("Need 16")

        self.press("Give a goal")
        self.field("What do you want done?").fill("Make the tests pass")
        self.press("Start")
        page.wait_for_url("**/agents/ceo")
        [goal] = self.mail("ceo")
        self.assertEqual((goal["from"], goal["payload"]), ("human", "Make the tests pass"))

        for number in range(26):
            daemon.rpc("context.set", key=f"key {number}", value="old")
        self.visit("context")
        self.press("Set a value")
        self.field("Key").fill("key 25")
        self.field("Value").fill("new")
        self.press("Save")
        self.see("has set it to “old”", "dialog .error")
        self.save()
        expect(page.locator(".entry").first).to_contain_text("key 25")
        expect(page.locator(".entry .value").first).to_have_text("new")

        claims = {"By": "ceo", "Kind": "law", "Verified": "yes", "a_b": 1, "a b": 2}
        about = {"kind": "note", "source": "s", "confidence": 0, "metadata": claims}
        daemon.rpc("artifact.put", agent="dev", **about)
        self.visit("artifacts/1")
        expect(page.locator(".facts div")).to_contain_text(["Bydev", "Kindnote", "Confidence0"])
        expect(page.locator(".facts")).not_to_contain_text("Verified")
        expect(page.locator(".entry code")).to_have_text(list(claims))

    def test_search_and_the_timeline_say_where_they_stop_and_go_on_from_there(self):
        daemon, now = self.start(TEAM), round(time.time() * 1000)
        with (
            closing(Database.open(daemon.workspace / "bantou.db")) as database,
            database.writing(now) as tx,
        ):
            first = add_turn(tx, "ceo", now - 200 * MINUTE, now - 20 * MINUTE).id
            for number in range(520):
                began = now - 15 * MINUTE + number * 1000
                add_turn(tx, "dev", began, began + 500, result="a needle" * (number < 210))
        task = self.task("Find the needle")
        page = self.open(PHONE, "/#/timeline")
        self.see("the rest are under Earlier")
        expect(page.locator(".bar")).to_have_count(500)
        page.get_by_role("link", name="Earlier").click()
        expect(page.locator(".bar")).to_have_count(21)
        page.get_by_role("link", name="Earlier").click()
        # It began before this window and ended after it.
        expect(page.locator(".bar")).to_have_count(1)
        expect(page.locator(".bar")).to_have_attribute("href", f"#/turns/{first}")

        self.visit("search?q=needle")
        self.see("not its tool calls or their output")
        for shown in (20, 40, 80, 160):
            self.see(f"the newest {shown} hits. There are more", ".tally")
            self.press("Show more")
        expect(page.locator(".tally")).to_have_text("211 hits.")
        page.locator(".tabs").get_by_role("link", name="Tasks").click()
        expect(page.locator(".hit")).to_have_count(1)
        page.locator(".hit").click()
        page.wait_for_url(f"**/tasks/{task}")

        stopped = daemon.cli("search", "needle", "--limit", "200")
        self.assertIn(task[:8], stopped.stdout)
        rest = daemon.cli("search", "needle", *stopped.stderr.split()[-2:])
        self.assertEqual(rest.stdout.count("a needle"), 11)
        self.assertIn("Tool calls and their output are not searched", rest.stderr)
