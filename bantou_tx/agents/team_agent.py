"""The role of a team agent."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from msgspec import Struct, structs
from twisted.internet.threads import deferToThread

from bantou_tx.agents import conversation, directory, prompts, replies, sessions, subjects
from bantou_tx.agents.compaction import Compaction
from bantou_tx.agents.guards import alerts
from bantou_tx.agents.outcomes import Outcome, outcome_of
from bantou_tx.agents.role import Lease, owner
from bantou_tx.agents.turn import leases
from bantou_tx.agents.turns import Turn
from bantou_tx.agents.views import token_usage
from bantou_tx.board import assignments, guides, returns, tasks
from bantou_tx.board.tasks import TASKS, Task
from bantou_tx.config import places
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import AgentConfig
from bantou_tx.errors import Refusal
from bantou_tx.git import locks
from bantou_tx.git.repository import CheckedOut
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import SYSTEM, Message
from bantou_tx.runtimes.events import Ending, Finished
from bantou_tx.runtimes.launch import Launch, Team
from bantou_tx.runtimes.registry import RUNTIMES, BorrowedLogins, account, model_for
from bantou_tx.runtimes.session import CliSession
from bantou_tx.sandbox.sandbox import Sandbox
from bantou_tx.store import Store, Transaction
from bantou_tx.workspace.agent_directories import AgentDirectories, Announce, Prepared
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.surroundings import Surroundings

TASKS_IN_A_PROMPT = 10

# A CLI that is missing is no fault of the message, which therefore waits for it.
OUTCOMES: dict[Ending, Outcome] = {
    "cannot_start": "unavailable",
    "exited": "failed",
}


class Workplace(Struct, frozen=True):
    top: Path
    cwd: Path
    branch: str | None
    """None for a review."""
    note: str = ""


class Workplaces(Protocol):
    """See `work/workplaces.py`."""

    async def provide(
        self, agent: str, subject: str, where: Surroundings, announce: Announce
    ) -> Workplace | None: ...

    async def enclose(self, sandbox: Sandbox | None, place: Workplace) -> Sandbox | None: ...

    async def refresh(self, subject: str, place: Workplace) -> str: ...

    async def carry_out(self, place: Workplace) -> None: ...

    async def fingerprint(self, agent: str, subject: str, in_full: bool) -> str | None: ...


def launch_of(
    name: str,
    definition: AgentConfig,
    config: LiveConfig,
    layout: Layout,
    own: Prepared,
    place: Workplace | None,
) -> Launch:
    env = own.surroundings.env
    return Launch(
        runtime=definition.runtime,
        settings=definition,
        owner=owner(layout.root, name),
        cwd=place.cwd if place else own.directory,
        log_dir=layout.logs(name),
        env=env,
        system_prompt=prompts.system(config.current, own, place is not None),
        role=prompts.role(name, definition, own),
        model=model_for(definition.runtime, definition.model, env),
        sandbox=own.surroundings.sandbox,
        team=Team(
            home=own.home,
            user_home=places.home(config.child_env),
            mcp_url=f"{env['WANMAN_URL']}/mcp",
            skills=own.snapshot.path,
            commands=own.commands,
            writable=(own.directory, *{place.top} - {place.cwd}) if place else (),
            mcp_servers=definition.mcp_servers,
            loaded_tools=definition.load_tools,
            shared=layout.logins,
        ),
    )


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
        workplaces: Workplaces,
        logins: BorrowedLogins,
        url_of: Callable[[str], str],
        address: str,
    ) -> None:
        self.address = address
        self._store = store
        self._config = config
        self._layout = layout
        self._directories = directories
        self._workplaces = workplaces
        self._logins = logins
        self._url_of = url_of
        self._compaction = Compaction()
        self._template: str | None = None
        self._guide: str | None = None
        self._snapshot: str | None = None
        self._place: Workplace | None = None
        self._predecessor: str | None = None
        """The agent whose session its turn takes over."""
        self._brought: object = None
        """The last session that it has looked for, and what decided where to put it."""

    async def next_subject(self) -> str:
        if self._config.current.headless:
            return subjects.OWN
        self._template, self._guide, subject = await self._store.read(self._look_ahead)
        return subject

    def _look_ahead(self, tx: Transaction) -> tuple[str | None, str | None, str]:
        entry = directory.get(tx, self.address)
        if entry is None or entry.template is None:
            return None, None, subjects.OWN
        guide = guides.active(tx, self.address) or guides.active(tx, entry.template)
        waiting = (
            m for m in mailbox.peek(tx, self.address, self.batch) if not subjects.is_moot(tx, m)
        )
        return entry.template, guide, next((subjects.of(tx, m) for m in waiting), subjects.OWN)

    async def launch(self, subject: str, announce: Announce) -> Launch | None:
        name, config = self.address, self._config.current
        definition = next((each for each in config.agents if each.name == self._template), None)
        if definition is None:
            return None
        own = await self._directories.prepare(name, definition, self._url_of(name), self._guide)
        try:
            place = await self._workplaces.provide(name, subject, own.surroundings, announce)
        except CheckedOut as error:
            if subjects.is_task(subject):
                await self._store.write(self._step_over, subject, str(error))
            raise
        self._snapshot, self._place = own.snapshot.id, place
        launch = launch_of(name, definition, self._config, self._layout, own, place)
        if place:
            launch = structs.replace(
                launch, sandbox=await self._workplaces.enclose(launch.sandbox, place)
            )
        return await self._logins.lend(launch, self._config.child_env | definition.env)

    def _step_over(self, tx: Transaction, task: str, why: str) -> None:
        """One task that cannot start must not hold up the agent's others."""
        waiting = mailbox.peek(tx, self.address, self.batch)
        alerts.bury(tx, [each for each in waiting if subjects.of(tx, each) == task], why)
        assignments.hand_up(tx, TASKS.get(tx, task), why, directory.in_team)

    def brief(self, tx: Transaction, lease: Lease) -> None:
        turn, place = lease.turn, self._place
        branch = place.branch if place else None
        turn.task = (
            subjects.task_in(tx, turn.subject) if turn.subject else tasks.current(tx, self.address)
        )
        turn.snapshot = self._snapshot
        session = sessions.find(tx, self.address, turn.runtime, turn.subject)
        self._predecessor = session.agent if session and session.agent != self.address else None
        if subjects.is_task(turn.subject):
            task = self._start(tx, TASKS.get(tx, turn.subject))
            # The task may have been edited while its message waited.
            told = map(prompts.description_in, lease.messages)
            is_told = session is not None or task.description in told
            earlier = [] if session else returns.of(tx, task.id)
            context = prompts.about_task(task, branch, is_told, earlier, self._predecessor)
        elif turn.subject:
            context = prompts.IN_REVIEW if place else ""
        else:
            listed = tasks.overview(tx, self.address, TASKS_IN_A_PROMPT)
            context = prompts.about_no_task(branch, *listed)
        lease.prompt = prompts.turn(
            lease.messages,
            leases.repeat_note(tx, lease.messages),
            context,
            turn.subject,
            awaiting=replies.awaiting(lease.messages).values(),
        )

    def _start(self, tx: Transaction, task: Task) -> Task:
        earlier = subjects.workers_on(tx, task.id) if task.status == "blocked" else []
        is_handed_on = earlier and self.address not in earlier
        if not (task.status in ("pending", "assigned") or is_handed_on) or task.unmet_dependencies:
            return task
        return tasks.save(tx, task, structs.replace(task, status="in_progress"), SYSTEM)[0]

    async def prepare(self, lease: Lease, announce: Announce) -> None:
        turn = lease.turn
        wanted = turn.session_id, account(lease.launch), bool(lease.launch.sandbox)
        if turn.session_id and (self._predecessor or wanted != self._brought):
            home = self._layout.home(self._predecessor or self.address)
            bring = RUNTIMES[turn.runtime].bring_session
            await deferToThread(bring, lease.launch, turn.session_id, home)
            self._brought = wanted
        if self._place is None:
            await locks.clear_stale(lease.launch.cwd)
            return
        try:
            note = await self._workplaces.refresh(turn.subject, self._place)
        except Refusal as refusal:
            # That is no fault of the messages, which a refusal here would fail.
            note = f"[bantou] Your worktree may lack the latest code: {refusal}"
        lease.prompt += f"\n\n{note}" if note else ""

    def launched(self, tx: Transaction, turn: Turn) -> None:
        """The turn's record says all."""

    def compaction_due(self, lease: Lease, session: CliSession) -> Compaction | None:
        """A task's session ends with the task, so only its own is worth the price."""
        settings = lease.launch.settings
        assert isinstance(settings, AgentConfig)
        is_kept = settings.lifecycle == "idle_cached" and not lease.turn.subject
        size = session.id, session.context_tokens, settings.compact_at_tokens
        return self._compaction if is_kept and self._compaction.is_due(*size) else None

    def judge(self, finished: Finished) -> Outcome:
        return OUTCOMES.get(finished.ending) or outcome_of(finished.ending)

    async def fingerprint(self, lease: Lease) -> str | None:
        if self._place:
            await self._workplaces.carry_out(self._place)
        subject = lease.turn.subject
        return await self._workplaces.fingerprint(self.address, subject, lease.is_watched)

    def conclude(self, tx: Transaction, turn: Turn, done: list[Message]) -> None:
        replies.send_closing_text(tx, turn, done)
        conversation.owe_again(tx, turn)
        token_usage.note(tx)
