"""Ends a turn: one commit records it, settles its messages and answers their senders."""

from msgspec import Struct, json

from bantou_tx.agents import directory, recap, sessions, subjects, team, turns
from bantou_tx.agents.directory import AgentRecord
from bantou_tx.agents.guards import (
    alerts,
    approvals,
    blame,
    budgets,
    cli_warnings,
    denials,
    setbacks,
)
from bantou_tx.agents.outcomes import CONSEQUENCES, MOST_ATTEMPTS, Fate, Outcome
from bantou_tx.agents.role import Role
from bantou_tx.agents.turns import Turn
from bantou_tx.board.tasks import TASKS
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import Message
from bantou_tx.runtimes.events import Finished, Spend
from bantou_tx.store import Transaction

NO_RESULT = Finished("interrupted")


class TurnReport(Struct, frozen=True):
    outcome: Outcome
    finished: Finished = NO_RESULT
    spends: tuple[Spend, ...] | None = None
    log_end: int | None = None
    used_tools: bool = False
    changed_board: bool = False
    fingerprint: str | None = None
    has_new_files: bool = True
    """False if they have been just like this before."""
    troubles: tuple[str, ...] | None = None
    """What its CLI has found amiss, if it got as far as the prompt."""
    max_retries: int = 0
    has_fallback: bool = False
    reason: str | None = None
    session_id: str | None = None
    at: int | None = None
    """When it ended, if not now."""


def settle(tx: Transaction, role: Role, turn_id: int, report: TurnReport) -> bool:
    """Says whether the agent's next turn resumes the session. A late result changes nothing."""
    turn = turns.unfinished(tx, turn_id)
    if turn is None:
        return False
    entry = directory.get(tx, turn.agent)
    leased = [message for message in mailbox.of_turn(tx, turn.id) if message.state == "leased"]
    _record(tx, turn, entry, report, leased)
    tx.turn = turn.id
    if turn.may_have_reached_the_model:
        for message in leased:
            message.seen_in = turn.id
    done = _dispose(tx, role, turn, leased, report)
    _wake_successor(tx, turn)
    if entry is None:
        approvals.after_turn(tx, turn, goes_on=False)
        alerts.bury(tx, [m for m in leased if m not in done], f"{turn.agent} was removed")
        return False
    _look_ahead(tx, role, entry, turn, report, is_answered=bool(done), had_mail=bool(leased))
    assert turn.outcome
    is_cut_short = CONSEQUENCES[turn.outcome].fate in (Fate.WAIT, Fate.ATTEMPT)
    approvals.after_turn(tx, turn, goes_on=len(done) < len(leased) if leased else is_cut_short)
    denials.report(tx, turn, report.finished.denied)
    role.conclude(tx, turn, done)
    if entry.kind != "cap" and entry.template is None:
        team.remove(tx, entry.address)
    return sessions.get(tx, turn.agent, turn.runtime, turn.subject) is not None


def _record(
    tx: Transaction, turn: Turn, entry: AgentRecord | None, report: TurnReport, mail: list[Message]
) -> None:
    finished = report.finished
    was_stopped = turn.stop_reason == "stopped" and report.outcome not in ("completed", "attached")
    turn.outcome = "stopped" if was_stopped else report.outcome
    turn.session_id = turn.session_id or report.session_id
    turn.finished_at = report.at or tx.now
    turn.result, turn.error, turn.exit_code = finished.text, finished.error, finished.exit_code
    turn.denied = json.encode(finished.denied).decode()
    turn.log_end, turn.used_tools = report.log_end, report.used_tools
    turn.outcome = blame.reconsider(tx, turn, mail, finished.ending)
    turn.reason = report.reason if turn.outcome == "refused" else turn.outcome
    before = entry.fingerprint if entry else None
    changed_files = before is not None and report.fingerprint not in (None, before)
    turn.progress = report.changed_board or (changed_files and report.has_new_files)
    turns.save(tx, turn)
    budgets.settle(tx, turn, report.spends)
    told = {"outcome": turn.outcome, "story": turn.story, "progress": turn.progress}
    tx.record("turn.finished", turn.agent, id=turn.id, **told)


def _wake_successor(tx: Transaction, turn: Turn) -> None:
    """It may have waited for this turn to leave the worktree."""
    if subjects.is_review(turn.subject):
        successor: str | None = subjects.reviewed(tx, turn.subject).reviewer
    else:
        successor = turn.subject and TASKS.get(tx, turn.subject).assignee
    if successor and successor != turn.agent:
        tx.record("agent.woken", successor)


def _dispose(
    tx: Transaction, role: Role, turn: Turn, messages: list[Message], report: TurnReport
) -> list[Message]:
    """Returns the messages that will get no further turn."""
    assert turn.outcome
    fate = CONSEQUENCES[turn.outcome].fate
    if fate is Fate.RETRY and turn.retries >= report.max_retries:
        fate = Fate.FAIL
    if fate is Fate.FAIL and len(messages) > 1 and turn.outcome != "stopped":
        fate = Fate.WAIT
    done = messages if fate in (Fate.SETTLE, Fate.FAIL) else []
    if fate is Fate.ATTEMPT:
        for message in messages:
            message.attempts += 1
        done = [message for message in messages if message.attempts >= MOST_ATTEMPTS]
    mailbox.move(tx, [message for message in messages if message not in done], "waiting")
    if fate is Fate.SETTLE or (fate is Fate.FAIL and role.answers_failures):
        mailbox.move(tx, done, "settled")
    else:
        alerts.bury(tx, done, f"its last turn {turn.story}")
    return done


def _look_ahead(
    tx: Transaction,
    role: Role,
    entry: AgentRecord,
    turn: Turn,
    report: TurnReport,
    *,
    is_answered: bool,
    had_mail: bool,
) -> None:
    """Decide when the agent may run next, and in which session."""
    assert turn.outcome
    fate, hold, _, _ = CONSEQUENCES[turn.outcome]
    if turn.outcome == "completed":
        setbacks.mended(tx, entry, turn, report.has_fallback)
        if report.troubles is not None:
            cli_warnings.keep_only(tx, entry.address, report.troubles)
    elif is_answered and role.answers_failures:
        setbacks.forgive(tx, entry)
    elif hold:
        setbacks.hold(tx, entry, turn, hold, report.finished.resets_at)
    elif turn.outcome == "over_budget":
        budgets.enforce_per_turn(tx, turn)
    entry.idle_turns = 0 if turn.progress else entry.idle_turns + (not had_mail)
    entry.fingerprint = report.fingerprint or entry.fingerprint
    entry.turn, entry.finished_turns = None, entry.finished_turns + 1
    entry.note = "" if turn.outcome == "completed" else entry.note
    directory.save(tx, entry)

    is_over = is_answered or fate in (Fate.SETTLE, Fate.FAIL)
    # A new session that never got as far as a result may have an id that cannot be used again,
    # and one that has failed still holds what the model would not take.
    has_failed = turn.outcome in ("failed", "unexplained") and report.finished.ending != "exhausted"
    is_unproven = (fate is Fate.RETRY or has_failed) and not turn.resumed
    is_given_up = turn.outcome in ("session_lost", "spoiled") or turn.stop_reason == "reset"
    if turn.subject:
        has_ended = not subjects.is_open(tx, turn.subject)
    else:
        has_ended = is_over and entry.lifecycle != "idle_cached"
    if turn.outcome == "spoiled" and turn.resumed and recap.of(tx, turn.agent, turn.subject):
        text = f"{turn.agent} goes on in a new session, since turn {turn.id} {turn.story}"
        alerts.clear(tx, "new_session", agent=turn.agent)
        alerts.alert(tx, "new_session", turn.agent, text)
    if is_given_up or is_unproven or has_ended:
        sessions.keep(tx, entry.address, turn.runtime, None, turn.subject)
