"""The README and docs/ lead nowhere that is missing, and teach no command that does not parse."""

import re
from pathlib import Path

from markdown_it import MarkdownIt
from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.cli.commands.skill_check import calls_in, problem_with

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def links(page):
    for block in tokens(page):
        for token in block.children or ():
            target = token.attrs.get("href") or token.attrs.get("src")
            if target and ":" not in target:
                yield target


def anchors(page):
    """As GitHub makes them from headings."""
    found = tokens(page)
    headings = [found[at + 1].content for at, one in enumerate(found) if one.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


class Manual(SynchronousTestCase):
    def test_every_relative_link_and_anchor_resolves(self):
        every = [(page, link) for page in PAGES for link in links(page)]
        self.assertIn((ROOT / "docs/caps.md", "cost.md"), every)
        broken = [f"{page.name}: {link}" for page, link in every if not resolves(page, link)]
        self.assertEqual(broken, [])

    def test_the_readme_leads_to_every_page(self):
        linked = {ROOT / link for link in links(ROOT / "README.md")}
        self.assertEqual(set(ROOT.glob("docs/**/*.md")) - linked, set())

    def test_every_command_line_in_a_code_block_parses(self):
        every = [
            (f"{page.name}:{line}", problem_with(call, is_whole))
            for page in PAGES
            for line, call, is_whole in calls_in(page.read_text("utf-8"))
            if is_whole
        ]
        self.assertNotEqual(every, [])
        self.assertEqual([(place, problem) for place, problem in every if problem], [])
