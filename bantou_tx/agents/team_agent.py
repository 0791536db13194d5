"""The role of a team agent."""

from collections.abc import Callable

from bantou_tx.agents import directory, prompts, replies
from bantou_tx.agents.outcomes import Outcome
from bantou_tx.agents.role import Lease, owner
from bantou_tx.agents.turn import leases
from bantou_tx.agents.turns import Turn
from bantou_tx.agents.views import token_usage
from bantou_tx.board import guides, queue, tasks
from bantou_tx.config import places
from bantou_tx.config.live import LiveConfig
from bantou_tx.git import locks
from bantou_tx.mail.mailbox import Message
from bantou_tx.runtimes.events import Ending, Finished
from bantou_tx.runtimes.launch import Launch, Team
from bantou_tx.runtimes.registry import model_for
from bantou_tx.store import Store, Transaction
from bantou_tx.workspace.agent_directories import AgentDirectories, Announce
from bantou_tx.workspace.layout import Layout

TASKS_IN_A_PROMPT = 10

# A CLI that is missing is no fault of the message, which therefore waits for it.
OUTCOMES: dict[Ending, Outcome] = {
    "cannot_start": "unavailable",
    "exited": "crashed",
}


class TeamAgent:
    """Launches one team agent, writes its prompts and sends its closing texts."""

    batch = 10
    answers_failures = False

    def __init__(
        self,
        store: Store,
        config: LiveConfig,
        layout: Layout,
        directories: AgentDirectories,
        url_of: Callable[[str], str],
        address: str,
    ) -> None:
        self.address = address
        self._store = store
        self._config = config
        self._layout = layout
        self._directories = directories
        self._url_of = url_of
        self._snapshot: str | None = None
        self._landed: str | None = None

    async def launch(self, announce: Announce) -> Launch | None:
        name, config = self.address, self._config.current
        if config.headless:
            return None
        template, guide = await self._store.read(self._template_and_guide)
        definition = next((each for each in config.agents if each.name == template), None)
        if definition is None:
            return None
        url = self._url_of(name)
        place = await self._directories.prepare(name, definition, url, guide, announce)
        self._snapshot = place.snapshot.id
        return Launch(
            runtime=definition.runtime,
            settings=definition,
            owner=owner(self._layout.root, name),
            cwd=place.cwd,
            log_dir=self._layout.logs(name),
            env=place.env,
            system_prompt=prompts.system(name, definition, config, place),
            model=model_for(definition.runtime, definition.model, place.env),
            team=Team(
                home=place.home,
                user_home=places.home(self._config.child_env),
                mcp_url=f"{url}/mcp",
                skills=place.snapshot.path,
                commands=place.commands,
                writable=place.writable,
            ),
        )

    def _template_and_guide(self, tx: Transaction) -> tuple[str | None, str | None]:
        entry = directory.get(tx, self.address)
        if entry is None or entry.template is None:
            return None, None
        return entry.template, guides.active(tx, self.address) or guides.active(tx, entry.template)

    def is_moot(self, tx: Transaction, message: Message) -> bool:
        return tasks.is_stale(tx, message) or tasks.is_waiting(tx, message)

    def brief(self, tx: Transaction, lease: Lease) -> None:
        lease.turn.task = tasks.current(tx, self.address)
        lease.turn.snapshot = self._snapshot
        self._landed = queue.tip(tx) if self._config.current.git_root else None
        lease.prompt = prompts.turn(
            lease.messages,
            leases.repeat_note(tx, lease.messages),
            *tasks.overview(tx, self.address, TASKS_IN_A_PROMPT),
            awaiting=replies.awaiting(lease.messages).values(),
        )

    async def prepare(self, lease: Lease, announce: Announce) -> None:
        await locks.clear_stale(lease.launch.cwd)
        if self._landed and not await self._directories.pick_up(self.address, self._landed):
            lease.prompt += "\n\n" + prompts.BEHIND.format(self._config.current.landing.branch)

    def launched(self, tx: Transaction, turn: Turn) -> None:
        """The turn's record says all."""

    def judge(self, finished: Finished) -> Outcome:
        ending = finished.ending
        return "crashed" if ending == "interrupted" else OUTCOMES.get(ending, ending)

    async def fingerprint(self, lease: Lease) -> str | None:
        return await self._directories.fingerprint(self.address)

    def conclude(self, tx: Transaction, turn: Turn, done: list[Message]) -> None:
        replies.send_closing_text(tx, turn, done)
        token_usage.note(tx)
