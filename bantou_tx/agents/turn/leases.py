"""Begins a turn: one commit leases its messages, unless something holds the agent."""

from msgspec import Struct, structs

from bantou_tx.agents import conversation, directory, recap, sessions, subjects, turns
from bantou_tx.agents.directory import AgentRecord
from bantou_tx.agents.guards import budgets, chains, fallbacks, holds, ledger
from bantou_tx.agents.guards.ledger import BILLED
from bantou_tx.agents.outcomes import CONSEQUENCES, MOST_ATTEMPTS, SPLITS_THE_BATCH, Fate
from bantou_tx.agents.role import Choice, Lease, Role
from bantou_tx.agents.turns import Turn
from bantou_tx.board import news
from bantou_tx.concurrency import timers
from bantou_tx.errors import Conflict
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import Message
from bantou_tx.runtimes.registry import RUNTIMES
from bantou_tx.store import Transaction
from bantou_tx.times import SECOND

COOL_DOWN = 5 * SECOND


class Wait(Struct, frozen=True):
    until: int | None = None
    """When to look again, if nothing else wakes the agent."""
    held: bool = False
    wants_fresh: bool = False
    """Its next turn will start a new session, so a process can be started ahead."""


def reason_to_wait(tx: Transaction, entry: AgentRecord | None) -> Wait | None:
    """None if the agent has work, and nothing of its own holds it."""
    if entry is None or entry.turn is not None or not directory.is_here(tx, entry):
        return Wait()
    due = tx.now if mailbox.depth(tx, entry.address) else self_start(tx, entry)
    if due is None or due > tx.now:
        return Wait(due, wants_fresh=entry.kind != "cap")
    hold = holds.on(tx, holds.scopes_of(entry))
    return Wait(hold.until, held=True) if hold else None


def begin(tx: Transaction, role: Role, choices: list[Choice], subject: str) -> Lease | Wait:
    """The choices were prepared for `subject`. If the mail has changed since, it says to retry."""
    entry = directory.get(tx, role.address)
    if wait := reason_to_wait(tx, entry):
        resumes = sessions.has_any(tx, role.address, choices[0].launch.runtime)
        return structs.replace(wait, wants_fresh=False) if resumes else wait
    assert entry
    choice = _choose(tx, entry, choices)
    if isinstance(choice, Wait):
        return choice
    news.deliver(tx, role.address, lambda task: subjects.of_mail(tx, role.address, task) == subject)
    waiting = mailbox.peek(tx, entry.address, role.batch)
    if moot := [message for message in waiting if subjects.is_moot(tx, message)]:
        mailbox.move(tx, moot, "settled")
    messages = chains.hold_endless(tx, [message for message in waiting if message not in moot])
    messages = subjects.leading(tx, messages, subject)
    if (waiting or subject) and not messages:
        return Wait(tx.now)
    if subjects.runner_of(tx, subject):
        # The task's last assignee is still in its worktree. The end of that turn wakes this one.
        return Wait()
    lease = _open(tx, role, entry, choice, _narrow(tx, conversation.apart(messages)), subject)
    if choice is not choices[0] and (hold := _hold_on(tx, choices[0])):
        fallbacks.note(tx, lease.turn, hold)
    return lease


def self_start(tx: Transaction, entry: AgentRecord) -> int | None:
    """When the agent runs next without mail: a 24/7 one does, ever later while nothing changes."""
    if entry.lifecycle != "24/7":
        return None
    previous = turns.last(tx, entry.address)
    # One that ended in the future did so before the clock was set back.
    if previous is None or previous.finished_at is None or previous.finished_at > tx.now:
        return tx.now
    return previous.finished_at + timers.backoff(COOL_DOWN, entry.idle_turns + 1)


def _choose(tx: Transaction, entry: AgentRecord, choices: list[Choice]) -> Choice | Wait:
    over = budgets.enforce(tx, entry.address, entry.template, any(c.is_billed for c in choices))
    if over and (wait := reason_to_wait(tx, entry)):
        return wait
    in_the_way = []
    for choice in choices:
        if (hold := _hold_on(tx, choice)) is None:
            return choice
        in_the_way.append(hold)
    soonest = min(in_the_way, key=lambda hold: hold.until or 0)
    # Only the agent knows its accounts, so it notes for `why` which of them it waits for.
    if entry.waiting_on != soonest.scope:
        entry.waiting_on = soonest.scope
        directory.save(tx, entry)
        tx.record("agent.held", entry.address, reason=soonest.reason)
    return Wait(soonest.until, held=True)


def _hold_on(tx: Transaction, choice: Choice) -> holds.Hold | None:
    return holds.on(tx, [holds.of_account(choice.account), *[BILLED] * choice.is_billed])


def _narrow(tx: Transaction, messages: list[Message]) -> list[Message]:
    """Keep a message that may have broken a turn apart from all others."""
    for position, message in enumerate(messages):
        previous = turns.get(tx, message.turn)
        on_last_attempt = message.attempts == MOST_ATTEMPTS - 1
        if previous and (previous.outcome in SPLITS_THE_BATCH or on_last_attempt):
            return messages[: max(position, 1)]
    return messages


def _open(
    tx: Transaction,
    role: Role,
    entry: AgentRecord,
    choice: Choice,
    messages: list[Message],
    subject: str,
) -> Lease:
    launch, turn = choice.launch, _new_turn(tx, entry, choice, subject)
    chains.link(tx, turn, messages)
    if messages and (previous := turns.get(tx, messages[0].turn)) and previous.outcome:
        turn.retries = previous.retries + (CONSEQUENCES[previous.outcome].fate is Fate.RETRY)
    lease = Lease(turn, messages, launch)
    may_back_off = not messages or entry.idle_turns > 0
    lease.is_watched = may_back_off or turn.chain >= chains.WATCHED_FROM
    role.brief(tx, lease)
    turn.session_id = sessions.get(tx, entry.address, launch.runtime, subject)
    turn.resumed = turn.session_id is not None
    lost = "" if turn.resumed else recap.of(tx, entry.address, subject)
    lost = lost or recap.of_other_runtimes(tx, turn)
    lease.prompt += "".join(f"\n\n{note}" for note in (lost, entry.note) if note)
    turns.start(tx, entry, turn, messages)
    return lease


def begin_attached(tx: Transaction, role: Role, choices: list[Choice], subject: str) -> Lease:
    """A turn for the operator, which takes no mail and which no hold stops. Raises a Refusal."""
    entry = directory.require(tx, role.address)
    if other := subjects.runner_of(tx, subject):
        raise Conflict(f"{other} is still in that worktree: try again when its turn has ended")
    # A session stays on the host where it ran.
    recent = (t for t in turns.newest(tx, entry.address, 100) if t.host == entry.host)
    past = [t for t in recent if t.subject == subject and t.log]
    # Its fallback may have taken over.
    choices = sorted(choices, key=lambda each: bool(past) and each.account != past[0].account)
    kept = [
        (each, sessions.get(tx, entry.address, each.launch.runtime, subject)) for each in choices
    ]
    # An on-demand agent keeps none, but its last one can still be looked at.
    ran = [(c, t.session_id) for t in past for c in choices if t.runtime == c.launch.runtime]
    choice, session = next((each for each in (*kept, *ran) if each[1]), (choices[0], None))
    if session is None:
        raise Conflict(f"there is no session yet: `bantou ask {entry.address}` starts one")
    runtime = RUNTIMES[choice.launch.runtime]
    if not runtime.has_terminal:
        raise no_terminal(entry.address, runtime.name)
    if choice.launch.model in runtime.tiers:
        # Only a running CLI can say which model that is, and its turns have recorded it.
        own = (t for t in past if t.session_id == session)
        model = next((spend.model for t in own for spend in ledger.of_turn(tx, t.id)), None)
        choice = structs.replace(choice, launch=structs.replace(choice.launch, model=model))
    turn = _new_turn(tx, entry, choice, subject)
    turn.session_id, turn.resumed, turn.reason = session, True, "attached"
    lease = Lease(turn, [], choice.launch)
    role.brief(tx, lease)
    turns.start(tx, entry, turn, [])
    return lease


def no_terminal(agent: str, runtime: str) -> Conflict:
    return Conflict(f"a session on {runtime} cannot be attached: `bantou ask {agent}` talks to it")


def _new_turn(tx: Transaction, entry: AgentRecord, choice: Choice, subject: str) -> Turn:
    turn = Turn(
        0, entry.address, choice.launch.runtime, choice.launch.model, choice.account, tx.now
    )
    turn.subject, turn.template, turn.is_billed = subject, entry.template or "", choice.is_billed
    return turn


def unrun(tx: Transaction, entry: AgentRecord, messages: list[Message]) -> Turn:
    """A turn for messages that are to be settled without running."""
    turn = Turn(0, entry.address, entry.runtime, None, "", tx.now)
    turn.session_id = sessions.get(tx, entry.address, entry.runtime)
    turns.start(tx, entry, turn, messages)
    return turn


def launched(
    tx: Transaction, role: Role, turn_id: int, session_id: str, log: str, log_start: int
) -> None:
    """The prompt is on its way, so from here on the session can be resumed."""
    if turn := turns.unfinished(tx, turn_id):
        turn.session_id, turn.log, turn.log_start = session_id, log, log_start
        turns.save(tx, turn)
        sessions.keep(tx, turn.agent, turn.runtime, session_id, turn.subject)
        tx.record("turn.launched", turn.agent, id=turn.id, session=session_id)
        role.launched(tx, turn)


def repeat_note(tx: Transaction, messages: list[Message]) -> str:
    """Tells an agent that it may have seen these messages before."""
    for message in messages:
        if (previous := turns.get(tx, message.seen_in)) and previous.outcome:
            return (
                f"[bantou] An earlier turn on this {CONSEQUENCES[previous.outcome].story}, so you "
                "may have seen it before and done part of the work. Check what is already done, "
                "and carry on from there."
            )
    return ""
