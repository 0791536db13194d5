"""What an agent waits for after a turn that went wrong."""

from bantou_tx.agents.directory import AgentRecord
from bantou_tx.agents.guards import alerts, holds
from bantou_tx.agents.guards.holds import Hold, Reason
from bantou_tx.agents.turns import Turn
from bantou_tx.concurrency import timers
from bantou_tx.store import Transaction
from bantou_tx.times import MINUTE, SECOND, to_iso

IN_ERROR_AFTER = 3
LOGIN_ADVICE = {
    "claude": "run `claude` and /login, or set ANTHROPIC_API_KEY",
    "codex": "run `codex login`",
}


def hold(
    tx: Transaction, entry: AgentRecord, turn: Turn, reason: Reason, resets_at: int | None
) -> None:
    if reason == "backoff":
        back_off(tx, entry, f"its last turn {turn.story}")
        return
    entry.setbacks += 1
    scope = entry.waiting_on = holds.of_account(turn.account)
    is_news = not holds.was_placed(tx, scope, reason)
    until = tx.now + holds.jittered(timers.backoff(MINUTE, entry.setbacks))
    if reason == "logged_out":
        advice = LOGIN_ADVICE.get(turn.runtime, "log it in")
        detail = f"{turn.runtime} is not logged in ({turn.account}): {advice}"
        text = f"{detail}. Its mail waits."
    else:
        if resets_at and resets_at > tx.now:
            until = resets_at
        detail = f"{turn.account} has hit a usage limit"
        text = f"{detail}. Its agents wait until {to_iso(until)}."
    holds.place(tx, Hold(scope, reason, detail, until))
    if is_news:
        alerts.alert(tx, reason, entry.address, text)


def back_off(tx: Transaction, entry: AgentRecord, detail: str) -> None:
    entry.setbacks += 1
    until = tx.now + holds.jittered(timers.backoff(SECOND, entry.setbacks))
    holds.place(tx, Hold(entry.address, "backoff", detail, until))
    if entry.setbacks == IN_ERROR_AFTER:
        alerts.alert(tx, "error", entry.address, f"{entry.address} keeps failing: {detail}")
