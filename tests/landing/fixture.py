"""A real daemon in this process that runs no turn: the tests play its agents, with real git."""

import json
from copy import deepcopy

from twisted.internet import reactor
from twisted.internet.defer import ensureDeferred
from twisted.trial.unittest import TestCase

from bantou_tx.config.load import from_document
from bantou_tx.daemon.service import Daemon
from bantou_tx.mail import mailbox
from bantou_tx.operations.declare import Caller
from tests.support.daemon import member
from tests.support.git import ISOLATED, commit, git, new_repo
from tests.support.runner import unannounced
from tests.support.store import new_clock, scratch

INTEGRATION = "bantou-integration"
FILES = {"a.txt": "a\n", "b.txt": "b\n"}


def files_in(worktree):
    return {name: (worktree / name).read_text() for name in git(worktree, "ls-files").split()}


class LandingTestCase(TestCase):
    timeout = 60

    def setUp(self):
        self.root = scratch(self)
        self.repo = new_repo(self, FILES, name="my répo")
        (self.root / "home").mkdir()
        self.env = ISOLATED | {"HOME": str(self.root / "home")}
        self.daemon = None
        self.addCleanup(lambda: self.daemon and ensureDeferred(self.daemon.stop()))

    async def start(self, landing=None, **more):
        """Also a restart."""
        if self.daemon:
            await self.daemon.stop()
        self.document = {
            "workspace": str(self.root / "workspace"),
            "gitRoot": str(self.repo),
            "headless": True,
            "sandbox": {"write": [str(self.root)]},
            "agents": [member(name) for name in ("lead", "dev", "ann", "qa")],
            "landing": {"reviewer": "qa", **(landing or {})},
            **{door: {"port": 0} for door in ("mcp", "rpc")},
            "broker": {"port": 0, "discovery": "off"},
            **more,
        }
        self.clock = new_clock()
        self.daemon = Daemon(reactor, self.loaded(), self.env, self.clock)
        await self.daemon.start()
        self.core = self.daemon.core
        await self.at_rest()

    def loaded(self):
        return from_document(deepcopy(self.document), self.root / "agents.json", self.env)

    async def reload(self, without=None, **keys):
        """`without` is an agent to take out. A key that is None is taken out too."""
        agents = keys.get("agents", self.document["agents"])
        changed = self.document | keys | {"agents": [a for a in agents if a["name"] != without]}
        self.document = {key: value for key, value in changed.items() if value is not None}
        await self.daemon.reload(self.loaded())

    async def at_rest(self):
        # One part's last commit may wake another.
        for _ in range(3):
            await self.core.landing.at_rest()

    async def ask(self, name, caller=None, /, **params):
        """Returns while the work that it causes is still going on."""
        result = await self.core.dispatcher.call(Caller(caller), name, json.dumps(params).encode())
        return json.loads(bytes(result))

    async def call(self, name, caller=None, /, **params):
        result = await self.ask(name, caller, **params)
        await self.at_rest()
        return result

    async def refused(self, refusal, name, caller=None, /, **params):
        with self.assertRaises(refusal) as caught:
            await self.call(name, caller, **params)
        return str(caught.exception)

    async def place(self, agent):
        definition = next(
            each for each in self.core.config.current.agents if agent.startswith(each.name)
        )
        return await self.core.directories.prepare(agent, definition, "http://127.0.0.1:1", None)

    async def worktree(self, agent, subject=""):
        """As it is made ready for a turn. What the agent would be told is left in `note`."""
        own, places = await self.place(agent), self.core.workplaces
        place = await places.provide(agent, subject, own.surroundings, unannounced)
        self.note = place and await places.refresh(subject, place)
        return place.cwd if place else own.directory

    async def draft(self, owner, files, paths=None, **more):
        commit(await self.worktree(owner), files)
        params = {"goal": "Change it", "baseCommit": "HEAD", "acceptance": "It works"}
        params |= {"ownerAgent": owner, "branch": f"bantou/{owner}", **more}
        made = await self.call("capsule.create", owner, allowedPaths=paths or list(files), **params)
        return made["id"]

    async def submit(self, id, owner="dev"):
        await self.call("capsule.update", owner, id=id, status="in_review")
        return await self.capsule(id)

    async def submitted(self, owner, files, paths=None, **more):
        id = await self.draft(owner, files, paths, **more)
        await self.submit(id, owner)
        return id

    async def approve(self, id):
        await self.call("capsule.review", "qa", id=id, verdict="approve")
        return await self.capsule(id)

    async def landed(self, owner, files, **more):
        capsule = await self.approve(await self.submitted(owner, files, **more))
        self.assertEqual(capsule["status"], "merged", capsule)
        return capsule

    async def task(self, assignee="dev", title="Do it", **more):
        return (await self.call("task.create", "lead", title=title, assignee=assignee, **more))[
            "id"
        ]

    async def hand_in(self, task, files=None, agent="dev"):
        """Commits the files in the task's worktree, and runs `submit`."""
        if files:
            commit(await self.worktree(agent, task), files)
        made = await self.call("capsule.submit", agent, task=task)
        return await self.capsule(made["id"])

    async def done(self, files):
        """A task from start to landing. Returns its capsule."""
        capsule = await self.approve((await self.hand_in(await self.task(), files))["id"])
        self.assertEqual(capsule["status"], "merged", capsule)
        return capsule

    async def reject(self, id, comment="Add a test"):
        return await self.call("capsule.review", "qa", id=id, verdict="reject", comment=comment)

    async def new_tasks_files(self):
        return files_in(await self.worktree("ann", await self.task("ann")))

    async def problems(self):
        return "\n".join((await self.ask("health.check"))["problems"])

    async def capsule(self, id):
        return await self.ask("capsule.get", id=id)

    async def status(self, task):
        return (await self.ask("task.get", id=task))["status"]

    async def mail(self, agent):
        messages = await self.core.store.read(mailbox.peek, agent, 100)
        return "\n".join(str(message.payload) for message in messages)

    def tip(self):
        return git(self.repo, "rev-parse", INTEGRATION)

    def landed_names(self):
        return git(self.repo, "ls-tree", "-r", "--name-only", INTEGRATION).split()

    def on_the_branch(self, path, branch=INTEGRATION):
        return git(self.repo, "show", f"{branch}:{path}")
