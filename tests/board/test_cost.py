"""Cost is counted in SQLite's instructions, which unlike time does not depend on the machine."""

from itertools import combinations

from bantou_tx.board import counts, tasks
from tests.support.board import BoardTestCase, add_turn, capsule_params, run


class CostTests(BoardTestCase):
    def setUp(self):
        super().setUp()
        self.made = 0
        self.initiative = self.call("initiative.create", title="i", goal="g")["id"]
        self.shared_capsule = self.capsule("shared")["id"]

    def fill(self, tx, count):
        for number in range(self.made, self.made + count):
            scope = {"paths": [f"src/{number}.py"], "patterns": [f"lib/{number}/**"]}
            shared = {"initiativeId": self.initiative}
            self.last = run(tx, "task.create", title="t", scope=scope).id
            links = {"dependsOn": [self.last], "capsuleId": self.shared_capsule, **shared}
            run(tx, "task.create", title="t", assignee="dev", **links)
            paths = capsule_params(f"src/{number}.py", subsystem="api", **shared)
            run(tx, "capsule.create", **paths)
            run(tx, "initiative.create", title="i", goal="g")
            run(tx, "initiative.create", title="i", goal="g", status="completed")
            ended = run(tx, "task.create", title="t", assignee="qa", **shared).id
            run(tx, "task.update", id=ended, status="failed")
            add_turn(tx, "qa", tx.now - 9000, tx.now - 8000, task=ended)
            run(tx, "artifact.put", "dev", kind="k", source="s", confidence=1)
            run(tx, "hypothesis.create", title="h")
            run(tx, "context.set", key=str(number), value="v")
        self.made += count

    def instructions(self, rule):
        ticks = []
        self.database._connection.set_progress_handler(lambda: ticks.append(1), 1)
        self.do(rule)
        self.database._connection.set_progress_handler(None, 1)
        return len(ticks)

    def rules(self):
        def calling(name, **params):
            return f"{name} {params.keys()}", lambda tx: run(tx, name, "dev", **params)

        fresh = {"paths": [f"src/new{self.made}.py"], "patterns": [f"lib/new{self.made}/**"]}
        yield calling("task.create", title="t", scope=fresh, dependsOn=[self.last[:8]])
        yield calling("task.update", id=self.last[:8], status="review")
        yield calling("task.claim")
        yield calling("capsule.create", **capsule_params(*fresh["paths"], subsystem="api"))
        yield calling("capsule.mine", limit=5)
        yield "overview", lambda tx: tasks.overview(tx, "qa", 5)
        yield "current", lambda tx: tasks.current(tx, "lead")
        yield calling("task.board", limit=5)
        yield calling("task.graph", limit=5)
        yield calling("task.board", limit=5, assignee="qa")
        yield calling("task.board", limit=5, initiativeId=self.initiative)
        yield calling("task.story", id=self.last)
        yield calling("initiative.board", limit=5)
        yield calling("initiative.board", limit=5, status="completed")
        yield calling("turn.timeline", until=1_000_000)
        yield "counts", counts.read
        yield from self.lists(calling)

    def lists(self, calling):
        """Each filter matches everything or nothing, so a wrong index has far to go."""
        initiative = {"initiativeId": (self.initiative, "none")}
        for name, filters in {
            "task.list": {
                "status": ("assigned", "done"),
                "assignee": ("dev", "x"),
                "capsuleId": (self.shared_capsule, "none"),
                **initiative,
            },
            "capsule.list": {
                "status": ("open", "merged"),
                "ownerAgent": ("dev", "x"),
                "reviewer": ("cto", "x"),
                **initiative,
            },
            "artifact.list": {"agent": ("dev", "x"), "kind": ("k", "x"), "verified": (False, True)},
            "initiative.list": {"status": ("active", "paused")},
            "hypothesis.list": {"status": ("proposed", "active")},
            "context.list": {},
        }.items():
            cursor = self.call(name, limit=self.made - 10)
            cursor = cursor[-1]["id"] if isinstance(cursor, list) else cursor["nextCursor"]
            yield calling(name, limit=5, cursor=cursor)
            for names in (*combinations(filters, 1), *combinations(filters, 2)):
                for rare in (None, *names):
                    params = {one: filters[one][one == rare] for one in names}
                    label, rule = calling(name, limit=5, **params)
                    yield f"{label} {rare}", rule

    def test_nothing_costs_more_on_a_large_board(self):
        costs = []
        for count in (40, 600):
            self.do(self.fill, count)
            costs.append({label: self.instructions(rule) for label, rule in self.rules()})
        small, large = costs
        grown = {label: (small[label], large[label]) for label in small}
        self.assertEqual({k: v for k, v in grown.items() if v[1] > v[0] * 1.3}, {})
