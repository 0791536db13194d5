"""A workspace as 0.1.0 left it, with a capsule in review and uncommitted work, carries on."""

import json
import shutil
from contextlib import closing

from bantou_tx.store import schema
from bantou_tx.store.database import Database
from tests.store.test_upgrading import RELEASED_FORMAT
from tests.support.daemon import DaemonTestCase, member
from tests.support.git import commit, git, new_repo, write
from tests.support.store import scratch
from tests.support.waiting import until

REVIEWED, BEGUN, CAPSULE = ("-".join([digit * 8, "0000"]) for digit in "123")


def insert(tx, table, **row):
    tx.execute(
        f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})",
        *row.values(),
    )


class Upgrading(DaemonTestCase):
    def released_workspace(self, workspace, repo):
        base = git(repo, "rev-parse", "HEAD")
        git(repo, "branch", "bantou-integration")
        for name in ("dev", "ann", "merge.queue"):
            git(repo, "worktree", "add", "-b", f"bantou/{name}", workspace / "worktree" / name)
            write(
                workspace, {f"worktree/.{name}.json": json.dumps({"stage": "ready", "base": base})}
            )
        head = commit(workspace / "worktree/dev", {"one.txt": "1"})
        write(workspace / "worktree/ann", {"draft.txt": "unsaved"})

        released = scratch(self)
        for step in sorted(schema.MIGRATIONS.glob("*.sql"))[:RELEASED_FORMAT]:
            shutil.copy(step, released)
        patch = self.patch(schema, "MIGRATIONS", released)
        record = {"created_at": 0, "updated_at": 0, "version": 1}
        task = {"priority": 5, "unmet_dependencies": 0, "created_by": "human", "title": "Do it"}
        task |= {"scope": '{"paths":[]}', "depends_on": "[]", "description": "", **record}
        capsule = {"id": CAPSULE, "status": "in_review", "stage": "review", "head_commit": head}
        capsule |= {"owner_agent": "dev", "reviewer": "human", "branch": "bantou/dev"}
        capsule |= {"base_commit": "HEAD", "allowed_paths": '["one.txt"]', "blocked_by": "[]"}
        with closing(Database.open(workspace / "bantou.db")) as database, database.writing(0) as tx:
            insert(
                tx,
                "tasks",
                id=REVIEWED,
                status="review",
                assignee="dev",
                capsule_id=CAPSULE,
                **task,
            )
            insert(tx, "tasks", id=BEGUN, status="in_progress", assignee="ann", **task)
            insert(
                tx, "capsules", goal="One", acceptance="1", task_id=REVIEWED, **capsule, **record
            )
        patch.restore()

    def test_both_tasks_end_from_where_they_were(self):
        repo = new_repo(self)
        workspace = repo / ".wanman"
        self.released_workspace(workspace, repo)
        hand_in = "[[bash:git add -A; git commit -qm More; bantou submit]]"
        self.model.script = lambda request: (
            "[[bash:echo 2 > one.txt]]" * ("sent back" in request.prompt) + hand_in
        )
        config = {
            "agents": [member("dev"), member("ann")],
            "gitRoot": str(repo),
            "workspace": str(workspace),
        }
        daemon = self.new_daemon(
            config | {"session": {"allowedTools": ["Bash"]}, "landing": {"check": "true"}},
            movable_clock=True,
        )
        daemon.workspace = workspace
        daemon.start().advance(30)
        daemon.rpc("capsule.review", id=CAPSULE, verdict="reject", comment="Make it 2")

        def approve_all():
            for each in daemon.rpc("capsule.list")["capsules"]:
                if each["stage"] == "review":
                    daemon.rpc("capsule.review", id=each["id"], verdict="approve")
            return len(daemon.rpc("task.list", status="done")["tasks"]) == 2

        until(approve_all)
        landed = [git(repo, "show", f"bantou-integration:{name}.txt") for name in ("one", "draft")]
        self.assertEqual(landed, ["2", "unsaved"])
        self.assertEqual(daemon.rpc("capsule.get", id=CAPSULE)["status"], "merged")
