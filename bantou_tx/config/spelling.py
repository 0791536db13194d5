"""Reads a value that can mean only one thing as that thing: "CLAUDE" as "claude", "20" as 20.

Anything else is left as it is, for `shape.py` to refuse.
"""

import json
import re
from functools import cache
from typing import Any
from unicodedata import normalize

from msgspec import inspect

from bantou_tx.config import syntax
from bantou_tx.config.places import Environ
from bantou_tx.config.shape import options_of

_FLAGS = dict.fromkeys(("1", "true", "on", "yes"), True) | dict.fromkeys(
    ("0", "false", "off", "no"), False
)
# Neither a comma nor a leading zero: "1,500" and "010" each have two readings.
_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]{0,19}(_[0-9]{3})*)(\.[0-9]+)?(e[+-]?[0-9]+)?")
_TIERS = ("high", "standard")

_type_of = cache(inspect.type_info)


def respelled(value: Any, annotation: Any, environ: Environ) -> Any:
    """`${NAME}` is filled in wherever free text is not allowed, since it cannot be meant there."""
    return _respelled(value, _type_of(annotation), environ)


def model(name: str) -> str:
    """Only a tier is ours to spell. A provider may mind the case of its own names."""
    return _folded(name) if _folded(name) in _TIERS else name


def _respelled(value: Any, expected: inspect.Type, environ: Environ) -> Any:
    options = options_of(expected)
    if isinstance(value, dict | list):
        for option in options:
            value = _with_parts_respelled(value, option, environ)
        return value
    if any(isinstance(option, inspect.StrType) for option in options):
        return value
    readings = (_reading(value, option, environ) for option in options)
    return next((reading for reading in readings if reading is not None), value)


def _with_parts_respelled(value: Any, expected: inspect.Type, environ: Environ) -> Any:
    match value, expected:
        case dict(), inspect.StructType(fields=fields):
            types = {field.encode_name: field.type for field in fields}
            return {
                key: _respelled(item, types[key], environ) if key in types else item
                for key, item in value.items()
            }
        case dict(), inspect.DictType(value_type=kind):
            return {key: _respelled(_as_text(v, kind), kind, environ) for key, v in value.items()}
        case list(), inspect.VarTupleType(item_type=kind):
            return [_respelled(item, kind, environ) for item in value]
    return value


def _as_text(value: object, expected: inspect.Type) -> object:
    """For a variable or a header. Elsewhere, `"token": false` must not become a token."""
    is_text = all(isinstance(option, inspect.StrType) for option in options_of(expected))
    return json.dumps(value) if is_text and isinstance(value, int) else value


def _reading(value: object, expected: inspect.Type, environ: Environ) -> object:
    """None if there is none."""
    word = normalize("NFKC", str(syntax.fill(value, environ))).strip().lower()
    match value, expected:
        case str() | int(), inspect.BoolType():
            return _FLAGS.get(word)
        case str(), inspect.IntType() | inspect.FloatType() if _NUMBER.fullmatch(word):
            return syntax.number(word)
        case str() | bool(), inspect.LiteralType(values=choices):
            if word in _FLAGS and {"on", "off"} <= set(choices):
                word = "on" if _FLAGS[word] else "off"
            return next((one for one in choices if _folded(str(one)) == _folded(word)), None)
        # With a space or a comma, it might be meant as several items.
        case str(), inspect.VarTupleType() if re.fullmatch(r"[^\s,]+", str(value)):
            return _with_parts_respelled([value], expected, environ)
    return None


def _folded(word: str) -> str:
    return re.sub(r"[\s_-]", "", word.lower())
