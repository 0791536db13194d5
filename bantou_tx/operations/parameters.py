"""Decodes an operation's parameters, or says which one is wrong and what it may be."""

import re
from typing import Generic, TypeVar

import msgspec
from msgspec import UNSET, Raw, Struct, inspect

from bantou_tx.config.shape import allowed_by, options_of
from bantou_tx.errors import Invalid
from bantou_tx.web.bodies import why_unreadable

S = TypeVar("S", bound=Struct)

_NULL = re.compile(b"null")
_COMPLAINT = re.compile(r"(?P<why>.*?)(?: - at `(?:key` in `)?\$(?P<path>[^`]*)`)?", re.DOTALL)
_MISSING = re.compile(r"Object missing required field `(.*)`")
_STEP = re.compile(r"\.([^.\[]+)|\[[^\]]*\]")

_members = msgspec.json.Decoder(dict[str, Raw] | None)


class Parameters(Generic[S]):
    """The decoder for one operation's parameters, built once from their type."""

    def __init__(self, shape: type[S]) -> None:
        self._decoder = msgspec.json.Decoder(shape)
        self._type = inspect.type_info(shape)
        assert isinstance(self._type, inspect.StructType)
        fields = self._type.fields
        self._required_texts = [
            field for field in fields if field.required and _is_text(field.type)
        ]
        declared = {field.encode_name: field for field in msgspec.structs.fields(shape)}
        # A field that is either required or UNSET by default, and may be null, tells the two apart.
        self._null_is_a_value = {
            field.encode_name
            for field in fields
            if (field.required or declared[field.encode_name].default is UNSET)
            and _admits_null(field.type)
        }

    def decode(self, raw: Raw | bytes) -> S:
        """Null counts as absent, and so does a required string that is empty."""
        try:
            params = self._decoder.decode(self._without_nulls(raw) if _NULL.search(raw) else raw)
        except msgspec.ValidationError as error:
            raise Invalid(self._explain(str(error))) from None
        except (msgspec.DecodeError, UnicodeError) as error:
            raise Invalid(f"bad params: {why_unreadable(raw, error)}") from None
        for field in self._required_texts:
            if getattr(params, field.name) == "":
                raise Invalid(f'Missing "{field.encode_name}": it must be a non-empty string')
        return params

    def _without_nulls(self, raw: Raw | bytes) -> bytes:
        members = (_members.decode(raw) or {}).items()
        null, kept = Raw(b"null"), self._null_is_a_value
        return msgspec.json.encode({k: v for k, v in members if v != null or k in kept})

    def _explain(self, complaint: str) -> str:
        parts = _COMPLAINT.fullmatch(complaint)
        assert parts
        why, path = parts["why"], parts["path"] or ""
        if missing := _MISSING.fullmatch(why):
            path += f".{missing[1]}"
            return f'Missing "{path[1:]}": it must be {allowed_by(self._type_at(path))}'
        if path:
            # A pattern has been put into words, and its regex would only obscure them.
            detail = "" if "matching regex" in why else f" ({why[:200]})"
            return f'"{path[1:]}" must be {allowed_by(self._type_at(path))}{detail}'
        if why.startswith("Expected `object"):
            return "params must be an object that names each parameter"
        # The message comes from the parameters' own `__post_init__`.
        return why

    def _type_at(self, path: str) -> inspect.Type:
        found: inspect.Type = self._type
        for step in _STEP.finditer(path):
            found = _part_of(found, step[1])
        return found


def _part_of(whole: inspect.Type, name: str | None) -> inspect.Type:
    """The type of a named field, or of an item."""
    for option in options_of(whole):
        match option:
            case inspect.StructType(fields=fields) if name:
                return next((field.type for field in fields if field.encode_name == name), whole)
            case inspect.CollectionType(item_type=item) | inspect.DictType(value_type=item):
                return item
    return whole


def _is_text(declared: inspect.Type) -> bool:
    return all(isinstance(option, inspect.StrType) for option in options_of(declared))


def _admits_null(declared: inspect.Type) -> bool:
    kinds = (inspect.NoneType, inspect.AnyType, inspect.RawType)
    return any(isinstance(option, kinds) for option in options_of(declared))
