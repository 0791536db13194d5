"""The dashboard of a real daemon, in the system's Chromium."""

import shutil
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.support.daemon import DaemonTestCase
from tests.support.waiting import PATIENCE

NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
DESK, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 700}
ONLY_LOOPBACK = "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
NETWORK_ERRORS = ("Failed to load resource", "WebSocket connection to")
"""Chromium itself notes each request that fails or is refused. No page can stop it."""

expect.set_options(timeout=PATIENCE * 1000)


class BrowserTestCase(DaemonTestCase):
    tolerated = ()
    """Parts of the console's errors that do not fail the test."""

    if not CHROMIUM:
        skip = "no Chromium is on PATH"

    def open(self, size, path="/", host="127.0.0.1", movable_clock=False):
        """Any error in the console fails the test. A host under `.test` is another device."""
        playwright = sync_playwright().start()
        self.addCleanup(playwright.stop)
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[ONLY_LOOPBACK])
        self.addCleanup(browser.close)
        context = browser.new_context(viewport=size, has_touch=size == PHONE)
        context.set_default_timeout(PATIENCE * 1000)
        if movable_clock:
            # Put in any later, it could not cancel the timers that the page has set.
            context.clock.install()
        self.page = page = context.new_page()
        self.errors = []
        self.addCleanup(lambda: self.assertEqual(self.unexpected_errors(), []))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.goto(f"http://{host}:{urlsplit(self.daemon.urls['rpc']).port}{path}")
        return page

    def unexpected_errors(self):
        return [error for error in self.errors if not any(s in error for s in self.tolerated)]

    def stop_the_daemon(self):
        self.tolerated += NETWORK_ERRORS
        self.daemon.stop()
        self.see("Connection lost", "[role=alert]")

    def visit(self, view):
        self.page.evaluate(
            """(view) => new Promise((resolve) => {
                const before = location.hash;
                addEventListener("hashchange", resolve, { once: true });
                location.hash = view;
                if (location.hash === before) resolve();
            }).then(() => {})""",
            f"/{view}",
        )
        expect(self.page.locator("main:not([aria-busy]) .page")).to_be_visible()
        self.assertTrue(
            self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
        )

    def press(self, label):
        self.activate(self.page.get_by_role("button", name=label, exact=True))

    def activate(self, control):
        """Waits until a click would reach it, and then takes the keyboard.

        News may move a card at any moment, and a click in that moment is missed or refused.
        """
        expect(control).to_have_count(1)
        control.click(trial=True)
        control.press("Enter")

    def stop_the_clock(self):
        """It can only stop in the future, and a slow test may take a while to say so."""
        self.page.clock.pause_at(self.page.evaluate("Date.now()") / 1000 + PATIENCE)

    def see(self, text, within="main"):
        expect(self.page.locator(within).filter(has_text=text).first).to_be_visible()

    def restart(self):
        """On the same port, which is where the page looks."""
        self.daemon.configure({"rpc": {"port": urlsplit(self.daemon.urls["rpc"]).port}})
        self.stop_the_daemon()
        self.daemon.start()
        expect(self.page.locator(".offline")).to_have_count(0)
