"""An agent's session in the CLI's own interface, relayed to the operator's terminal."""

from base64 import b64encode
from typing import Annotated

from msgspec import Meta

from bantou_tx.agents import directory, subjects, turns
from bantou_tx.agents.host import Host
from bantou_tx.agents.turn import leases
from bantou_tx.agents.turn.supervisor import Supervisor
from bantou_tx.agents.views.live import Live
from bantou_tx.board.tasks import ACTIVE, TASKS
from bantou_tx.errors import Conflict, Missing
from bantou_tx.operations.declare import OK, OPERATOR, Caller, Params, Result, Status, operation
from bantou_tx.operations.messages import Label
from bantou_tx.operations.turns import Offset
from bantou_tx.runtimes.registry import RUNTIMES
from bantou_tx.store import Store, Transaction

Cells = Annotated[int, Meta(ge=1, le=10_000)]
Word = Annotated[str, Meta(pattern=r"^[\w.+-]{0,64}$")]
POLL_MS = 2000


class OpenTerminal(Params):
    name: Annotated[Label, Meta(description="A team agent, or a task.")]
    rows: Cells = 24
    columns: Cells = 80
    term: Annotated[Word, Meta(description="The terminal's `TERM`.")] = "xterm-256color"
    colorterm: Annotated[Word, Meta(description="Its `COLORTERM`.")] = ""


class OpenedTerminal(Result):
    agent: str
    id: str
    task: str | None = None


@operation("terminal.open", callers=OPERATOR)
async def open_terminal(
    store: Store, host: Host, supervisor: Supervisor, caller: Caller, params: OpenTerminal
) -> OpenedTerminal:
    """Interrupt an agent, and start its CLI's own interface on its session."""
    agent, subject, task = await store.read(_find, host, params.name)
    env = {"TERM": params.term, "COLORTERM": params.colorterm}
    attachment = supervisor.attach(agent, subject, env)
    attachment.terminal.resize(params.rows, params.columns)
    await store.write(_interrupt, agent)
    return OpenedTerminal(agent=agent, id=attachment.id, task=task)


def _find(tx: Transaction, host: Host, name: str) -> tuple[str, str, str | None]:
    """An agent's name means what it is working on, or else its own session."""
    if entry := directory.get(tx, name) or directory.get(tx, directory.CAP_PREFIX + name):
        subject = subjects.of_turn(tx, entry.turn)
    else:
        try:
            task = TASKS.require(tx, name)
        except Missing:
            raise Missing(f"no task has that id, and {directory.unknown(tx, name)}") from None
        if task.status not in ACTIVE:
            raise Conflict(f"task {task.short_id} is {task.status}, and its session has ended")
        if not (entry := directory.get(tx, task.assignee or "")):
            raise Conflict(f"no agent has task {task.short_id}")
        subject = subjects.of_task(tx, task)
    if entry.kind == "cap":
        raise Conflict(f"{name} is a cap: run `claude --resume` in its directory")
    last = turns.last(tx, entry.address)
    # Its fallback may have taken over.
    if not any(RUNTIMES[each.runtime].has_terminal for each in (entry, last or entry)):
        raise leases.no_terminal(entry.address, entry.runtime)
    if other := host.elsewhere(entry):
        raise Conflict(f"{entry.address} is on {other}: run `bantou attach` there")
    return entry.address, subject, subjects.task_in(tx, subject)


def _interrupt(tx: Transaction, agent: str) -> None:
    turn = turns.get(tx, directory.running_turn(tx, agent))
    if turn and turn.reason != "attached":
        turns.request_stop(tx, agent, "paused")


class OneTerminal(Params):
    agent: Label
    id: Label


class ReadTerminal(OneTerminal):
    position: Annotated[Offset, Meta(description="How many bytes have been read.")] = 0


class TerminalOutput(Result):
    output: str
    """In base64."""
    ended: bool
    trouble: str = ""


@operation("terminal.read", callers=OPERATOR, reads=True)
async def read(
    supervisor: Supervisor, live: Live, caller: Caller, params: ReadTerminal
) -> TerminalOutput:
    """Wait up to 2 seconds for output. After 10 seconds with no call, the agent is handed back."""
    attachment = supervisor.attachment(params.agent, params.id)
    attachment.heard_from()
    with live.news_of(params.agent, POLL_MS) as news:
        if not (attachment.terminal.read(params.position) or attachment.is_over):
            await news
    output = b64encode(attachment.terminal.read(params.position)).decode()
    return TerminalOutput(output=output, ended=attachment.is_over, trouble=attachment.trouble)


class WriteTerminal(OneTerminal):
    keys: Annotated[str, Meta(max_length=65_536)] = ""
    rows: Cells | None = None
    columns: Cells | None = None
    leave: Annotated[bool, Meta(description="End the CLI, and hand the agent back.")] = False


@operation("terminal.write", callers=OPERATOR)
async def write(supervisor: Supervisor, caller: Caller, params: WriteTerminal) -> Status:
    """Type into the terminal, resize it, or leave it."""
    attachment = supervisor.attachment(params.agent, params.id)
    attachment.terminal.write(params.keys.encode())
    if params.rows and params.columns:
        attachment.terminal.resize(params.rows, params.columns)
    if params.leave:
        attachment.leave()
    return OK
