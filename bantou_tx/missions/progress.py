"""The journal, as the lines that someone who watches a mission wants to read."""

from bantou_tx.agents.guards import budgets, ledger
from bantou_tx.agents.guards.ledger import Spent
from bantou_tx.board.capsules import CAPSULES
from bantou_tx.board.tasks import TASKS
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.store import Change, Transaction

RETURNED = {
    "conflict": "a conflict",
    "check": "a failed check",
    "paths": "files outside its paths",
    "review": "its reviewer's objection",
    "empty": "having no change",
    "base": "a check that fails without it too",
    "removed": "a commit that you have removed",
    "unchanged": "being unchanged",
    "submodule": "a submodule's unpublished commit",
}


def amount(spent: Spent) -> str:
    dollars = f"${spent.usd:,.{4 if spent.usd < 0.1 else 2}f}, " if spent.usd else ""
    return f"{dollars}{spent.tokens:,} tokens"


def lines(tx: Transaction, changes: list[Change]) -> list[str]:
    return [line for change in changes if (line := _of_agents(tx, change) or _of_work(tx, change))]


def _of_agents(tx: Transaction, change: Change) -> str | None:
    who, detail = change.agent, change.detail
    match change.kind:
        case "turn.started":
            return f"{who} starts turn {detail['id']}"
        case "turn.finished":
            spent = ledger.total(tx)
            share = budgets.share(spent, budgets.in_force(tx).total)
            return f"{who}'s turn {detail['story']} [{amount(spent)}: {share:.0%} of the budget]"
        case "agent.added":
            return f"{who} joins the team"
        case "alert.raised":
            return str(detail["text"]).partition("\n")[0]
        case "approval.asked" if detail["status"] in ("pending", "denied"):
            asks = "asks" if detail["status"] == "pending" else "is not allowed"
            return f"{who} {asks} to use {detail['tool']}: {detail['subject']}"
        case "message.posted" if who == HUMAN and detail["sender"] != SYSTEM:
            message = mailbox.get(tx, detail["message"])
            return f"{detail['sender']} writes ({message.seq}): {message.body}" if message else None
    return None


def _of_work(tx: Transaction, change: Change) -> str | None:
    detail = change.detail
    if change.kind.startswith(("task.", "check.")):
        task = TASKS.get(tx, detail["task"])
        name = f'task {task.short_id} "{task.title}"'
    elif change.kind.startswith("capsule."):
        capsule = CAPSULES.get(tx, detail["capsule"])
        name = f'capsule {capsule.short_id} "{capsule.goal[:100]}"'
    match change.kind:
        case "task.created":
            return f"{name} goes to {detail['assignee'] or 'whoever takes it'}"
        case "task.updated" if detail["from"] != detail["to"] in ("done", "failed", "blocked"):
            return f"{name} is {detail['to']}"
        case "check.failed":
            return f"{name} has failed its check"
        case "capsule.updated" if detail["from"] != detail["to"] == "in_review":
            return f"{name} is submitted by {change.agent}"
        case "capsule.returned":
            return f"{name} is sent back for {RETURNED.get(detail['reason'], 'a fault')}"
        case "capsule.landed":
            return f"{name} has landed as {detail['commit'][:12]}"
        case "branch.published":
            return f"pushed {detail['commit'][:12]} {detail['url'] or ''}".rstrip()
    return None
