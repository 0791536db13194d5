"""A day and a half of work, which leaves something in every table, and ends in a crash."""

import hashlib
import hmac
import json
import sqlite3
from contextlib import closing

from bantou_tx.times import DAY, SECOND
from tests.support.daemon import Center, member, request
from tests.support.git import commit, git, write
from tests.support.waiting import until

ASKING = "[[bash:sh -c 'echo {}']]"
"""A command that needs an approval."""
SCRIPTS = {
    "Commit one": "[[bash:echo 1 > one.txt; git add -A; git commit -qm One]]",
    "Commit two": "[[bash:echo 2 > two.txt; git add -A; git commit -qm Two]]",
    "Commit three": "[[bash:echo 3 > three.txt; git add -A; git commit -qm Three]]",
    "Commit four": "[[bash:echo 4 > four.txt; git add -A; git commit -qm Four]]",
    "Leave a draft": "[[bash:echo unsaved > draft.txt; echo edited > README.md]]",
    "Write it up": "[[bash:echo found > ../../agents/lead/output/notes.md]]",
    "Ask the operator": '[[tool:mcp__bantou__agent_send {"to":"human","payload":"Which one?"}]]',
    "Ask once": ASKING.format("always"),
    "Ask and wait": ASKING.format("pending"),
    "Fail for good": "[[error:400]]",
    "Never finish": "[[wait:never]]",
}
QUESTIONS = [
    *((f"{each}.list", {}) for each in ("task", "initiative", "hypothesis", "artifact")),
    ("context.get", {"key": "greeting"}),
    *(("usage.summary", {"by": each}) for each in ("agent", "task", "model", "day")),
    ("usage.daily", {"days": 3}),
    ("budget.get", {}),
    ("artifact.get", {"id": 1}),
    ("approval.rules", {}),
    ("hook.get", {"id": 1}),
    ("skill.get", {"agent": "lead"}),
    ("message.list", {"state": "dead"}),
    ("message.list", {"agent": "qa"}),
    ("turn.get", {"id": 1}),
    ("turn.events", {"id": 1}),
    ("search", {"query": "kumquat", "kinds": ["artifact", "message", "turn"]}),
]
"""Their answers are kept, for an upgraded daemon to give again."""
MESH = {"mesh": "on", "bind": "127.0.0.1", "token": "made-up-mesh-token"}


def follow_scripts(request):
    script = next((text for cue, text in SCRIPTS.items() if cue in request.prompt), "")
    return f"{script}[[say:Noted the kumquat.]]"


def config(root, model):
    # With no key, `ann` uses the login, whose sessions are in the user's own directory.
    no_key = {"ANTHROPIC_API_KEY": "", "HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
    return {
        "broker": MESH | {"id": "near", "keepMailMs": 7 * DAY},
        "gitRoot": str(root / "repo"),
        "worktree": {"copy": [".env"], "setup": "echo set up >> setup.log"},
        "landing": {"check": "test -f README.md", "reviewer": "human"},
        "budget": {"perDay": {"usd": 20}},
        "approvals": {"unattended": "wait"},
        "hooks": {"ci": {"secret": "made-up", "mergeMs": 600 * SECOND}},
        "agents": [
            member("lead", "idle_cached", crons=["0 9 * * *"], events=["ci.failed"]),
            member("dev", "idle_cached"),
            member("ann", "idle_cached", env=no_key),
            member("cody", "idle_cached", runtime="codex"),
            member("qa"),
        ],
    }


def prepare(root):
    (root / "repo").mkdir()
    git(root / "repo", "init", "--initial-branch=main", "--template=")
    commit(root / "repo", {"README.md": "Hello.\n", ".gitignore": ".env\n*.log\n"}, "Begin")
    git(root, "clone", "--bare", "--template=", "repo", "remote.git")
    git(root / "repo", "remote", "add", "origin", root / "remote.git")
    login = {"accessToken": "made-up-login", "expiresAt": 2**42, "scopes": ["user:inference"]}
    files = {
        "home/.gitconfig": "[user]\nname = Tester\nemail = tester@example.invalid\n",
        "repo/.env": "MODE=test\n",
        "home/.claude/.credentials.json": json.dumps({"claudeAiOauth": login}),
        "agents/dev/AGENT.md": "Keep changes small.\n",
        "skills/house-style/SKILL.md": "---\nname: house-style\ndescription: Be brief.\n---\n",
    }
    write(root, files)


class Scenario:
    def __init__(self, daemon, model):
        self.daemon, self.model, self.rpc = daemon, model, daemon.rpc
        self.ids = {}

    def tell(self, agent, text, state="settled"):
        number = self.daemon.send(agent, text, **{"from": "human"})
        self.daemon.settled(number, state)
        return number

    def come_to_rest(self):
        def is_busy(agent):
            return agent["state"] == "running" or (agent["queued"] and agent["state"] != "paused")

        until(lambda: not any(map(is_busy, self.rpc("agent.list", caps=True)["agents"])))

    def fill_the_board(self):
        rpc = self.rpc
        rpc("context.set", key="greeting", value="こんにちは", idempotencyKey="once")
        note = {"kind": "note", "source": "a test", "confidence": 0.5, "content": "A kumquat\0."}
        rpc("artifact.put", agent="dev", **note)
        rpc("artifact.verify", id=1, agent="qa")
        rpc("hypothesis.create", title="Smaller is quicker", agent="dev")
        rpc("hypothesis.create", title="Much smaller is too", parentId=1, agent="dev")
        rpc("hypothesis.update", id=1, status="validated", evidence=[1])
        rpc("skill.update", agent="lead", content="Lead by example.", activate=True)
        rpc("budget.set", total={"usd": 100})
        rpc("agent.spawn", template="qa")
        self.ids["initiative"] = rpc("initiative.create", title="Count", goal="Count to four")["id"]
        wanman = self.daemon.root / "wanman.db"
        with closing(sqlite3.connect(wanman)) as db, db:
            db.execute(
                "CREATE TABLE messages AS SELECT 'm1' AS id, 'lead' AS \"from\", 'dev' AS \"to\","
                " 'normal' AS priority, 'message' AS type, 'Old news' AS payload,"
                " 1799999000000 AS timestamp, 1 AS delivered"
            )
        rpc("store.import", path=str(wanman))
        wanman.unlink()

    def task(self, name, **more):
        task = self.rpc("task.create", title=f"Number {name}", **more)
        self.ids[f"task {name}"] = task["id"]
        return task["id"]

    def capsule(self, name, owner, stage, **more):
        """Has its owner commit the change, and submits it."""
        task = self.task(name, assignee=owner, initiativeId=self.ids["initiative"])
        self.rpc("task.update", id=task, status="in_progress")
        self.tell(owner, f"Commit {name}")
        base = git(self.daemon.root / "repo", "rev-parse", f"bantou/{owner}~")
        change = {"ownerAgent": owner, "branch": f"bantou/{owner}", "baseCommit": base}
        change |= {"goal": name, "acceptance": "It is there", "allowedPaths": [f"{name}.txt"]}
        id = self.ids[name] = self.rpc("capsule.create", taskId=task, **change, **more)["id"]
        self.rpc("capsule.update", id=id, status="in_review", agent=owner)
        self.reach(id, "review")
        if stage != "review":
            verdict = "reject" if stage == "draft" else "approve"
            self.rpc("capsule.review", id=id, verdict=verdict, comment="Spell it out")
            self.reach(id, stage)
        self.come_to_rest()

    def reach(self, capsule, stage):
        until(lambda: self.rpc("capsule.get", id=capsule).get("stage") == stage, stage)

    def work_in_git(self):
        self.tell("ann", "Remember the medlar")
        self.tell("lead", "Write it up")
        self.capsule("one", "dev", "landed")
        self.capsule("two", "dev", "review")
        self.capsule("three", "qa-2", "approved", blockedBy=[self.ids["two"]])
        self.capsule("four", "lead", "draft")
        begun = self.task("five", assignee="ann", scope={"paths": ["draft.txt"]})
        self.rpc("task.update", id=begun, status="in_progress")
        self.tell("ann", "Leave a draft")
        self.task("six", dependsOn=[self.ids["task two"]], check="test -f two.txt")
        self.rpc("task.update", id=self.task("seven"), status="failed", result="Not needed")
        record = {"goal": "No branch", "acceptance": "None", "allowedPaths": ["none.txt"]}
        record |= {"ownerAgent": "qa", "branch": "nowhere", "baseCommit": "HEAD"}
        self.rpc(
            "capsule.update", id=self.rpc("capsule.create", **record)["id"], status="abandoned"
        )

    def deliver(self, build):
        body = {"type": "ci.failed", "build": build}
        mac = hmac.new(b"made-up", json.dumps(body).encode(), hashlib.sha256).hexdigest()
        url = f"{self.daemon.urls['rpc']}/hooks/ci"
        assert request(url, body, {"X-Signature-256": f"sha256={mac}"})[0] == 200

    def pending_approval(self):
        return until(lambda: self.rpc("approval.list")["approvals"])[0]["id"]

    def pass_a_night(self):
        """A cron line fires, a burst closes, and spending has a second day."""
        self.tell("cody", "Remember the quince")
        self.tell("lead", "Ask the operator")
        self.daemon.send("dev", "Ask once")
        self.rpc("approval.answer", id=self.pending_approval(), decision="allow", always=True)
        self.deliver(1)
        self.come_to_rest()
        self.daemon.advance(DAY / SECOND)
        self.model.wait_for("0 9 * * *")
        self.model.wait_for("hook:ci")
        self.come_to_rest()
        self.deliver(2)
        self.ids["dead"] = self.tell("qa", "Fail for good", "dead")

    def waiting_for(self, name):
        return {peer["name"]: peer["waiting"] for peer in self.rpc("peer.list")["peers"]}[name]

    def use_the_messenger(self, far):
        daemon = self.daemon
        center = Center(daemon)
        center.ask("a", "Leave a draft", repo=str(daemon.root / "repo"))
        self.rpc("agent.pause", agent="cap:a")
        call = {"name": "report", "arguments": {"kind": "done", "text": "All green"}}
        headers = {"x-bantou-cap-id": "a", "x-bantou-worker-id": "w1"}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        assert request(f"{daemon.urls['mcp']}/mcp", body, headers)[0] == 200
        center.kick("b", "Never finish")
        self.model.wait_for("Never finish")

        self.rpc("agent.pause", agent="qa")
        daemon.broker("send-message", to="qa", text="A question from a peer", from_id=center.id)
        gone = Center(daemon, "gone", pid=2)
        daemon.broker("send-message", to="gone", text="For your heir")
        daemon.broker("unregister", id=gone.id)
        self.ids |= {"center": center.id, "bob": Center(daemon, "bob", pid=3).id}

        far.configure({"broker": MESH | {"id": "far", "peers": [daemon.urls["broker"]]}})
        far.start()
        until(lambda: far.broker("send-message", to="bob@near", text="From afar")["ok"])
        until(lambda: self.waiting_for("bob"))
        far.stop()
        self.ids["kick"] = self.rpc("cap.kick", cap="c", prompt="Hello", host="far")["number"]

    def leave_turns_running(self):
        self.daemon.send("ann", "Never finish the draft")
        self.model.wait_for("Never finish the draft")
        self.daemon.send("dev", "Ask and wait")
        self.pending_approval()
