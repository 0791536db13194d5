"""Checks a document against the schema, and says in plain words what is wrong."""

import json
import re
from collections.abc import Iterator
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec
from msgspec import inspect

from bantou_tx.errors import did_you_mean

LARGEST = 2**53

_SAME_AS_ABSENT = (inspect.NoneType(), inspect.LiteralType(("",)))
_OR_NOTHING = ((NoneType,), (Literal["none"],))
_KINDS = {
    str: "a string",
    int: "a number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
    NoneType: "null",
}


def check(value: Any, annotation: Any, where: str = "") -> list[str]:
    """Returns a warning per unknown key. Raises ValueError for the first bad value."""
    warnings = list(_check_parts(value, bare(annotation), where))
    _check_representable(value, where)
    try:
        msgspec.convert(value, annotation)
    except msgspec.ValidationError:
        expected = inspect.type_info(annotation)
        raise ValueError(
            f"{where} must be {allowed_by(expected)}{_what_was_found(value, expected)}"
        ) from None
    return warnings


def quoted(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
    return text if len(text) <= 80 else f"{text[:80]}..."


def _check_parts(value: Any, kind: Any, where: str) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        yield from _check_section(value, kind, where)
    elif isinstance(value, dict) and get_origin(kind) is dict:
        keys, values = get_args(kind)
        for key, item in value.items():
            check(key, keys, f"each key of {where}")
            yield from check(item, values, f"{where}.{key[:80]}")
    elif isinstance(value, list):
        for option in (kind, *get_args(kind)):
            if get_origin(option) is tuple:
                for index, item in enumerate(value):
                    yield from check(item, get_args(option)[0], _place_of(item, where, index))


def _check_section(value: dict[str, Any], kind: type[msgspec.Struct], where: str) -> Iterator[str]:
    fields = _fields_of(kind)
    prefix = f"{where}." if where else ""
    for key, item in value.items():
        if key in fields:
            yield from check(item, fields[key].type, prefix + key)
        else:
            _check_representable(key, f"each key of {where or 'the file'}")
            yield f"{prefix}{key[:80]} is not a known key and is ignored{did_you_mean(key, fields)}"
    for key, field in fields.items():
        if field.required and key not in value:
            allowed = allowed_by(inspect.type_info(field.type))
            raise ValueError(f"{prefix}{key} is missing; it must be {allowed}")


@cache
def _fields_of(kind: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(kind)}


def _place_of(item: object, where: str, index: int) -> str:
    name = item.get("name") if isinstance(item, dict) else None
    return f"{where}[{quoted(name) if isinstance(name, str) else index}]"


def _check_representable(value: object, where: str) -> None:
    if isinstance(value, str) and re.search(r"[\x00\ud800-\udfff]", value):
        raise ValueError(f"{where} must be text without NUL or a lone surrogate")
    if isinstance(value, int | float) and not abs(value) <= LARGEST:
        raise ValueError(f"{where} must be a number no larger than {LARGEST}")


def bare(annotation: Any) -> Any:
    """Without its constraints, and its `| None` or `| Literal["none"]`."""
    if get_origin(annotation) is Annotated:
        return bare(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType) and get_args(annotation)[1:] in _OR_NOTHING:
        return bare(get_args(annotation)[0])
    return annotation


def options_of(expected: inspect.Type) -> list[inspect.Type]:
    """The types of a union, without their metadata."""
    match expected:
        case inspect.Metadata(type=inner):
            return options_of(inner)
        case inspect.UnionType(types=types):
            return [option for each in types for option in options_of(each)]
    return [expected]


def _without_metadata(expected: inspect.Type) -> inspect.Type:
    return _without_metadata(expected.type) if isinstance(expected, inspect.Metadata) else expected


def allowed_by(expected: inspect.Type) -> str:
    """Completes "it must be …"."""
    match expected:
        case inspect.Metadata(type=inner, extra=extra):
            return str(extra["allowed"]) if extra else allowed_by(inner)
        case inspect.UnionType(types=options):
            return " or ".join(allowed_by(one) for one in options if one not in _SAME_AS_ABSENT)
        case inspect.LiteralType(values=values):
            return f"one of {', '.join(map(quoted, values))}"
        case inspect.IntType() as number:
            return f"an integer{_bounds(number)}"
        case inspect.FloatType() as number:
            return f"a number{_bounds(number)}"
        case inspect.BoolType():
            return "true or false"
        case inspect.StrType(min_length=least):
            return "a non-empty string" if least else "a string"
        case inspect.VarTupleType(item_type=item) | inspect.ListType(item_type=item):
            return f"a list (each item {allowed_by(item)})"
        case inspect.AnyType() | inspect.RawType():
            return "any JSON value"
        case _:
            return "an object"


def _bounds(number: inspect.IntType | inspect.FloatType) -> str:
    if number.le is not None:
        return f" from {number.ge} to {number.le}"
    if number.ge is not None:
        return f" of {number.ge} or more"
    return "" if number.gt is None else f" above {number.gt}"


def _what_was_found(value: object, expected: inspect.Type) -> str:
    """Free text may be a secret, so the error names only its type and never quotes it."""
    allowed = allowed_by(expected)
    if not isinstance(value, list | dict) and allowed.startswith(
        ("one of", "an integer", "a number", "true or false", "a name of")
    ):
        is_from_a_variable = value == "" or "${" in str(value)
        return f", not {quoted(value)}" + "; is a variable unset?" * is_from_a_variable
    if isinstance(value, str) and isinstance(_without_metadata(expected), inspect.StrType):
        return ""
    return f", not {_KINDS.get(type(value), type(value).__name__)}"
