"""The cost page, on a store that holds a landed task."""

import time
from contextlib import closing

from playwright.sync_api import expect

from bantou_tx.agents import directory
from bantou_tx.agents.guards import ledger
from bantou_tx.agents.turns import Turn
from bantou_tx.board import queue
from bantou_tx.board.capsules import CAPSULES
from bantou_tx.runtimes.events import Spend
from bantou_tx.store.database import Database
from tests.dashboard.browser import PHONE, BrowserTestCase
from tests.support.board import capsule_params, run
from tests.support.daemon import member


def land_a_task(tx):
    task = run(tx, "task.create", title="<b>Export</b>").id
    spent = [("dev", task, None), ("qa", task, 1.25), ("lead", None, 0.5)]
    for number, (agent, about, usd) in enumerate(spent, start=1):
        turn = Turn(number, agent, "claude" if usd else "codex", None, "", tx.now, task=about)
        ledger.charge(tx, turn, [Spend("m", 1000, 200, 8000, 1000, usd)])
    capsule = run(tx, "capsule.create", **capsule_params("a.txt", taskId=task))
    queue.land(tx, CAPSULES.get(tx, capsule.id), "c", "c", "", directory.in_team)


class CostTests(BrowserTestCase):
    def test_it_shows_the_cache_and_a_landed_tasks_cost_on_a_phone(self):
        daemon = self.daemon = self.new_daemon({"agents": [member("dev")]})
        daemon.workspace.mkdir(mode=0o700)
        store = Database.open(daemon.workspace / "bantou.db")
        with closing(store), store.writing(round(time.time() * 1000)) as tx:
            land_a_task(tx)
        daemon.start()
        page = self.open(PHONE)
        self.visit("cost")
        self.see("24K80% of input", ".breakdown")
        self.see("$1.25 + 1.2K tokens with no price", ".total")
        self.see("a lead's or a cap's$0.50", ".breakdown")
        self.see("<b>Export</b>", ".landed")
        expect(page.locator(".landed td").last).to_be_visible()
        too_wide = "(cards) => cards.filter((card) => card.scrollWidth > card.clientWidth).length"
        self.assertEqual(page.locator(".scrolls").evaluate_all(too_wide), 0)
        # Only tokens can show the work of an agent whose CLI gives no prices.
        expect(page.locator(".axis")).to_have_text(["Dollars", "Tokens"])
        widths = "(bars) => bars.map((bar) => bar.checkVisibility() && bar.style.width)"
        self.assertEqual(page.locator(".share").evaluate_all(widths), ["100%"] * 3)
        page.get_by_role("link", name="Today").click()
        self.see("$1.75 and 6.6K tokens today", ".total")
