"""Every way in which a turn ends, and what follows. docs/reference/rules.md has this table."""

from enum import Enum
from typing import Literal, NamedTuple

from bantou_tx.agents.guards.holds import Reason
from bantou_tx.runtimes.events import Ending

MOST_ATTEMPTS = 3

StopReason = Literal[
    "steered", "paused", "stopped", "reset", "over_budget", "shutdown", "disconnected", "timed_out"
]
Outcome = (
    StopReason
    | Literal[
        "completed",
        "failed",
        "faltered",
        "spoiled",
        "unexplained",
        "exited",
        "refused",
        "cannot_start",
        "crashed",
        "cut_off",
        "session_lost",
        "usage_limit",
        "logged_out",
        "account_refused",
        "overloaded",
        "unavailable",
        "attached",
    ]
)


class Fate(Enum):
    """What becomes of the turn's messages."""

    SETTLE = "are settled"
    WAIT = "wait for the next turn"
    ATTEMPT = "wait, and are dead letters after three"
    RETRY = "wait, and fail after `maxRetries`"
    FAIL = "fail"


class Consequence(NamedTuple):
    fate: Fate
    hold: Reason | None
    keeps_process: bool
    story: str
    """Completes "The turn …"."""


CONSEQUENCES: dict[Outcome, Consequence] = {
    "completed": Consequence(Fate.SETTLE, None, True, "completed"),
    "steered": Consequence(Fate.WAIT, None, True, "was interrupted by a steer"),
    "paused": Consequence(Fate.WAIT, None, True, "was paused by the operator"),
    "over_budget": Consequence(Fate.WAIT, None, True, "was stopped at a budget"),
    "shutdown": Consequence(Fate.WAIT, None, False, "was cut off when the daemon stopped"),
    "disconnected": Consequence(Fate.WAIT, None, False, "was stopped when its host was cut off"),
    "session_lost": Consequence(Fate.WAIT, None, False, "could not resume its session"),
    "reset": Consequence(Fate.WAIT, None, False, "was stopped when its session was reset"),
    "spoiled": Consequence(Fate.WAIT, None, False, "failed in a session that could not go on"),
    "attached": Consequence(Fate.WAIT, None, False, "was the operator's, at a terminal"),
    "faltered": Consequence(Fate.WAIT, "backoff", False, "met an error that may pass"),
    "unexplained": Consequence(Fate.WAIT, "backoff", False, "failed as another message's had"),
    "account_refused": Consequence(Fate.WAIT, "logged_out", False, "found its account refused"),
    "usage_limit": Consequence(Fate.WAIT, "usage_limit", True, "hit a usage limit"),
    "logged_out": Consequence(Fate.WAIT, "logged_out", False, "found the CLI logged out"),
    "overloaded": Consequence(
        Fate.WAIT, "backoff", True, "found the model overloaded or unreachable"
    ),
    "unavailable": Consequence(Fate.WAIT, "backoff", False, "could not use its CLI or model"),
    "cut_off": Consequence(Fate.ATTEMPT, None, False, "was cut off when the daemon died"),
    "crashed": Consequence(Fate.ATTEMPT, "backoff", False, "was cut off when its CLI died"),
    "timed_out": Consequence(Fate.RETRY, "backoff", False, "ran out of time"),
    "cannot_start": Consequence(Fate.RETRY, "backoff", False, "could not start its CLI"),
    "failed": Consequence(Fate.FAIL, "backoff", False, "failed"),
    "exited": Consequence(Fate.FAIL, None, False, "ended with no result"),
    "refused": Consequence(Fate.FAIL, None, True, "was refused before it ran"),
    "stopped": Consequence(Fate.FAIL, None, False, "was stopped by the operator"),
}

# After these the fault may lie in one message of the batch, so each gets a turn of its own.
SPLITS_THE_BATCH = {"crashed", "timed_out", "failed", "faltered", "spoiled", "unexplained"}


def outcome_of(ending: Ending) -> Outcome:
    """What the ending alone says. `guards/blame.py` has the last word."""
    match ending:
        case "rejected" | "exhausted":
            return "failed"
        case "unusable":
            return "unavailable"
        case "interrupted":
            return "crashed"
    return ending
