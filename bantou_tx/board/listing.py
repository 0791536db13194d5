"""One page of a filtered table. Each filter has an index that ends in the table's key."""

from collections.abc import Iterable, Mapping

from bantou_tx.store.transaction import Row, Transaction

Filters = Mapping[str, object]
"""Column names, which come from our code alone, and values. None and "" filter nothing."""


def page(
    tx: Transaction,
    table: str,
    columns: str,
    filters: Filters,
    key: str,
    after: int | None,
    count: int,
    descending: bool = False,
) -> Iterable[Row]:
    terms = {f"{column} = ?": value for column, value in filters.items() if value not in (None, "")}
    if after is not None:
        terms[f"{key} {'<' if descending else '>'} ?"] = after
    return tx.stream(
        f"SELECT {columns} FROM {table} WHERE {' AND '.join(terms) or 'TRUE'}"
        f" ORDER BY {key} {'DESC' if descending else 'ASC'} LIMIT ?",
        *terms.values(),
        count,
    )
