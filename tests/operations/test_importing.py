import json
import sqlite3
from pathlib import Path

from bantou_tx.errors import Invalid
from bantou_tx.mail import mailbox
from tests.support.board import CoreTestCase
from tests.support.store import scratch

MESSAGES = 'messages (id PRIMARY KEY, "from", "to", priority, {}, timestamp, delivered)'
TABLES = (
    MESSAGES.format("type, payload"),
    "context (key PRIMARY KEY, value, updated_by, updated_at)",
    "tasks (id PRIMARY KEY, title, description, scope, status, assignee, priority, created_at,"
    " updated_at, parent_id, depends_on, result, initiative_id, capsule_id, subsystem, scope_type,"
    " execution_profile)",
    "initiatives (id PRIMARY KEY, title, goal, summary, status, priority, sources, created_by,"
    " created_at, updated_at)",
    "change_capsules (id PRIMARY KEY, goal, owner_agent, branch, base_commit, allowed_paths,"
    " acceptance, reviewer, status, initiative_id, task_id, subsystem, scope_type, blocked_by,"
    " supersedes, created_at, updated_at)",
)
A, B, C, D = (f"{letter * 8}-0000-4000-8000-000000000000" for letter in "abcd")


class ImportTests(CoreTestCase):
    def wanman(self, tables=TABLES):
        """Stays open, as after a kill, so that its rows are in the WAL alone."""
        self.path = scratch(self) / "wanman db?#.db"
        self.source = sqlite3.connect(self.path, isolation_level=None)
        self.addCleanup(self.source.close)
        self.source.execute("PRAGMA journal_mode = WAL")
        self.source.execute("PRAGMA synchronous = OFF")
        for table in tables:
            self.source.execute(f"CREATE TABLE {table}")

    def add(self, table, **row):
        names, marks = ", ".join(f'"{name}"' for name in row), ", ".join("?" * len(row))
        values = [json.dumps(v) if isinstance(v, list | dict) else v for v in row.values()]
        self.source.execute(f"INSERT INTO {table} ({names}) VALUES ({marks})", values)

    def add_task(self, key, **row):
        usual = {"title": "t", "scope": {"paths": []}, "status": "pending", "priority": 5}
        self.add("tasks", id=key, created_at=1, updated_at=2, **{**usual, **row})

    def add_message(self, key, **row):
        usual = {"from": "lead", "to": "dev", "priority": "normal", "delivered": 0}
        self.add("messages", id=key, timestamp=7, **{**usual, **row})

    async def imported(self):
        counts = await self.call("store.import", path=str(self.path))
        return {name: count for name, count in counts.items() if count}

    def files(self):
        return {file.name: file.read_bytes() for file in self.path.parent.iterdir()}

    async def test_the_board_keeps_its_ids_and_times_and_works(self):
        self.wanman()
        self.add("context", key="k", value="世界", updated_by="qa", updated_at=3)
        self.add("initiatives", id=C, title="i", status="paused", sources=["x"], created_at=4)
        self.add("change_capsules", id=D, status="open", allowed_paths=["p"], task_id=B)
        self.add_task(A, status="in_progress", assignee="qa", scope={"paths": ["a"]})
        self.add_task(B, assignee="dev", depends_on=[A[:8]], initiative_id="cc", capsule_id="dd")

        counts = {"context": 1, "initiatives": 1, "capsules": 1, "tasks": 2}
        self.assertEqual(await self.imported(), counts)

        task = await self.call("task.get", id=B)
        names = ("dependsOn", "initiativeId", "capsuleId", "createdAt", "updatedAt")
        self.assertEqual([task[name] for name in names], [[A], C, D, 1, 2])
        entry = await self.call("context.get", key="k")
        self.assertEqual((entry["value"], entry["updatedAt"]), ("世界", 3))
        self.assertEqual((await self.call("initiative.get", id=C))["sources"], ["x"])
        self.assertEqual((await self.call("capsule.get", id=D))["taskId"], B)
        await self.refused(Invalid, "task.create", title="t", scope={"paths": ["a"]})
        await self.call("task.update", id=A, status="done")
        (ready,) = await self.store.read(mailbox.peek, "dev", 10)
        self.assertEqual(ready.kind, "task_ready")

    async def test_undelivered_mail_waits_and_the_rest_can_be_searched(self):
        self.wanman()
        self.add_message("1", payload="old news", delivered=1)
        self.add_message("2", payload="123")
        self.add_message("3", payload={"a": 1}, type="event", priority="steer")
        self.assertEqual(await self.imported(), {"messages": 3, "undelivered": 2})
        mail = await self.store.read(mailbox.peek, "dev", 10)
        self.assertEqual(
            [(m.kind, m.payload, m.sender, m.sent_at) for m in mail],
            [("event", {"a": 1}, "lead", 7), ("message", "123", "lead", 7)],
        )
        self.assertEqual(len((await self.call("search", query="old news"))["hits"]), 1)

    async def test_a_second_import_adds_only_what_is_new_and_undoes_nothing(self):
        self.wanman()
        self.add_task(A)
        self.add("context", key="k", value="old")
        for number in range(450):
            self.add_message(str(number), payload="p")
        await self.imported()
        await self.call("task.update", id=A, status="done")
        await self.call("context.set", key="k", value="new")
        self.assertEqual(await self.imported(), {})
        self.add_task(B, depends_on=[A])
        self.assertEqual(await self.imported(), {"tasks": 1})
        self.assertNotIn("unmetDependencies", await self.call("task.get", id=B))
        self.assertEqual((await self.call("context.get", key="k"))["value"], "new")
        self.assertEqual(await self.store.read(mailbox.depth, "dev"), 450)

    async def test_the_original_and_the_files_beside_it_stay_as_they_are(self):
        self.wanman()
        self.add_task(A)
        before = self.files()
        self.assertEqual(len(before), 3)
        self.assertEqual(await self.imported(), {"tasks": 1})
        self.assertEqual(self.files(), before)
        self.source.close()
        before = self.files()
        await self.imported()
        self.assertEqual(self.files(), before)
        self.assertEqual(list(self.layout.root.glob("import-*")), [])

    async def test_bad_rows_are_mended(self):
        self.wanman()
        self.add_task(A, scope={"patterns": ["x/**"]}, depends_on=["%", "gone", A, B, C])
        self.add_task(B, scope="null", depends_on=[A], priority=1e30, title=b"\xff")
        self.add_task(C, scope="{", depends_on="7", priority="high", status="done")
        self.assertEqual(await self.imported(), {"tasks": 3, "droppedReferences": 4})
        a, b, c = [await self.call("task.get", id=key) for key in (A, B, C)]
        self.assertEqual(a["scope"], {"paths": [], "patterns": ["x/**"]})
        self.assertEqual((a["dependsOn"], a["unmetDependencies"]), ([B, C], 1))
        self.assertEqual((b["dependsOn"], b["priority"], b["title"]), ([], 1000, "\ufffd"))
        self.assertEqual((c["scope"], c["priority"]), ({"paths": []}, 5))

    async def test_an_early_wanman_has_fewer_tables_and_other_columns(self):
        self.wanman([MESSAGES.format("content")])
        self.add_message("1", content="hello", priority="followUp")
        await self.imported()
        (message,) = await self.store.read(mailbox.peek, "dev", 10)
        self.assertEqual((message.payload, message.priority), ("hello", mailbox.NORMAL))

    async def test_any_other_file_is_refused_with_the_cause(self):
        self.wanman(["notes (text)"])
        folder = scratch(self)
        (folder / "text").write_text("hello")
        (folder / "torn").write_bytes(b"SQLite format 3\0" + b"\xff" * 4096)
        for path, cause in {
            self.path: "not a wanman database",
            self.layout.store: "not a wanman database",
            folder / "text": "not a wanman database",
            folder / "torn": "not a database",
            folder / "absent": "no such file",
            folder: "not a file",
            folder / "a\0b": "cannot import",
            Path("wanman.db"): "absolute",
        }.items():
            self.assertIn(cause, await self.refused(Invalid, "store.import", path=str(path)))
        self.assertEqual(list(self.layout.root.glob("import-*")), [])
