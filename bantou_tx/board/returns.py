"""Each time that work was sent back. After three, someone else decides what becomes of it."""

from msgspec import Struct, structs

from bantou_tx.board.capsules import Capsule
from bantou_tx.store import Transaction

MOST = 3
_COLUMNS = "work, reason, why, capsule, head, approved_by, basis"


class Return(Struct, frozen=True):
    work: str
    """The task, or else the capsule. So a new capsule does not start the count afresh."""
    reason: str
    why: str
    capsule: str | None = None
    head: str | None = None
    approved_by: str | None = None
    basis: str = ""
    """What it was checked against: see `queue.basis`."""


def work_of(capsule: Capsule) -> str:
    return capsule.task_id or capsule.id


def add(tx: Transaction, returned: Return) -> bool:
    """Says whether that is one too many."""
    sql = f"INSERT INTO returns ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)"
    tx.execute(sql, *structs.astuple(returned))
    return not tx.value("SELECT count(*) FROM returns WHERE work = ?", returned.work) % MOST


def of(tx: Transaction, work: str) -> list[Return]:
    """The latest few, oldest first."""
    sql = f"SELECT {_COLUMNS} FROM returns WHERE work = ? ORDER BY seq DESC LIMIT ?"
    return [Return(*row) for row in reversed(tx.rows(sql, work, 4 * MOST))]


def last_judged(tx: Transaction, work: str) -> Return | None:
    """The latest that a reviewer or the merge queue gave to a commit."""
    return next((each for each in reversed(of(tx, work)) if each.head), None)


def summary(tx: Transaction, work: str) -> str:
    reasons = (f"- {each.why[:1500]}" for each in of(tx, work)[-MOST:])
    return "\n".join([f"It has been sent back {MOST} times:", *reasons])
