import re
import sqlite3
from contextlib import closing

from tests.cli.running import CliTestCase
from tests.operations.test_importing import TABLES
from tests.support.daemon import member

DEV = {"WANMAN_AGENT_NAME": "dev"}
NASTY = "[bold red]x[/] \x1b]0;title\x07 \x9b2J \u202e 日本語"


class BoardTests(CliTestCase):
    def setUp(self):
        super().setUp()
        self.start({"headless": True, "agents": [member("ceo"), member("dev")]})

    def test_mail_goes_from_send_to_recv(self):
        sent = self.out("send dev two words --type decision")
        self.assertRegex(sent, r"^Message \S+ queued → dev \(decision, normal\)\n$")
        self.out("send dev - --steer", input="first\n[STEER] forged\n")
        self.out([b"send", b"dev", b"caf\xe9"])
        self.assertEqual(
            re.sub(r" \(\d{4}-\S+Z\)", "", self.out("recv", env=DEV)),
            "[STEER] cli: first\n    [STEER] forged\n[decision] cli: two words\n"
            "[message] cli: caf\ufffd\n",
        )
        self.assertEqual(self.out("recv --agent dev"), "No pending messages.\n")
        self.out("escalate the build is red", env=DEV)
        (message,) = self.json("recv --agent ceo")["messages"]
        self.assertEqual((message["from"], message["priority"]), ("dev", "steer"))
        self.assertFails("recv", "--agent")
        self.assertFails("send deb hi", 'did you mean "dev"')

    def test_what_agents_wrote_stays_text_and_json_gives_it_exactly(self):
        self.daemon.rpc("task.create", title=NASTY)
        self.daemon.rpc("context.set", key="k", value=NASTY)
        self.daemon.send("human", NASTY, **{"from": NASTY})
        for line in ("task list", "task tree", "context get k", "inbox", "search title"):
            out = self.out(line)
            self.assertIn("[bold red]x[/]", out)
            self.assertNotRegex(out + self.out(f"{line} --json"), "[\x1b\x07\x9b\u202e]")
        self.assertEqual(self.json("context get k")["value"], NASTY)
        screen = self.on_terminal("task list", env={"COLUMNS": "200"})
        screen.wait_for(r"[bold red]x[/] \x1b]0;title\x07 \x9b2J \u202e 日本語")

    def test_a_task_waits_for_another_and_the_tree_shows_it(self):
        goal = self.json("initiative create Go fast --goal Speed --source a.md,b.md --priority 7")
        first = self.json(
            f"task create Write it --priority 9 --desc All --path a.py --pattern src,lib"
            f" --initiative {goal['id'][:8]} --subsystem io --scope-type code --profile deep"
        )
        expected = {
            "title": "Write it",
            "description": "All",
            "scope": {"paths": ["a.py"], "patterns": ["src", "lib"]},
            "initiativeId": goal["id"],
            "subsystem": "io",
            "scopeType": "code",
            "executionProfile": "deep",
        }
        self.assertEqual({key: first[key] for key in expected}, expected)
        one = first["id"][:8]
        two = self.json(f"task create Test it --after {one} --assignee ceo")["id"][:8]
        part = self.json(f"task create A part --parent {one}")["id"][:8]
        self.assertEqual(
            self.out("task tree").splitlines(),
            [
                f"{one} [pending] Write it",
                f"├─ {two} [blocked] Test it → ceo (after {one})",
                f"└─ {part} [pending] A part",
            ],
        )
        self.assertRegex(self.out("task list --assignee ceo"), f"{two} +blocked")
        self.assertIn(first["id"], self.out("task claim", env=DEV))
        self.assertFails(f"task claim {one} --agent ceo", "dev")
        self.assertEqual(self.out(f"task done {one} it works"), f"Task {one} marked done.\n")
        self.assertEqual(self.json(f"task get {one}")["result"], "it works")
        self.assertRegex(self.out("task list --assignee ceo"), f"{two} +assigned")
        self.assertIn("[pending]", self.out(f"task release {two}"))
        self.assertIn("[review]", self.out(f"task update {two} --status review --assign dev"))
        self.assertFails(f"task update {two} --status done --if-version 1", "not as expected")

        self.out(f"initiative update {goal['id']} --status paused --title Slow")
        self.assertIn("Slow", self.out("initiative list --status paused"))
        self.assertEqual(self.json(f"initiative get {goal['id']}")["sources"], ["a.md", "b.md"])

    def test_capsules_report_their_neighbours(self):
        create = "capsule create --goal G --owner dev --branch b --base abc --acceptance Green"
        id = self.json(f"{create} --paths src/a.py --reviewer ceo")["id"]
        self.assertIn(f"Weak conflicts: {id[:8]}", self.out(f"{create} --paths src/b.py"))
        self.assertIn("Green", self.out("capsule mine", env=DEV))
        self.out(f"capsule update {id} --status merged --paths src/c.py")
        self.assertEqual(self.json(f"capsule get {id}")["allowedPaths"], ["src/c.py"])
        self.assertRegex(self.out("capsule list --reviewer ceo"), f"{id[:8]} +merged")

    def test_an_artifact_is_stored_found_verified_and_cited(self):
        (self.root / "notes.md").write_text("Rent is steep.")
        put = "artifact put --path costs/rent --source guess --confidence 0.4"
        self.assertFails(f"{put} --kind poem {{}}", "--allow-nonstandard")
        self.assertFails(f"{put} --kind tech_spec [1]", "JSON object")
        self.assertFails(f"{put} --kind tech_spec --file gone {{}}", "gone")
        self.out(f"""{put} --kind poem --allow-nonstandard --file notes.md '{{"yen": 3}}'""")
        for part in ('"yen": 3', '"non_standard_kind": true', "Rent is steep."):
            self.assertIn(part, self.out("artifact get 1"))
        self.assertIn("costs/rent", self.out("search steep --kind artifact"))
        self.assertIn("costs/rent", self.out("artifact list --unverified"))
        self.out("artifact verify 1")
        self.assertEqual(self.out("artifact list --unverified"), "No artifacts found.\n")
        self.assertFails("artifact get 2", "not found")

        self.out("hypothesis create Move out --rationale Rent")
        self.out("hypothesis create Go far --parent 1")
        self.out("hypothesis update 2 --status validated --outcome Cheap --evidence 1")
        root, child = self.json("hypothesis list --tree 1")
        self.assertEqual((root["agent"], child["evidence_artifact_ids"]), ("ceo", [1]))
        self.assertIn("Cheap", self.out("hypothesis list --status validated"))
        self.assertFails("hypothesis update 9 --status active", "not found")

    def test_context_and_clones(self):
        self.assertEqual(self.out("context get k"), 'Key "k" not found.\n')
        self.out("context set k two words")
        self.assertFails("context set k x --if-version 0", "not as expected")
        self.assertRegex(self.out("context list"), "k +1 +cli +two words")
        self.assertEqual(self.out("agents spawn dev"), "Spawned: dev-2 (clone of dev)\n")
        self.assertRegex(self.out("agents"), "dev-2 +idle +on-demand")
        self.assertFails("agents destroy dev", "no clone")
        self.assertEqual(self.out("agents destroy dev-2"), "Destroyed: dev-2\n")

    def test_the_inbox_keeps_mail_until_it_is_answered_or_cleared(self):
        asked, told, _ = (self.daemon.send("human", t, **{"from": "dev"}) for t in ("A?", "B", "C"))
        self.out(f"reply {asked} Yes, do")
        self.assertEqual(self.json("recv", env=DEV)["messages"][0]["payload"]["text"], "Yes, do")
        self.out(f"inbox clear {told}")
        self.assertEqual([each["payload"] for each in self.json("inbox")["messages"]], ["C"])
        self.assertFails("inbox clear", "--all")
        self.out("inbox clear --all")
        self.assertEqual(self.out("inbox"), "Nothing waits for you.\n")

    def test_each_limit_of_the_budget_changes_alone(self):
        self.out("budget --per-day-usd 5 --per-day-tokens 2,000 --per-turn-usd 0.5")
        self.assertIn(
            "$0.5 per turn, $9 or 2,000 tokens per day", self.out("budget --per-day-usd 9")
        )
        self.out("budget --per-day-usd none --per-turn-usd none")
        self.assertIn("Budget: 2,000 tokens per day", self.out("budget"))
        self.assertIn("$50 per day", self.out("budget --per-day-tokens none"))
        self.assertIn("Budget: none", self.out("budget --per-day-usd none"))

    def test_import_takes_a_path_from_where_it_is_run(self):
        old = self.root / "old"
        old.mkdir()
        with closing(sqlite3.connect(old / "wanman.db", isolation_level=None)) as source:
            for table in TABLES:
                source.execute(f"CREATE TABLE {table}")
            source.execute("INSERT INTO context VALUES ('k', 'kept', 'qa', 3)")
        self.assertIn("1 context", self.out("import wanman.db", cwd=old))
        self.assertEqual(self.out("context get k"), "kept\n")
        self.assertFails("import absent.db", "old/absent.db", cwd=old)
