from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.dashboard.markdown import dialect
from bantou_tx.dashboard.markdown.trees import MOST_ELEMENTS, tree_of
from tests.dashboard.browser import PHONE, BrowserTestCase
from tests.properties.seeded import seeded
from tests.support.daemon import RpcError, member
from tests.support.model import Reply

GLOBS = "src/**/*.pyc and build/**/*.o"
PATH = r"C:\Users\me\.ssh"
UNCHANGED = [
    GLOBS,
    PATH,
    r"\\server\share\*.txt and a\_b",
    "*.py, *.js and test_*",
    "**/node_modules/** and **/build or tmp*",
    "pkg/__init__.py, __main__ and snake_case_name",
    "f(*args, **kwargs), count(*) + count(*), 2*3*4, 2**8 + 2**9",
    "縦*横*高さ",
    "handlers[0](event) &amp; <b>",
    "[1]: https://example.invalid",
    "passed\n======",
]
TABLE = """| 項目 | 説明 | 状態 | 担当 | 備考 |
|---|---|---|---|--:|
| 認証機能 | ログイン画面の入力を検証する | 完了済み | 開発担当 | `tests/auth/test_login.py` |"""
LINKS = (
    "https://example.invalid/aを見て。(https://example.invalid/b) https://example.invalid/C_(d)."
)


def marked(nodes):
    """In short, as `p(a strong(b))`."""
    return "".join(n if isinstance(n, str) else f"{n[0]}({marked(n[2:])})" for n in nodes)


class DialectTests(SynchronousTestCase):
    def test_paths_globs_and_code_lose_no_character(self):
        for text in UNCHANGED:
            self.assertEqual(tree_of(text), [["p", {}, text]])

    def test_what_is_meant_as_markdown_is_read_as_it(self):
        for text, tree in {
            "**a**, *b*. _c_ ***d*** ~~e~~": "p(strong(a), em(b). em(c) em(strong(d)) s(e))",
            "**`x`**: **Note:** (**.env**)": "p(strong(code(x)): strong(Note:) (strong(.env)))",
            f"**Remove {GLOBS} now**": f"p(strong(Remove {GLOBS} now))",
            "**「重要」**です。API**設計**を": "p(strong(「重要」)です。APIstrong(設計)を)",
            "# a\n- b\n  - c\n\n> d\n\n```py\n*e*\n```": (
                "h1(a)ul(li(p(b)ul(li(p(c)))))blockquote(p(d))pre(*e*)"
            ),
            "|a|\n|-|\n|b\\|c|": "table(thead(tr(th(a)))tbody(tr(td(b|c))))",
            "|a|\n|-|\n|`b|c`|": "pre(|a|\n|-|\n|`b|c`|)",
        }.items():
            self.assertEqual(marked(tree_of(text)), tree)

    def test_past_a_limit_there_is_no_tree_rather_than_a_part_of_one(self):
        for depth in range(1, 40):
            for text in ("> " * depth + "end", "- " * depth + "end"):
                tree = tree_of(text)
                self.assertTrue(tree is None or "end" in marked(tree), text)
        self.assertIsNone(tree_of("> " * dialect.DEEPEST + "a"))
        self.assertIsNone(tree_of("#\n" * (MOST_ELEMENTS + 1)))
        self.patch(dialect, "MOST_SECONDS", -1)
        self.assertIsNone(tree_of("[a"))

    @seeded(300)
    @given(st.lists(st.sampled_from([*"*_~[]()|\\<>#-+!:\n\n  語語", "**", "`", "\n|-|-|\n"])))
    def test_no_letter_is_lost(self, parts):
        text = "".join(parts)
        tree = tree_of(text)
        # What follows a fence names its language.
        if tree is not None and "```" not in text and "~~~" not in text:
            self.assertEqual(marked(tree).count("語"), text.count("語"))


class PageTests(BrowserTestCase):
    def test_a_models_text_is_drawn_whole_and_everyone_elses_as_it_is(self):
        daemon = self.start({"agents": [member("dev")]})
        said = f"**Removed** {GLOBS} from {PATH}\n\n{LINKS}\n\n{TABLE}\n\n3. c\n7. g"
        self.model.script = lambda request: Reply(said)
        typed = "# keep **this**\n    and `this`"
        daemon.settled(daemon.send("dev", typed, **{"from": "human"}))
        page = self.open(PHONE, "/#/agents/dev", movable_clock=True)
        prose = page.locator(".said .prose")
        expect(prose.locator("p").first).to_have_text(f"Removed {GLOBS} from {PATH}")
        self.assertEqual(page.locator(".causes .prose").inner_text(), typed)
        self.assertEqual([answer["payload"] for answer in daemon.inbox()], [said])
        expect(page.locator(".sent")).to_have_count(0)
        expect(prose.locator("p").nth(1)).to_have_text(LINKS)
        self.assertEqual(
            [link.get_attribute("href") for link in prose.get_by_role("link").all()],
            [f"https://example.invalid/{path}" for path in ("a", "b", "C_(d)")],
        )
        self.assertEqual(prose.locator("li").last.get_attribute("value"), "7")
        self.assertGreater(min(td.bounding_box()["width"] for td in prose.locator("td").all()), 64)
        self.assertTrue(page.evaluate("document.documentElement.scrollWidth <= innerWidth"))
        prose.get_by_role("button", name="Raw").click()
        self.assertEqual(prose.locator("pre").text_content(), said)
        prose.get_by_role("button", name="Raw").click()
        expect(prose.locator("strong")).to_have_text("Removed")
        self.visit("agents/dev/turns")
        self.see(f"Removed {GLOBS}", ".doing")

        daemon.rpc("agent.pause", agent="dev")
        for number in range(10):
            daemon.send("dev", f"**{number}**", **{"from": "lead"})
        long = "**a** " * 20_000
        daemon.send("dev", long, **{"from": "lead"})
        # With its clock stopped, the page cannot tire of waiting for a slow daemon.
        self.stop_the_clock()
        page.evaluate(WATCH)
        self.visit("agents/dev/queue")
        expect(page.locator(".letter strong")).to_have_count(10)
        self.assertEqual(page.locator(".letter .prose").last.text_content(), long)
        self.assertEqual(page.evaluate("seen"), {"calls": 1, "unread": False})
        with self.assertRaisesRegex(RpcError, "the limit is 100,000"):
            daemon.rpc("dashboard.markdown", texts=[long])

        page.clock.resume()
        page.evaluate(READ_WHILE_THE_SOCKET_CLOSES)
        expect(page.locator("body")).to_have_attribute("data-read", "late")


READ_WHILE_THE_SOCKET_CLOSES = """async () => {
    const { readingOf, trees } = await import("/static/trees.js");
    setTimeout(() => {
        socket.close();
        const reading = readingOf("late");
        trees.addEventListener("arrive", () => (document.body.dataset.read = reading.tree?.[0][2]));
    });
}"""
WATCH = """() => {
    window.seen = { calls: 0, unread: false };
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (text) {
        seen.calls += text.includes("dashboard.markdown");
        send.call((window.socket = this), text);
    };
    new MutationObserver(() => (seen.unread ||= !!document.querySelector("[data-unread]")))
        .observe(document.body, { childList: true, subtree: true });
}"""
