"""All that a command prints goes through here, so nothing in it can act on a terminal."""

from __future__ import annotations

import json
import re
import sys
import time

from bantou_tx.text.escaping import one_line, printable, shortened

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import Any


def say(text: str) -> None:
    print(printable(text), flush=True)


def note(line: str) -> None:
    """Progress, a warning or an error, on stderr."""
    print(one_line(line), file=sys.stderr, flush=True)


def as_json(value: object, indent: int | None = None) -> str:
    """Unprintable characters get JSON's escapes, so that `say` leaves the text valid JSON."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return re.sub(
        r"[^\n -~]", lambda c: c[0] if c[0].isprintable() else json.dumps(c[0])[1:-1], text
    )


def show(args: Namespace, result: object, text: str | None = None) -> None:
    """Prints `text`. With `--json`, or with no text, prints `result` as JSON."""
    say(as_json(result, 2) if args.json or text is None else text)


def show_records(field: str, records: Iterable[object]) -> None:
    """Prints `{field: records}` as `show` would, without holding more than one of them."""
    has_any = False
    for record in records:
        lead = "," if has_any else f'{{\n  "{field}": ['
        print(f"{lead}\n    {indented(as_json(record, 2))}", end="")
        has_any = True
    say("\n  ]\n}" if has_any else as_json({field: []}, 2))


def show_listing(
    args: Namespace,
    field: str,
    records: Iterable[Any],
    row_of: Callable[[Any], Mapping[str, object]],
    empty: str,
) -> None:
    """`show_table` for records that come a page at a time. Only their rows are held."""
    if args.json:
        show_records(field, records)
    else:
        show_table(args, None, map(row_of, records), empty)


def show_table(
    args: Namespace, result: object, rows: Iterable[Mapping[str, object]], empty: str
) -> None:
    if args.json:
        show(args, result)
    elif listed := list(rows):
        print_table(listed)
    else:
        say(empty)


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    """Each row maps the headings to its cells. A column with nothing in it is left out."""
    headings = [name for name in rows[0] if any(row[name] not in (None, "") for row in rows)]
    cells = [[one_line("" if row[h] is None else str(row[h])) for h in headings] for row in rows]
    lines = [[heading.upper() for heading in headings], *cells]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    if sys.stdout.isatty():
        _fit_to_terminal(lines, widths)
    else:
        # An agent or a script wants each row whole, on one line, and soon.
        say("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


def _fit_to_terminal(lines: list[list[str]], widths: list[int]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for heading, width in zip(lines[0], widths, strict=True):
        table.add_column(heading, overflow="fold", no_wrap=width <= 12)
    for line in lines[1:]:
        table.add_row(*map(Text, line))
    Console().print(table)


def gist(text: str, most: int = 100) -> str:
    """The start of a text, on one line."""
    return shortened(text[: most * 4], most)


def indented(text: str) -> str:
    """Later lines are indented, so that none looks like the start of another record."""
    return text.rstrip().replace("\n", "\n    ")


def text_of(payload: object) -> str:
    return payload if isinstance(payload, str) else as_json(payload)


def when(ms: int) -> str:
    moment = time.localtime(ms / 1000)
    is_today = moment[:3] == time.localtime()[:3]
    return time.strftime("%H:%M:%S" if is_today else "%Y-%m-%d %H:%M", moment)


def prose(payload: object) -> str:
    """For the operator, a notice is its text and a kick is its prompt."""
    if isinstance(payload, dict):
        return text_of(payload.get("text") or payload.get("prompt") or payload)
    return text_of(payload)
