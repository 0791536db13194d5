"""Turns a text into plain data: a node is a text, or `[tag, attributes, *nodes]`."""

import re
from collections.abc import Iterator
from typing import Any

from markdown_it.token import Token

from bantou_tx.dashboard.markdown.dialect import DEEPEST, TooIntricate, tokens_of

MOST_ELEMENTS = 20_000

_LINE_END = re.compile(r"\r\n?|\n")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def tree_of(text: str) -> list[Any] | None:
    """Blocks. None if the text passes a limit, so that no part of it is ever left out."""
    try:
        return _nested(_flattened(tokens_of(text), _LINE_END.split(text)))
    except TooIntricate:
        return None


def _flattened(tokens: list[Token], lines: list[str]) -> Iterator[Token]:
    rest = iter(tokens)
    for token in rest:
        if token.type == "table_open" and token.map:
            rows = lines[slice(*token.map)]
            if _has_spare_cells(rows):
                next(each for each in rest if each.type == "table_close")
                yield Token("code_block", "code", 0, content="\n".join(rows))
                continue
        if token.type == "inline":
            yield from token.children or ()
        else:
            yield token


def _has_spare_cells(rows: list[str]) -> bool:
    """A table drops the cells that its head has no column for, as after the pipe of `a | b`."""
    widths = [len(_CELL_BORDER.split(row.lstrip("> \t").strip().strip("|"))) for row in rows]
    return max(widths) > widths[1]


def _nested(tokens: Iterator[Token]) -> list[Any]:
    path: list[list[Any]] = [[]]
    elements = 0
    for token in tokens:
        if token.nesting < 0:
            path.pop()
            continue
        node = [token.tag, _attributes(token)] if token.nesting else _leaf(token)
        siblings = path[-1]
        if isinstance(node, list):
            elements += 1
            siblings.append(node)
        elif siblings and isinstance(siblings[-1], str):
            siblings[-1] += node
        elif node:
            siblings.append(node)
        if token.nesting:
            path.append(siblings[-1])
        if len(path) - 1 > DEEPEST or elements > MOST_ELEMENTS:
            raise TooIntricate
    return path[0]


def _attributes(token: Token) -> dict[str, object]:
    if token.type == "link_open":
        return {"href": token.attrs["href"]}
    if token.type == "list_item_open":
        # The number that was written, and the sign of a line that a diff adds.
        return {"marker": token.info + token.markup}
    if style := token.attrs.get("style"):
        return {"align": str(style).removeprefix("text-align:")}
    return {}


def _leaf(token: Token) -> str | list[Any]:
    match token.type:
        case "softbreak" | "hardbreak":
            return "\n"
        case "code_inline":
            return ["code", {}, token.content]
        case "fence" | "code_block":
            return ["pre", {}, token.content.removesuffix("\n")]
        case "hr":
            return ["hr", {}]
        case "image":
            return ["a", {"href": token.attrs["src"]}, token.content]
    return token.content
