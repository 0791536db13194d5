from playwright.sync_api import expect

from tests.dashboard.browser import DESK, NETWORK_ERRORS, BrowserTestCase
from tests.support.daemon import RpcError, member
from tests.support.long import long
from tests.support.waiting import until

LOSE_THE_NEXT_ANSWER = """() => {
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (text) {
        send.call(this, text);
        if (!text.includes("agent.send")) return;
        WebSocket.prototype.send = send;
        this.onmessage = null;
        window.deaf = this;
    };
}"""
HANG_THE_NEXT_HANDSHAKE = """() => {
    const real = WebSocket;
    window.WebSocket = class {
        constructor() { [window.WebSocket, window.hangs] = [real, true]; }
        close() {}
    };
}"""
DELAY_THE_ANSWER_TO_SIGNING_OUT = """() => {
    const real = fetch;
    window.fetch = async (path, options) => {
        const response = await real(path, options);
        if (path === "/logout") await new Promise((resolve) => (window.deliver = resolve));
        return response;
    };
}"""
OWN_FORM = """async () => {
    const [{ ask, field }, { h }] = await Promise.all(
        ["actions", "dom"].map((name) => import(`/static/${name}.js`)));
    const choice = (type, name) => (value) => field(value, "input", { type, name, value });
    window.edit = (title) => ask(
        "Edit", "Save", (fields, key, data) => (window.saved = [...data]), { draft: "own" },
        field("Title", "input", { name: "title", value: title }),
        ["Yes", "No"].map(choice("radio", "sure")),
        ["Red", "Blue"].map(choice("checkbox", "hue")),
        h("div", field("Why", "input", { name: "why" }), h("button", { name: "by" }, "Deny")),
    );
}"""


@long
class DraftTests(BrowserTestCase):
    def waiting(self):
        found = self.daemon.rpc("message.list", agent="dev")["messages"]
        return [message["payload"] for message in found]

    def test_what_is_typed_is_kept_until_it_is_sent_and_is_sent_once(self):
        daemon = self.start({"agents": [member("dev"), member("qa")]})
        daemon.rpc("supervisor.pause")
        page = self.open(DESK, "/#/agents/dev")
        box = page.get_by_label("Message to dev")
        box.fill(" \n\u3000")
        self.press("Send")
        expect(box).to_have_js_property("validationMessage", "Write something here.")
        box.fill("only once")
        page.reload()
        expect(box).to_have_value("only once")

        page.evaluate(LOSE_THE_NEXT_ANSWER)
        self.press("Send")
        until(self.waiting)
        page.evaluate("deaf.close()")
        self.see("may or may not", ".toast")
        self.visit("agents/qa")
        expect(page.get_by_label("Message to qa")).to_have_value("")
        page.reload()
        self.visit("agents/dev")
        box.press("Control+Enter")
        expect(box).to_have_value("")
        self.assertEqual(self.waiting(), ["only once"])
        box.fill("only once")
        self.press("Send")
        expect(box).to_have_value("")
        self.assertEqual(self.waiting(), ["only once"] * 2)

        self.visit("tasks")
        page.keyboard.press("n")
        page.get_by_role("combobox").select_option("qa")
        page.locator("dialog textarea").fill("half a thought")
        page.keyboard.press("Escape")
        page.reload()
        self.see("Tasks", "h1")
        page.keyboard.press("n")
        expect(page.get_by_role("combobox")).to_have_value("qa")
        expect(page.locator("dialog textarea")).to_have_value("half a thought")
        self.press("Discard")
        expect(page.get_by_role("combobox")).to_have_value("dev")
        expect(page.locator("dialog textarea")).to_have_value("")

        page.evaluate(OWN_FORM)
        page.evaluate("edit('old')")
        page.get_by_label("Title").fill("mine")
        for label in ("Yes", "No", "Red", "Blue"):
            page.get_by_label(label, exact=True).check()
        page.evaluate("edit('theirs')")
        self.see("has changed since", "dialog")
        page.get_by_role("button", name="Save").dispatch_event("click", {"detail": 2})
        self.assertIsNone(page.evaluate("window.saved"))
        page.get_by_label("Why").press("Control+Enter")
        expect(page.locator("dialog")).to_be_hidden()
        chosen = [["title", "mine"], ["sure", "No"], ["hue", "Red"], ["hue", "Blue"]]
        self.assertEqual(page.evaluate("saved"), [*chosen, ["why", ""], ["by", ""]])
        self.assertEqual(page.evaluate("Object.keys(localStorage)"), [])

        asked = daemon.send("human", "May I?", **{"from": "dev"})
        with self.assertRaisesRegex(RpcError, "blank"):
            daemon.rpc("message.reply", number=asked, text=" \n")

    def test_a_hung_handshake_is_given_up_and_signing_out_says_how_it_went(self):
        daemon = self.start({"agents": [member("dev")]})
        link = daemon.rpc("dashboard.link")["path"]
        page = self.open(DESK, link, host="desk.test", movable_clock=True)
        self.see("All is well")
        self.visit("agents/dev")
        other = page.context.new_page()
        other.goto(page.url)
        page.get_by_label("Message to dev").fill("private")
        expect(other.get_by_label("Message to dev")).to_have_value("private")

        page.evaluate(LOSE_THE_NEXT_ANSWER)
        page.evaluate(HANG_THE_NEXT_HANDSHAKE)
        daemon.rpc("supervisor.pause")
        self.press("Send")
        page.evaluate("deaf.close()")
        until(lambda: page.evaluate("window.hangs"))
        page.clock.fast_forward(10_000)
        expect(page.locator(".offline")).to_have_count(0)

        self.tolerated += NETWORK_ERRORS
        page.route("**/logout", lambda route: route.abort(), times=1)
        self.press("Sign out")
        self.see("You are still signed in", ".toast")
        expect(page.get_by_label("Message to dev")).to_have_value("private")
        # The daemon closes the socket too, and the page may hear of that first.
        page.evaluate(DELAY_THE_ANSWER_TO_SIGNING_OUT)
        self.press("Sign out")
        other.wait_for_url("**/login#/agents/dev")
        until(lambda: page.evaluate("Boolean(window.deliver)"))
        page.evaluate("setTimeout(deliver)")
        page.wait_for_url("**/login")
        self.assertEqual(page.evaluate("Object.keys(localStorage)"), [])
