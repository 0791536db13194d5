"""What a mission leaves behind: the deliverables, and an account of the work."""

import re
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, json

from bantou_tx.agents import turns
from bantou_tx.agents.guards import approvals, budgets, ledger
from bantou_tx.agents.guards.ledger import Spent
from bantou_tx.board.capsules import Capsule
from bantou_tx.board.records import short
from bantou_tx.board.tasks import Task
from bantou_tx.errors import StartupError
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.missions import record
from bantou_tx.missions.progress import amount
from bantou_tx.missions.record import MissionRecord
from bantou_tx.missions.verdict import EXIT_CODES, Ending, Verdict
from bantou_tx.runtimes.events import ToolCall
from bantou_tx.store import Transaction, facts
from bantou_tx.text.escaping import printable

REPORT = "report.md"
HOW_TO_ALLOW = "An agent's `commands` in the config lists what it may run unasked."


class AgentSpending(Struct, frozen=True):
    agent: str
    turns: int
    spent: Spent


class Outcome(Struct, frozen=True, kw_only=True):
    goal: str
    ending: Ending
    why: str
    exit_code: int
    summary: str
    """In the lead's words."""
    spent: Spent
    budget: str
    shares: list[AgentSpending]
    tasks: list[Task]
    capsules: list[Capsule]
    open: list[str]
    messages: list[str]
    """What agents have written to the operator."""
    denied: list[str]
    """The commands and tools that agents were not allowed to use."""
    branch: str | None
    pull_request: str | None
    output: str

    @property
    def headline(self) -> str:
        return f"{self.ending.replace('_', ' ').capitalize()}: {self.why}."


def gather(
    tx: Transaction,
    mission: MissionRecord,
    verdict: Verdict,
    open_items: list[str],
    branch: str | None,
    output: Path,
) -> Outcome:
    letters, initiative = mailbox.peek(tx, HUMAN, 1000), record.initiative(tx, mission)
    if not open_items and initiative.status != "completed":
        open_items = [f"The goal, which the lead has not called reached: {initiative.title}"]
    return Outcome(
        goal=mission.goal,
        ending=verdict.ending,
        why=verdict.why,
        exit_code=EXIT_CODES[verdict.ending],
        summary=initiative.summary,
        spent=ledger.total(tx),
        budget=budgets.describe_in_force(tx),
        shares=[AgentSpending(*each) for each in ledger.since_turn(tx, mission.first_turn)],
        tasks=record.tasks(tx, mission),
        capsules=record.capsules(tx, mission),
        open=open_items,
        messages=[
            f"{letter.sender}: {letter.text}"
            for letter in letters
            if letter.sender != SYSTEM and letter.sent_at >= mission.began_at
        ],
        denied=_denied(tx, mission),
        branch=branch,
        pull_request=facts.get(tx, "landing.pull_request"),
        output=str(output),
    )


def _denied(tx: Transaction, mission: MissionRecord) -> list[str]:
    counts = Counter(
        f"{agent}, {call.tool}: {approvals.subject_of(call.input)[:300]}"
        for agent, calls in turns.denied_since(tx, mission.first_turn)
        for call in json.decode(calls, type=list[ToolCall])
    )
    return [text + f" ({count} times)" * (count > 1) for text, count in counts.items()]


def write(outcome: Outcome, agents: Path) -> None:
    """It blocks. Files of an earlier run are replaced, and nothing is deleted."""
    output = Path(outcome.output)
    try:
        output.mkdir(parents=True, exist_ok=True)
        files = []
        for source in sorted(agents.glob("*/output/**/*")):
            if source.is_file() and not source.is_symlink():
                agent, _, *rest = source.relative_to(agents).parts
                files.append(Path(agent, *rest))
                (output / files[-1]).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, output / files[-1])
        (output / "outcome.json").write_bytes(json.format(json.encode(outcome)))
        (output / "tasks.json").write_bytes(json.format(json.encode(outcome.tasks)))
        (output / REPORT).write_text(_markdown(outcome, files), "utf-8", "replace")
    except OSError as error:
        raise StartupError(f"cannot write the report: {error}; give another --output") from None


def _markdown(outcome: Outcome, files: list[Path]) -> str:
    parts = [f"# {_plain(outcome.headline)}", f"**Goal:** {_plain(outcome.goal)}"]
    parts += [_plain(outcome.summary)]
    if outcome.branch:
        parts.append(f"The changes are on `{outcome.branch}`: `git merge {outcome.branch}`.")
    if outcome.pull_request:
        parts.append(f"Pull request: {_plain(outcome.pull_request)}")
    tasks = [(t.title, t.status, t.assignee, t.result) for t in outcome.tasks]
    capsules = [
        (c.goal, c.status, c.owner_agent, c.approved_by, short([c.landed_commit or ""]))
        for c in outcome.capsules
    ]
    shares = [(share.agent, str(share.turns), amount(share.spent)) for share in outcome.shares]
    sections = {
        "Open": _bullets(outcome.open) or "Nothing.",
        "Messages for you": _bullets(outcome.messages),
        "Denied": outcome.denied and f"{_bullets(outcome.denied)}\n\n{HOW_TO_ALLOW}",
        "Tasks": _table(("Task", "Status", "By", "Result"), tasks),
        "Changes": _table(("Capsule", "Status", "By", "Approved by", "Commit"), capsules),
        "Deliverables": _bullets([str(file) for file in files]),
        "Cost": f"{amount(outcome.spent)}. The budget is {outcome.budget}.\n\n"
        + _table(("Agent", "Turns", "Spent"), shares),
    }
    parts += [f"## {heading}\n\n{text}" for heading, text in sections.items() if text]
    return "\n\n".join(filter(None, parts)) + "\n"


def _table(headings: tuple[str, ...], rows: Sequence[Sequence[str | None]]) -> str:
    lines = [headings, ("---",) * len(headings), *rows]
    cells = ([_plain(cell or "") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells) if rows else ""


def _bullets(items: list[str]) -> str:
    return "\n".join(f"- {_plain(item)}" for item in items)


def _plain(text: str) -> str:
    """What an agent wrote must not become a link, an image, HTML or another cell."""
    return re.sub(r"[\\<\[|]", r"\\\g<0>", printable(" ".join(text.split())))
