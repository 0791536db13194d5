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

expect.set_options(timeout=PATIENCE * 1000)


class BrowserTestCase(DaemonTestCase):
    tolerated = ()
    """Parts of the console's errors that do not fail the test."""

    if not CHROMIUM:
        skip = "no Chromium is on PATH"

    def open(self, size, path="/", host="127.0.0.1"):
        """Any error in the console fails the test. A host under `.test` is another device."""
        playwright = sync_playwright().start()
        self.addCleanup(playwright.stop)
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[ONLY_LOOPBACK])
        self.addCleanup(browser.close)
        context = browser.new_context(viewport=size, has_touch=size == PHONE)
        self.page = page = context.new_page()
        page.set_default_timeout(PATIENCE * 1000)
        self.errors = []
        self.addCleanup(lambda: self.assertEqual(self.unexpected_errors(), []))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.goto(f"http://{host}:{urlsplit(self.daemon.urls['rpc']).port}{path}")
        return page

    def unexpected_errors(self):
        return [error for error in self.errors if not any(s in error for s in self.tolerated)]

    def stop_the_daemon(self):
        # Chromium itself notes each attempt to connect while nothing listens. No page can stop it.
        self.tolerated += ("net::ERR_CONNECTION_", "net::ERR_EMPTY_RESPONSE")
        self.daemon.stop()
        self.see("Connection lost", "[role=alert]")

    def visit(self, view):
        self.page.evaluate(
            """(view) => new Promise((resolve) => {
                addEventListener("hashchange", resolve, { once: true });
                location.hash = view;
            }).then(() => {})""",
            f"/{view}",
        )
        expect(self.page.locator("main:not([aria-busy]) .page")).to_be_visible()
        self.assertTrue(
            self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
        )

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def see(self, text, within="main"):
        expect(self.page.locator(within).filter(has_text=text).first).to_be_visible()

    def restart(self):
        """On the same port, which is where the page looks."""
        self.daemon.configure({"rpc": {"port": urlsplit(self.daemon.urls["rpc"]).port}})
        self.stop_the_daemon()
        self.daemon.start()
        expect(self.page.locator(".offline")).to_have_count(0)
