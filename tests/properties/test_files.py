"""Files that people edit: each loads, or is refused in one line that names it."""

import json

from hypothesis import given
from hypothesis import strategies as st
from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.caps import state_file
from bantou_tx.config import syntax
from bantou_tx.config.load import load
from bantou_tx.errors import StartupError
from tests.properties.seeded import near, seeded, texts
from tests.support.store import scratch

TEAM = {
    "agents": [
        {
            "name": "dev",
            "lifecycle": "24/7",
            "model": "high",
            "systemPrompt": "${ROLE}",
            "crons": ["*/5 9-17 * * MON-FRI"],
            "timezone": "Asia/Tokyo",
            "env": {"A": "b"},
            "share": [".npmrc"],
        }
    ],
    "port": 3120,
    "gitRoot": "~/repo",
    "dbPath": "wanman.db",
    "brain": {"token": "${TOKEN}"},
    "hooks": {"ci": {"secret": "s", "where": {"a.b": [1]}}},
    "budget": {"perDay": {"usd": 1.5}},
}
SERVER = {
    "workspace": "~/bantou",
    "broker": {"port": 7901, "bind": "127.0.0.1", "token": "t", "allow": ["10.0.0.0/8"]},
    "session": {"claude": "~/claude", "timeoutMs": 1000, "extraArgs": ["-x"]},
    "notify": {"url": "http://127.0.0.1:1/"},
}
STATE = {"session_id": "s-1", "state": "failed", "last_error": "番頭", "retries": 1}

documents = st.dictionaries(
    texts.filter(lambda key: key != "agents"),
    st.recursive(
        texts | st.sampled_from(["// a", "/* a", "*/", ",]", ",}", "${A}", None, 1]),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
        max_leaves=6,
    ),
    max_size=3,
)


class ConfigTests(SynchronousTestCase):
    def setUp(self):
        self.home = scratch(self)
        self.path = self.home / "config.json"

    @seeded(150)
    @given(near(TEAM, SERVER))
    def test_any_file_loads_or_is_refused_in_one_line(self, content):
        self.path.write_bytes(content)
        try:
            told = load(self.path, {"HOME": str(self.home)}).warnings
        except StartupError as error:
            told = [str(error)]
            self.assertIn(str(self.path), told[0])
        for line in told:
            self.assertNotRegex(line, "[\0-\x1f\ud800-\udfff]")

    @seeded(80)
    @given(
        documents,
        st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]),
        st.sampled_from(["\n", "\r\n", "\r"]),
        st.sampled_from(["", ' // "a", ]', " /* ' \" // */", "\n\n"]),
        st.sampled_from(["", ","]),
    )
    def test_how_it_is_saved_changes_nothing(self, document, encoding, end, comment, comma):
        lines = json.dumps(document, indent=1, ensure_ascii=False).split("\n")
        if document:
            lines[-2] += comma
        saved = "".join(line + comment + end for line in lines).encode(encoding)
        self.assertEqual(syntax.parse(saved, {}), document)


class StateTests(SynchronousTestCase):
    def setUp(self):
        self.folder = scratch(self)

    @seeded(80)
    @given(near(STATE))
    def test_any_state_is_refused_or_can_be_written_back(self, content):
        (self.folder / state_file.NAME).write_bytes(content)
        try:
            state = state_file.read(self.folder)
        except state_file.BadState as refusal:
            self.assertIn(state_file.NAME, str(refusal))
            return
        state_file.write(self.folder, state)
        self.assertEqual(state_file.read(self.folder), state)
