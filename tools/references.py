"""The manual's references: operations, config keys and commands."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import msgspec
from msgspec import inspect

from bantou_tx.config import schema, variables
from bantou_tx.config.shape import allowed_by
from bantou_tx.operations.declare import OPERATOR, Operation
from tools.shapes import Shapes, parameters_of, parts_of, result_of
from tools.typed_client import takes_key

if TYPE_CHECKING:
    from bantou_tx.cli.declare import Argument

NOTICE = "<!-- `make generated` writes this page from the code and tools/introductions/. -->"
EACH: dict[type, str] = {inspect.VarTupleType: "[]", inspect.DictType: ".<name>"}


def api(introduction: str, by_name: dict[str, Operation]) -> str:
    operations = [by_name[name] for name in sorted(by_name)]
    shapes = Shapes(operations)
    parts = [NOTICE, introduction]
    for group, members in groupby(operations, lambda each: each.name.partition(".")[0]):
        parts.append(f"## {group}")
        for each in members:
            traits = [
                "Operator only." if each.callers == OPERATOR else "",
                "Changes nothing." if each.reads else "",
                "Takes an `idempotencyKey`." if takes_key(each) else "",
                "An MCP tool." if each.tool else "",
                f"Returns `{shapes.spell(result_of(each))}`.",
            ]
            parts += [f"### `{each.name}`", each.help, " ".join(filter(None, traits))]
            parts.append(_fields("Parameter", parameters_of(each)))
    rows = [
        (
            f"`{shapes.names[cls]}`",
            ", ".join(
                f"`{key}{'' if is_there else '?'}: {kind}`"
                for key, kind, is_there in shapes.keys(struct)
            ),
        )
        for cls, struct in shapes.structs.items()
    ]
    parts += ["## Shapes", "A key with `?` may be absent.", _table(("Shape", "Keys"), sorted(rows))]
    return _page(parts)


def config(introduction: str) -> str:
    top = inspect.type_info(schema.Config)
    assert isinstance(top, inspect.StructType)
    overrides = [(f"`{name}`", f"`{key}`") for name, key in variables.KEYS.items()]
    return _page(
        [
            *(NOTICE, introduction, *_sections("", top)),
            "## Environment",
            "Each of these variables outranks a key.",
            _table(("Variable", "Key"), overrides),
        ]
    )


def _sections(path: str, struct: inspect.StructType) -> Iterator[str]:
    fields = list(struct.fields)
    yield f"## `{path}`" if path else "## Top level"
    if struct.cls is schema.AgentConfig:
        fields = [each for each in fields if each.name not in schema.Settings.__struct_fields__]
        yield "An agent may also repeat the keys of `session` that say how one agent runs."
    if struct.cls is schema.Budget:
        yield " ".join((schema.Budget.__doc__ or "").split())
    yield _fields("Key", [field for field in fields if not _struct_in(field)])
    for field in fields:
        if inner := _struct_in(field):
            whole = field.type.type if isinstance(field.type, inspect.Metadata) else field.type
            each = EACH.get(type(whole), "")
            yield from _sections(f"{path}.{field.encode_name}{each}".lstrip("."), inner)


def cli(introduction: str) -> str:
    # The commands import the client, which must be written first.
    from bantou_tx.cli import table
    from bantou_tx.cli.declare import COMMON

    parts = [NOTICE, introduction, "## Options of every command", _arguments(COMMON)]
    for heading, section in table.SECTIONS.items():
        parts.append(f"## {heading}")
        for name in section:
            command = table.load(name)
            forms = {None: "{}", "?": "[{}]", "+": "{}…", "*": "[{}…]"}
            values = [
                forms[each.settings.get("nargs")].format(each.names[0].upper())
                for each in command.arguments
                if not each.is_option
            ]
            parts += [f"### `{' '.join(['bantou', name, *values])}`", command.description]
            parts.append(_arguments(command.arguments))
    return _page(parts)


def _arguments(arguments: Iterable["Argument"]) -> str:
    rows = [
        (_spelled(each), each.help + (" Required." if each.settings.get("required") else ""))
        for each in arguments
    ]
    return _table(("Argument", "Meaning"), rows)


def _spelled(argument: "Argument") -> str:
    default = argument.names[-1].lstrip("-").upper()
    if not argument.is_option:
        return f"`{default}`"
    choices = "|".join(argument.settings.get("choices", ()))
    value = choices or argument.settings.get("metavar", default)
    value = f"[{value}]" if argument.settings.get("nargs") == "?" else value
    return f"`{', '.join(argument.names)}{f' {value}' if argument.takes_value else ''}`"


def _struct_in(field: inspect.Field) -> inspect.StructType | None:
    structs = [part for part in parts_of(field.type) if isinstance(part, inspect.StructType)]
    return structs[-1] if structs else None


def _fields(heading: str, fields: Iterable[inspect.Field]) -> str:
    rows = [
        (f"`{field.encode_name}`", _allowed(field), _default(field), _description(field))
        for field in fields
    ]
    return _table((heading, "Value", "Default", "Meaning"), rows)


def _allowed(field: inspect.Field) -> str:
    allowed = allowed_by(field.type)
    if struct := _struct_in(field):
        allowed += f" with {', '.join(f'`{each.encode_name}`' for each in struct.fields)}"
    return re.sub(r"from (\d) to \d{16,}", r"of \1 or more", allowed)


def _default(field: inspect.Field) -> str:
    if field.required:
        return "required"
    if field.default in (msgspec.NODEFAULT, msgspec.UNSET, None, "", ()):
        return ""
    return f"`{json.dumps(msgspec.to_builtins(field.default))}`"


def _description(field: inspect.Field) -> str:
    outermost = field.type.types if isinstance(field.type, inspect.UnionType) else [field.type]
    notes = (each.extra_json_schema for each in outermost if isinstance(each, inspect.Metadata))
    return next((note["description"] for note in notes if note and "description" in note), "")


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows] if rows else []
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(text: str) -> str:
    return text.replace("|", "\\|")


def _page(parts: Iterable[str]) -> str:
    return "\n\n".join(part.strip() for part in parts if part) + "\n"
