from playwright.sync_api import expect

from tests.dashboard.browser import DESK, BrowserTestCase
from tests.fleet.fixture import FleetTestCase
from tests.support.daemon import Daemon, member
from tests.support.long import long

MESH = {"mesh": "on", "token": "made-up", "bind": "127.0.0.1"}


@long
class HostTests(BrowserTestCase, FleetTestCase):
    def card(self, name):
        return self.page.locator(".record").filter(has=self.page.get_by_role("heading", name=name))

    def test_hosts_of_the_fleet_and_of_the_mesh_show_with_their_agents_and_their_state(self):
        (self.root / "laptop").mkdir()
        config = {"broker": MESH | {"id": "laptop"}, "agents": [member("writer")]}
        laptop = Daemon(self.root / "laptop", self.model, config)
        self.addCleanup(laptop.close)
        broker = MESH | {"id": "office", "peers": [laptop.start().urls["broker"]]}
        team = {"agents": [member("dev", label="desk"), member("trainer", label="gpu")]}
        self.daemon = self.host("desk", team | {"broker": broker}).start()
        self.host("rack", team | {"fleet": {"labels": ["gpu"]}}).start()
        self.open(DESK, "/#/peers")
        for agent in ("dev", "trainer"):
            self.daemon.settled(self.daemon.send(agent, "Hello."))
        for name, agent in (("desk", "dev"), ("rack", "trainer"), ("laptop", "writer")):
            expect(self.card(name).locator(".chips code")).to_have_text([agent])
            expect(self.card(name).locator(".badge")).to_have_text("Up")
        self.see("writer@laptop", ".row")
        laptop.stop()
        self.daemon.send("writer@laptop", "Hello.")
        self.see("1 waiting", ".record")
        expect(self.card("laptop").locator(".callout")).to_contain_text("refused")
        expect(self.card("laptop").locator(".badge")).to_have_text("Down")
        expect(self.page.locator(".row", has_text="writer@laptop")).to_contain_text("Unavailable")
