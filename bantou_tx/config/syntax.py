"""JSON as people save it: with a BOM, comments, trailing commas and wanman's `${NAME}`."""

import json
import re
from collections.abc import Mapping
from typing import Any

MOST_NESTING = 32
WITH_SECRETS = ("broker", "hooks", "notify", "store", "brain", "forge")
"""Filled in even without `agents`, or the literal text `${TOKEN}` would be the secret."""

_STRING = r'"(?:[^"\\\r\n]|\\.)*+"?'
_VARIABLE = r"\$\{(\w+)\}"


def parse(data: bytes, environ: Mapping[str, str]) -> dict[str, Any]:
    """Raises ValueError with the cause and, where there is one, the line."""
    text = without_comments(_decode(data))
    if not text.strip():
        raise ValueError('the file is empty; it needs at least {"workspace": "~/bantou"}')
    try:
        _check_structure(text)
        document = json.loads(_fill_unquoted(text, environ), parse_float=number)
        if not isinstance(document, dict):
            raise ValueError("the file must hold one JSON object, from { to }")
    except json.JSONDecodeError as error:
        raise ValueError(_explain(error)) from None
    return {
        key: fill(value, environ) if "agents" in document or key in WITH_SECRETS else value
        for key, value in document.items()
    }


def _decode(data: bytes) -> str:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line}: not UTF-8 text; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def without_comments(text: str) -> str:
    """Blank out comments and trailing commas, so that all else stays on its line and column."""

    def blank(match: re.Match[str]) -> str:
        return match[0] if match[0][0] == '"' else re.sub(".", " ", match[0])

    text = re.sub(rf"{_STRING}|//.*|/\*(?s:.*?)(?:\*/|\Z)", blank, text)
    return re.sub(rf"{_STRING}|,(?=\s*+[\]}}])", blank, text)


def _check_structure(text: str) -> None:
    keys: list[set[str]] = []
    for match in re.finditer(rf"({_STRING})(\s*+:)?|([\[{{])|([\]}}])", text):
        string, colon, opening, closing = match.groups()
        if opening:
            keys.append(set())
            if len(keys) > MOST_NESTING:
                problem = f"nested deeper than {MOST_NESTING} levels"
                raise json.JSONDecodeError(problem, text, match.start())
        elif closing:
            del keys[-1:]
        elif colon and keys:
            if string in keys[-1]:
                problem = f"{string[:80]} is set twice; remove one"
                raise json.JSONDecodeError(problem, text, match.start())
            keys[-1].add(string)


def _fill_unquoted(text: str, environ: Mapping[str, str]) -> str:
    """wanman fills in the raw text, so its files may say `"port": ${PORT}`."""

    def filled(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        value = environ.get(match[1], "")
        if not re.fullmatch(r"[0-9.]+|true|false", value):
            problem = f"outside quotes, {match[0]} must be set to a number, true or false"
            raise json.JSONDecodeError(problem, text, match.start())
        return value

    return re.sub(f"{_STRING}|{_VARIABLE}", filled, text) if "${" in text else text


def fill(value: Any, environ: Mapping[str, str]) -> Any:
    if isinstance(value, str) and "${" in value:
        return re.sub(_VARIABLE, lambda match: environ.get(match[1], ""), value)
    if isinstance(value, list):
        return [fill(item, environ) for item in value]
    if isinstance(value, dict):
        return {key: fill(item, environ) for key, item in value.items()}
    return value


def number(text: str) -> float:
    """To the originals, which are JavaScript, 1.8e6 is an integer."""
    value = float(text)
    return int(value) if value.is_integer() else value


def _explain(error: json.JSONDecodeError) -> str:
    problem = error.msg.removesuffix(" at").removesuffix(" starting")
    found = error.doc[error.pos : error.pos + 1]
    if not found:
        problem += ", but the file ends"
    elif found in "'\u2018\u2019\u201c\u201d":
        problem += f'; write " in place of {found}'
    elif found == "#":
        problem += "; a comment starts with //"
    elif found == "`":
        problem += "; remove the ``` lines around the JSON"
    elif found == "\n":
        problem = 'the string is not closed; end it with ", and write a line break as \\n'
    elif not (found.isascii() and found.isprintable()):
        problem += f"; found the character U+{ord(found):04X}"
    return f"line {error.lineno}, column {error.colno}: {problem}"
