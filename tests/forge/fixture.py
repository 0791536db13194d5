"""A daemon in this process, on the stand-in GitHub and a moved clock. The tests play its agents."""

from bantou_tx.agents import conversation, directory, subjects, turns
from bantou_tx.agents.turn import settlement
from bantou_tx.board import queue
from bantou_tx.mail import mailbox
from bantou_tx.runtimes.events import Finished
from tests.landing.fixture import LandingTestCase
from tests.support.forges.github import GitHubSite
from tests.support.git import commit, git
from tests.support.store import new_clock, scratch


class ForgeTestCase(LandingTestCase):
    async def setUp(self):
        super().setUp()
        self.site = await self.new_site()
        git(self.repo, "push", self.site.git_url("owner"), "main")

    def new_site(self):
        return GitHubSite.start(self, new_clock())

    async def start(self, landing=None, forge=None, **more):
        section = self.site.config | {"assignee": "dev"} | (forge or {})
        await super().start({"reviewer": None, **(landing or {})}, forge=section, **more)

    async def at_rest(self):
        for _ in range(3):
            await self.core.landing.at_rest()
            await self.core.forge.at_rest()

    async def poll(self, minutes=1):
        await self.site.skip(60 * minutes)
        self.clock.advance(60 * minutes)
        await self.at_rest()

    async def tasks(self):
        return (await self.ask("task.list"))["tasks"]

    async def labelled(self, by="mate", title="Greet", body="Say hello."):
        """Returns the issue's number, and its task."""
        number = await self.site.open_issue(by, title, body)
        await self.site.skip(5)
        await self.site.label("mate", number)
        await self.poll()
        return number, (await self.tasks())[-1]["id"]

    async def proposed(self, files=None, **options):
        """Starts a daemon, and leaves `issue`, `task_id`, `capsule_id` and `number` set."""
        await self.start(**options)
        self.issue, self.task_id = await self.labelled()
        await self.take_turn()
        self.capsule_id = (await self.hand_in(self.task_id, files or {"a.txt": "hello\n"}))["id"]
        if (await self.capsule(self.capsule_id))["stage"] == "review":
            await self.approve(self.capsule_id)
        self.number = (await self.pull())["number"]

    def why(self):
        return self.core.store.read(queue.progress_of, "dev")

    async def pull(self):
        [pull] = await self.site.pulls()
        return pull

    async def newest_pull(self):
        return max(await self.site.pulls(), key=lambda each: each["number"])

    def files_of(self, pull):
        return self.on_the_forge("ls-tree", "-r", "--name-only", pull["head"]).split()

    async def take_turn(self, answer="Done.", agent="dev", during=None, outcome="completed"):
        """One turn takes all its mail, which is returned as text."""
        turn = turns.Turn(0, agent, "claude", "model", "account", 0)

        def begin(tx):
            mail = [m for m in mailbox.peek(tx, agent, 100) if not subjects.is_moot(tx, m)]
            if mail := conversation.apart(mail):
                turn.started_at, turn.subject = tx.now, subjects.of(tx, mail[0])
                turns.start(tx, directory.get(tx, agent), turn, mail)
            return "\n".join(str(each.payload) for each in mail)

        told = await self.core.store.write(begin)
        if during:
            await during()
        if turn.id:
            report = settlement.TurnReport(outcome, Finished("completed", answer))
            role = self.core.role_of(agent)
            await self.core.store.write(settlement.settle, role, turn.id, report)
        await self.at_rest()
        return told

    async def mend(self, files, answer="Mended."):
        """As an agent does it: it submits, and then its turn ends."""
        await self.hand_in(self.task_id, files)
        return await self.take_turn(answer)

    def as_mate(self, branch, *commands, files=None):
        """A person's work in their own clone, pushed by force. Returns the new head."""
        clone = scratch(self) / "clone"
        git(self.root, "clone", "--branch", branch, self.site.git_url("mate"), str(clone))
        for command in commands:
            git(clone, *command.split())
        if files:
            commit(clone, files)
        git(clone, "push", "--force", "origin", branch)
        return git(clone, "rev-parse", "HEAD")

    def on_the_forge(self, *command):
        return git(self.site.repository.path, *command)

    async def said(self, number):
        """The comments, without our mark."""
        return [each["body"].split(" -->\n")[-1] for each in await self.site.comments(number)]
