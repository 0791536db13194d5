"""The part of searching that differs between the databases."""

from collections.abc import Sequence

from bantou_tx.store import Transaction


def add(tx: Transaction, index: str, key: int, text: str, marks: str) -> None:
    if tx.dialect == "sqlite":
        tx.execute(f"INSERT INTO {index} (rowid, text, marks) VALUES (?, ?, ?)", key, text, marks)
    else:
        # What PostgreSQL's lower() does depends on the database's locale.
        tx.execute(
            f"INSERT INTO {index} (rowid, text, marks, folded) VALUES (?, ?, ?, ?)",
            *(key, text, marks.lower(), text.lower()),
        )


def matching(
    tx: Transaction, index: str, phrases: Sequence[tuple[str, str]]
) -> tuple[str, list[str]]:
    """The condition for rows that hold each phrase in its column, and its parameters."""
    if tx.dialect == "sqlite":
        quoted = ((column, phrase.replace('"', '""')) for column, phrase in phrases)
        query = " AND ".join(f'{column}: "{phrase}"' for column, phrase in quoted)
        return f"{index} MATCH ?", [query]
    columns = ["folded" if column == "text" else column for column, _ in phrases]
    holds = (f"runs @> trigrams(?) AND strpos({column}, ?) > 0" for column in columns)
    return " AND ".join(holds), [phrase.lower() for _, phrase in phrases for _ in range(2)]
