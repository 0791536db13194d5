"""How often a task or a review has stood still, so that no reminder goes on for ever."""

from bantou_tx.store import Transaction


def count_reminder(tx: Transaction, subject: str) -> int:
    return _count(tx, subject, "reminders")


def count_hand_up(tx: Transaction, subject: str) -> int:
    return _count(tx, subject, "hand_ups")


def reminders(tx: Transaction, subject: str) -> int:
    return tx.value("SELECT reminders FROM stalls WHERE subject = ?", subject) or 0


def forget_reminders(tx: Transaction, subject: str) -> None:
    tx.execute("UPDATE stalls SET reminders = 0 WHERE subject = ?", subject)


def _count(tx: Transaction, subject: str, column: str) -> int:
    tx.execute("INSERT INTO stalls VALUES (?, 0, 0) ON CONFLICT DO NOTHING", subject)
    tx.execute(f"UPDATE stalls SET {column} = {column} + 1 WHERE subject = ?", subject)
    count: int = tx.value(f"SELECT {column} FROM stalls WHERE subject = ?", subject)
    return count
