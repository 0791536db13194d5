"""What release 0.1.0 left when it was killed is all there after an upgrade, and carries on.

`scenario.py` tells what it had done, and `make_fixtures.py` has kept the result in `released/`.
"""

import json
import socket
import sqlite3
import threading
import time
from contextlib import closing

from bantou_tx.config.load import load
from bantou_tx.store.database import Database
from bantou_tx.store.postgres.database import PostgresDatabase
from tests.support import postgres
from tests.support.daemon import Center, Daemon, DaemonTestCase
from tests.support.git import git
from tests.support.store import scratch
from tests.support.waiting import PATIENCE, until
from tests.upgrade.fixture import Fixture
from tests.upgrade.scenario import ASKING, MESH

REWORDED = {"usage.summary": "note", "budget.get": "text"}
HAND_IN = "git add -A; git commit -qm More; bantou submit"
SCRIPTS = {
    "Never finish the draft": f"[[bash:{HAND_IN}]]",
    "Make it two": f"[[bash:echo two > two.txt; {HAND_IN}]]",
    "Ask and wait": ASKING.format("always") + ASKING.format("pending"),
}


def as_before(now, before):
    """`now`, without the keys that are newer than `before`."""
    if isinstance(now, dict) and isinstance(before, dict):
        return {key: as_before(now[key], before[key]) for key in before.keys() & now.keys()}
    if isinstance(now, list) and isinstance(before, list) and len(now) == len(before):
        return list(map(as_before, now, before))
    is_same_sum = isinstance(now, float) and isinstance(before, float) and abs(now - before) < 1e-9
    return before if is_same_sum else now


class Upgrade:
    maxDiff = None

    def setUp(self):
        super().setUp()
        nobody = socket.socket()
        self.addCleanup(nobody.close)
        nobody.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{nobody.getsockname()[1]}"
        self.fixture = Fixture(self.store, self.root, self.model, url)
        self.ids = self.fixture.notes["ids"]
        (self.root / "workspace").mkdir()
        self.load(self.fixture.read("store.sql"))

    def test_every_table_has_rows_and_keeps_them(self):
        before = {table: self.rows(table) for table in self.tables()}
        self.assertEqual({table for table in before if not before[table]}, self.unused_tables)
        self.migrate()
        for row in before["messages"]:
            peer = self.ids["center"] if row["kind"] == "report" else row["from_peer"]
            row["reply_to"] = peer and f"peer:{peer}"
            del row["from_peer"]
        [total] = [row for row in before["daily_spend"] if row["day"] == "total"]
        before["daily_spend"].remove(total)
        [moved] = [row for row in self.rows("budget_use") if row["period"] == "total"]
        self.assertEqual((moved["tokens"], moved["usd"]), (total["tokens"], total["usd"]))
        for table in before.keys() - self.unused_tables - {"format"}:
            kept = [{name: row[name] for name in before[table][0]} for row in self.rows(table)]
            self.assertCountEqual(kept, before[table], table)

    def upgraded_daemon(self):
        """Its model answers nothing until `self.may_answer` is set."""
        self.may_answer = threading.Event()
        self.addCleanup(self.may_answer.set)

        def script(request):
            self.may_answer.wait(PATIENCE)
            calls = "".join(text for cue, text in SCRIPTS.items() if cue in request.prompt)
            return f"{calls}[[say:Carried on.]]"

        self.model.script = script
        self.daemon = self.new_daemon(env={"TZ": "UTC"}, movable_clock=True)
        self.daemon.advance(self.fixture.notes["time"] + 10 - time.time())
        self.fixture.lay_out()
        self.daemon.config = json.loads(self.daemon.config_path.read_text())
        if self.store == "postgres":
            self.daemon.configure({"store": self.url})
        return self.daemon

    def assert_answers_as_before(self, but=None):
        for method, params, before in self.fixture.notes["answers"]:
            if method != but:
                now = self.daemon.rpc(method, **params)
                if method in REWORDED:
                    del before[REWORDED[method]]
                self.assertEqual(as_before(now, before), before, method)

    def test_the_workspace_carries_on_with_the_old_config(self):
        daemon = self.upgraded_daemon()
        daemon.start()
        self.assertEqual(load(daemon.config_path, daemon.env).warnings, [])
        [letter] = daemon.broker("poll-messages", id=self.ids["bob"])["messages"]
        self.assertEqual(letter["text"], "From afar")
        self.assert_answers_as_before()
        self.check_history()
        self.may_answer.set()
        self.check_turns_that_were_cut_off()
        self.check_landing()
        self.check_waiting_mail()
        self.check_spending()
        self.check_triggers()
        self.check_the_mesh()

    def check_history(self):
        rpc, ids = self.daemon.rpc, self.ids
        self.assertIn("Spell it out", str(rpc("task.story", id=ids["task four"])["episodes"]))
        [hit] = rpc("search", query="seven", kinds=["task"])["hits"]
        self.assertEqual(hit["id"], ids["task seven"])
        snapshot = rpc("skill.snapshot", id=rpc("turn.get", id=1)["snapshot"])
        self.assertIn("house-style/SKILL.md", snapshot["files"])
        rpc("context.set", key="greeting", value="こんにちは", idempotencyKey="once")
        self.assertEqual(rpc("context.get", key="greeting")["version"], 1)

    def before(self, text):
        """What its session had been asked before the prompt with that text."""
        return "\n".join(self.model.wait_for(text, PATIENCE).prompts[:-1])

    def check_turns_that_were_cut_off(self):
        self.assertIn("Remember the medlar", self.before("Never finish the draft"))
        self.assertEqual(self.model.wait_for("Never finish the draft").auth, "Bearer made-up-login")
        self.assertIn("Commit one", self.before("Ask and wait"))
        # The standing answer lets the first of its two commands through.
        is_back = self.model.wait_for(lambda each: each.results == ["always"], PATIENCE)
        self.assertEqual(is_back.agent, "dev")
        self.daemon.wait_for_log("(approval 2): pending")
        [request] = self.daemon.rpc("approval.list")["approvals"]
        self.assertIn("pending", request["input"]["command"])
        self.daemon.rpc("approval.answer", id=request["id"], decision="allow")
        self.model.wait_for(lambda each: each.results == ["always", "pending"], PATIENCE)

    def check_landing(self):
        rpc, ids, repo = self.daemon.rpc, self.ids, self.root / "repo"
        self.assertIn("+2", rpc("capsule.diff", id=ids["two"])["diff"])
        rpc("capsule.review", id=ids["two"], verdict="reject", comment="Make it two")
        rpc("capsule.update", id=ids["four"], status="in_review", agent="lead")

        def is_all_done():
            for each in rpc("capsule.list")["capsules"]:
                if each.get("stage") == "review":
                    rpc("capsule.review", id=each["id"], verdict="approve")
            return len(rpc("task.list", status="done")["tasks"]) == 5

        until(is_all_done, "the five changes to land")
        names = ("one.txt", "two.txt", "three.txt", "four.txt", "draft.txt", "README.md")
        landed = [git(repo, "show", f"bantou-integration:{name}") for name in names]
        self.assertEqual(landed, ["1", "two", "3", "4", "unsaved", "edited"])
        self.assertEqual(rpc("capsule.get", id=ids["two"])["status"], "merged")
        self.assertEqual(git(repo, "show", "bantou-output:lead/output/notes.md"), "found")
        self.assertEqual(git(repo, "status", "--porcelain", "--branch"), "## main")
        worktree = self.daemon.workspace / "worktree/ann"
        self.assertEqual((worktree / "setup.log").read_text(), "set up\n")
        rpc("task.update", id=ids["task six"], status="done")
        until(lambda: rpc("task.get", id=ids["task six"])["status"] == "done", "its check")

    def check_waiting_mail(self):
        daemon = self.daemon
        self.assertEqual(Center(daemon, "gone", pid=4).letter()["text"], "For your heir")
        self.assertEqual([daemon.why(name)["state"] for name in ("qa", "cap:a")], ["paused"] * 2)
        daemon.rpc("supervisor.resume")
        self.assertIn("Leave a draft", self.before("All green"))
        self.assertEqual((daemon.workspace / "caps/a/draft.txt").read_text(), "unsaved\n")
        center = Center(daemon)
        answers = [center.letter()["text"] for _ in range(3)]
        answers.remove("Carried on.")
        results = {(each["cap_id"], each["result_text"]) for each in map(json.loads, answers)}
        self.assertEqual(results, {("a", "Carried on."), ("b", "Carried on.")})

        daemon.rpc("message.retry", number=self.ids["dead"])
        daemon.settled(self.ids["dead"])
        daemon.send("cody", "Which fruit?")
        self.assertIn("Remember the quince", self.before("Which fruit?"))
        [question] = [each for each in daemon.inbox() if each["payload"] == "Which one?"]
        daemon.rpc("message.reply", number=question["number"], text="The second")
        self.assertIn("Write it up", self.before("The second"))
        self.assertIn("Lead by example.", self.model.wait_for("The second").system)

    def check_triggers(self):
        """No turn may be running, since the hour would count against its time limit."""
        self.daemon.advance(3600)
        self.model.wait_for("0 9 * * *", PATIENCE)
        self.model.wait_for(lambda each: '"build":2' in each.prompt.replace(" ", ""), PATIENCE)

    def check_the_mesh(self):
        """The other host has lost its store meanwhile."""
        config = {"broker": MESH | {"id": "far", "peers": [self.daemon.urls["broker"]]}}
        far = Daemon(scratch(self), self.model, config, movable_clock=True)
        self.addCleanup(far.close)
        far.advance(self.daemon.now() - time.time())
        far.start()
        result = until(lambda: self.daemon.rpc("cap.wait", number=self.ids["kick"]).get("result"))
        self.assertEqual(result["result_text"], "Carried on.")

    def check_spending(self):
        """Claude reports a session's dollars in all, so resuming one could count them twice."""

        def is_at_rest():
            agents = self.daemon.rpc("agent.list", caps=True)["agents"]
            return not any(each["queued"] or each["state"] == "running" for each in agents)

        until(is_at_rest, "the last turn to end")
        [old] = [
            old for _, params, old in self.fixture.notes["answers"] if params == {"by": "agent"}
        ]
        before, now = (
            next(line for line in usage["lines"] if line["key"] == "lead")
            for usage in (old, self.daemon.rpc("usage.summary"))
        )
        spent = sum(
            each.input_tokens for each in self.model.requests if "You are lead." in each.system
        )
        self.assertEqual(now["inputTokens"], before["inputTokens"] + spent)
        self.assertAlmostEqual(
            now["usd"], before["usd"] * now["inputTokens"] / before["inputTokens"]
        )


class OnSqlite(Upgrade, DaemonTestCase):
    store = "sqlite"
    unused_tables = frozenset({"hosts", "offers", "belongings"})
    """Only a fleet has rows in these."""

    def connect(self):
        return closing(sqlite3.connect(self.root / "workspace/bantou.db"))

    def load(self, dump):
        with self.connect() as db:
            db.executescript(f"BEGIN; {dump} COMMIT;")

    def tables(self):
        names = [row["name"] for row in self.rows("sqlite_master") if row["type"] == "table"]
        return [name for name in names if not name.startswith("search_") or name.count("_") == 1]

    def rows(self, table):
        with self.connect() as db:
            db.row_factory = sqlite3.Row
            return [dict(row) for row in db.execute(f"SELECT * FROM {table}")]

    def migrate(self):
        Database.open(self.root / "workspace/bantou.db").close()

    def test_a_backup_is_restored_into_a_new_workspace(self):
        daemon = self.upgraded_daemon()
        daemon.workspace.rename(self.root / "lost")
        daemon.workspace.mkdir()
        (self.root / "lost/bantou.db").rename(daemon.workspace / "bantou.db")
        daemon.start()
        self.assert_answers_as_before(but="turn.events")
        self.may_answer.set()
        self.assertIn("this one is new", self.model.wait_for("Ask and wait", PATIENCE).prompt)
        daemon.rpc("capsule.review", id=self.ids["two"], verdict="approve")
        until(lambda: daemon.rpc("capsule.get", id=self.ids["three"])["stage"] == "landed")


class OnPostgres(Upgrade, DaemonTestCase):
    store = "postgres"
    unused_tables = frozenset()

    def load(self, dump):
        self.url = postgres.new_database(self)
        postgres.query(self.url, dump)

    def tables(self):
        names = "SELECT tablename FROM pg_tables WHERE schemaname = 'bantou_store'"
        return [name for (name,) in postgres.query(self.url, names)]

    def rows(self, table):
        found = postgres.query(self.url, f"SELECT to_json(t) FROM bantou_store.{table} AS t")
        return [row for (row,) in found]

    def migrate(self):
        PostgresDatabase(self.url).migrate().close()
