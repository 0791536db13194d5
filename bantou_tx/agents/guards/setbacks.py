"""What an agent waits for after a turn that went wrong, and the alerts that last meanwhile."""

from bantou_tx.agents import directory
from bantou_tx.agents.directory import AgentRecord
from bantou_tx.agents.guards import alerts, cli_warnings, holds
from bantou_tx.agents.guards.holds import Hold, Reason
from bantou_tx.agents.turns import Turn
from bantou_tx.concurrency import timers
from bantou_tx.mail import mailbox
from bantou_tx.runtimes.registry import RUNTIMES
from bantou_tx.store import Transaction
from bantou_tx.times import MINUTE, SECOND, to_iso

IN_ERROR_AFTER = 3
OF_AN_ACCOUNT = ("logged_out", "usage_limit")
MOST_COSTLY_SETBACKS = 5
UNEXPLAINED = (
    ". Its mail waits: `bantou resume {agent}` tries again, and `bantou stop {agent}` gives up"
    " the message that it is trying"
)


def hold(
    tx: Transaction, entry: AgentRecord, turn: Turn, reason: Reason, resets_at: int | None
) -> None:
    if reason == "backoff":
        _after_its_own(tx, entry, turn)
        return
    scope = entry.waiting_on = holds.of_account(turn.account)
    if is_news := not holds.was_placed(tx, scope, reason):
        # Whatever went wrong before has given way to this, whose waits start short.
        forgive(tx, entry)
    entry.setbacks += 1
    until = tx.now + holds.jittered(timers.backoff(MINUTE, entry.setbacks))
    said = " ".join(turn.error[:300].split()).rstrip(".")
    has_a_key = " login in " not in turn.account
    if turn.outcome == "account_refused" or (reason == "logged_out" and has_a_key):
        detail = f"{turn.account} is refused: {said}"
        text = f"{detail}. Its mail waits, and `bantou resume` tries again now."
    elif reason == "logged_out":
        advice = RUNTIMES[turn.runtime].login_advice
        detail = f"{turn.runtime} is not logged in ({turn.account}): {advice}"
        text = f"{detail}. Its mail waits."
    else:
        if resets_at and resets_at > tx.now:
            until = resets_at
        detail = f"{turn.account} has hit a usage limit{said and f' ({said})'}"
        text = f"{detail}. Agents with no fallback wait until {to_iso(until)}."
    holds.place(tx, Hold(scope, reason, detail, until))
    if is_news:
        # A restart or `bantou resume` forgets the hold, and leaves its alert.
        alerts.clear(tx, reason, account=turn.account)
        alerts.alert(tx, reason, entry.address, text, account=turn.account)


def _after_its_own(tx: Transaction, entry: AgentRecord, turn: Turn) -> None:
    detail, is_final = f"its last turn {turn.story}".rstrip(". \n"), False
    if turn.outcome == "unexplained":
        # Each try would pay for the same work again.
        is_costly = turn.used_tools or tx.now - turn.started_at > MINUTE
        is_final = is_costly and entry.setbacks >= MOST_COSTLY_SETBACKS
        detail += UNEXPLAINED.format(agent=entry.address)
    back_off(tx, entry, detail, is_final)


def back_off(tx: Transaction, entry: AgentRecord, detail: str, is_final: bool = False) -> None:
    entry.setbacks += 1
    until = tx.now + holds.jittered(timers.backoff(SECOND, entry.setbacks))
    holds.place(tx, Hold(entry.address, "backoff", detail, None if is_final else until))
    if entry.setbacks >= IN_ERROR_AFTER:
        text = f"{entry.address} keeps failing: {detail}"
        alerts.alert(tx, "error", entry.address, text, once=entry.address)


def forgive(tx: Transaction, entry: AgentRecord) -> None:
    if entry.setbacks >= IN_ERROR_AFTER:
        _clear_error(tx, entry.address)
    entry.setbacks = 0


def close_if_idle(tx: Transaction, entry: AgentRecord) -> None:
    """The operator has seen its failures, and it has no work left that could show them over."""
    has_work = entry.turn or entry.lifecycle == "24/7" or mailbox.depth(tx, entry.address)
    if entry.setbacks and not has_work:
        forgive(tx, entry)
        directory.save(tx, entry)
        holds.release(tx, "backoff", scope=entry.address)


def forget(tx: Transaction, agent: str) -> None:
    """It has left the team."""
    _clear_error(tx, agent)
    cli_warnings.keep_only(tx, agent, ())


def _clear_error(tx: Transaction, agent: str) -> None:
    alerts.clear(tx, "error", agent=agent)
    alerts.rearm(tx, "error", agent)


def mended(tx: Transaction, entry: AgentRecord, turn: Turn, has_fallback: bool) -> None:
    """A turn has completed, so what stood in its way has gone."""
    if holds.forget_expired(tx, holds.of_account(turn.account)) or entry.setbacks:
        for said in alerts.waiting(tx, *OF_AN_ACCOUNT):
            account = said.get("account", turn.account)
            # With no fallback, another account means that it has been given another key or login.
            is_left = said["agent"] == entry.address and not has_fallback
            if is_left:
                holds.forget_expired(tx, holds.of_account(account))
            is_over = not holds.was_placed(tx, holds.of_account(account), said["reason"])
            if is_over and (is_left or account == turn.account):
                alerts.clear(tx, said["reason"], text=said["text"])
    forgive(tx, entry)
