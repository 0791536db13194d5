"""Spells the operations' types as Python annotations, with a TypedDict for each struct."""

import json
import keyword
from collections.abc import Iterable, Iterator
from typing import get_type_hints

from msgspec import inspect

from bantou_tx.operations.declare import Operation

SCALARS: dict[type, str] = {
    inspect.StrType: "str",
    inspect.IntType: "int",
    inspect.FloatType: "float",
    inspect.BoolType: "bool",
    inspect.NoneType: "None",
}
PUBLISHED_AS = {"Usage": "EventsUsage", "HostInfo": "Host"}


def parameters_of(operation: Operation) -> list[inspect.Field]:
    """The required ones first."""
    params = inspect.type_info(operation.params)
    assert isinstance(params, inspect.StructType)
    return sorted(params.fields, key=lambda field: not field.required)


def result_of(operation: Operation) -> inspect.Type:
    return inspect.type_info(get_type_hints(operation.handler)["return"])


def parts_of(kind: inspect.Type) -> Iterator[inspect.Type]:
    """The type and all that it contains, innermost first."""
    inner: Iterable[inspect.Type] = ()
    match kind:
        case inspect.Metadata(type=one) | inspect.CollectionType(item_type=one):
            inner = [one]
        case inspect.DictType(value_type=one):
            inner = [one]
        case inspect.UnionType(types=options):
            inner = options
        case inspect.StructType(fields=fields):
            inner = [field.type for field in fields]
    for each in inner:
        yield from parts_of(each)
    yield kind


def _structs_in(kinds: Iterable[inspect.Type]) -> dict[type, inspect.StructType]:
    parts = (part for kind in kinds for part in parts_of(kind))
    return {part.cls: part for part in parts if isinstance(part, inspect.StructType)}


class Shapes:
    def __init__(self, operations: list[Operation]) -> None:
        self._sent = _structs_in(field.type for each in operations for field in parameters_of(each))
        self.structs = self._sent | _structs_in(map(result_of, operations))
        self.names = {cls: PUBLISHED_AS.get(cls.__name__, cls.__name__) for cls in self.structs}
        assert len(set(self.names.values())) == len(self.names), "two shapes have one name"

    def spell(self, kind: inspect.Type, prefix: str = "") -> str:
        match kind:
            case inspect.Metadata(type=inner):
                return self.spell(inner, prefix)
            case inspect.UnionType(types=options):
                spelled = dict.fromkeys(self.spell(option, prefix) for option in options)
                return " | ".join(sorted(spelled, key=lambda option: option == "None"))
            case inspect.LiteralType(values=values):
                return f"Literal[{', '.join(map(json.dumps, values))}]"
            case inspect.CollectionType(item_type=item):
                return f"list[{self.spell(item, prefix)}]"
            case inspect.DictType(value_type=value):
                return f"dict[str, {self.spell(value, prefix)}]"
            case inspect.StructType(cls=cls):
                return prefix + self.names[cls]
        return SCALARS.get(type(kind), "Any")

    def keys(self, struct: inspect.StructType) -> list[tuple[str, str, bool]]:
        """Each key on the wire, its type, and whether it is always there."""
        is_sparse = struct.cls.__struct_config__.omit_defaults or struct.cls in self._sent
        tag = [(struct.tag_field, f'Literal["{struct.tag}"]', True)] if struct.tag_field else []
        return tag + [
            (field.encode_name, self.spell(field.type), field.required or not is_sparse)
            for field in struct.fields
        ]

    def definition(self, struct: inspect.StructType) -> str:
        name = self.names[struct.cls]
        keys = {
            key: kind if is_there else f"NotRequired[{kind}]"
            for key, kind, is_there in self.keys(struct)
        }
        if any(map(keyword.iskeyword, keys)):
            members = "".join(f'"{key}": {kind},' for key, kind in keys.items())
            return f'{name} = TypedDict("{name}", {{{members}}})\n'
        body = "".join(f"    {key}: {kind}\n" for key, kind in keys.items())
        return f"class {name}(TypedDict):\n{body or '    pass'}\n"
