"""The role of a team agent."""

from collections.abc import Callable

from bantou_tx.agents import directory, peer_mail, prompts
from bantou_tx.agents.outcomes import Outcome
from bantou_tx.agents.role import Lease, owner
from bantou_tx.agents.turn import leases
from bantou_tx.agents.turn.services import Services
from bantou_tx.agents.turns import Turn
from bantou_tx.agents.views import token_usage
from bantou_tx.board import guides, queue, tasks
from bantou_tx.mail.mailbox import Message
from bantou_tx.runtimes.contract import Launch, Team
from bantou_tx.runtimes.events import Ending, Finished
from bantou_tx.runtimes.registry import model_for
from bantou_tx.store import Transaction
from bantou_tx.workspace.agent_directories import AgentDirectories
from bantou_tx.workspace.layout import Layout

TASKS_IN_A_PROMPT = 10

# A CLI that is missing is no fault of the message, which therefore waits for it.
OUTCOMES: dict[Ending, Outcome] = {
    "cannot_start": "unavailable",
    "exited": "crashed",
}


class TeamAgent:
    batch = 10
    answers_failures = False

    def __init__(
        self,
        services: Services,
        layout: Layout,
        quarters: AgentDirectories,
        url_of: Callable[[str], str],
        address: str,
    ) -> None:
        self.address = address
        self._services = services
        self._layout = layout
        self._quarters = quarters
        self._url_of = url_of
        self._snapshot: str | None = None
        self._landed: str | None = None

    async def launch(self) -> Launch | None:
        name, config = self.address, self._services.config
        if config.headless:
            return None
        template, guide = await self._services.store.read(self._template_and_guide)
        definition = next((each for each in config.agents if each.name == template), None)
        if definition is None:
            return None
        url = self._url_of(name)
        place = await self._quarters.prepare(name, definition, url, guide)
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
                user_home=self._quarters.user_home,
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
        self._landed = queue.tip(tx) if self._services.config.git_root else None
        lease.prompt = prompts.turn(
            lease.messages,
            leases.repeat_note(tx, lease.messages),
            *tasks.overview(tx, self.address, TASKS_IN_A_PROMPT),
            awaiting=peer_mail.awaiting(tx, lease.messages).values(),
        )

    async def prepare(self, lease: Lease) -> None:
        if self._landed and not await self._quarters.pick_up(self.address, self._landed):
            lease.prompt += "\n\n" + prompts.BEHIND.format(self._services.config.landing.branch)

    def launched(self, tx: Transaction, turn: Turn) -> None:
        """The turn's record says all."""

    def judge(self, finished: Finished) -> Outcome:
        ending = finished.ending
        return "crashed" if ending == "interrupted" else OUTCOMES.get(ending, ending)

    async def fingerprint(self, lease: Lease) -> str | None:
        return await self._quarters.fingerprint(self.address)

    def conclude(self, tx: Transaction, turn: Turn, done: list[Message]) -> None:
        peer_mail.answer(tx, turn, done)
        token_usage.note(tx)
