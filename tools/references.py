"""The manual's references: operations, config keys and commands."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, cast

import msgspec
from msgspec import inspect

from bantou_tx.config import schema, variables
from bantou_tx.config.shape import allowed_by
from bantou_tx.operations.declare import OPERATOR, Operation
from bantou_tx.operations.paging import Page
from tools.shapes import Shapes, parameters_of, parts_of, result_of
from tools.typed_client import takes_key

if TYPE_CHECKING:
    from bantou_tx.cli.declare import Argument

NOTICE = "<!-- `make generated` writes this page from the code and tools/introductions/. -->"
EACH: dict[type, str] = {inspect.VarTupleType: "[]", inspect.DictType: ".<name>"}
PAGING = cast(inspect.StructType, inspect.type_info(Page)).fields
FEWEST_SHARED = 3
"""A command refers to an earlier one for its options if they have this many in common."""


def api(introduction: str, by_name: dict[str, Operation]) -> str:
    operations = [by_name[name] for name in sorted(by_name)]
    shapes = Shapes(operations)
    parts = [NOTICE, introduction]
    for group, members in groupby(operations, lambda each: each.name.partition(".")[0]):
        parts.append(f"## {group}")
        for each in members:
            fields = parameters_of(each)
            paging = [field for field in fields if field in PAGING]
            traits = [
                "Operator only." if each.callers == OPERATOR else "",
                "Changes nothing." if each.reads else "",
                "Takes an `idempotencyKey`." if takes_key(each) else "",
                f"Takes {_names(paging)} for pages." if paging else "",
                "An MCP tool." if each.tool else "",
                f"Returns `{shapes.spell(result_of(each))}`.",
            ]
            parts += [f"### `{each.name}`", " ".join(filter(None, [each.help, *traits]))]
            parts.append(_list(_parameter(field) for field in fields if field not in paging))
    lines = [
        f"`{shapes.names[cls]}`: "
        + ", ".join(
            f"`{key}{'' if is_there else '?'}: {kind}`"
            for key, kind, is_there in shapes.keys(struct)
        )
        for cls, struct in shapes.structs.items()
    ]
    parts += ["## Shapes", "A key with `?` may be absent.", _list(sorted(lines))]
    return _page(parts)


def _parameter(field: inspect.Field) -> str:
    default = _default(field)
    default = f"default {default}" if default and not field.required else default
    value = "; ".join(filter(None, (_allowed(field), default)))
    return f"`{field.encode_name}` ({value}): {_description(field)}".removesuffix(": ")


def config(introduction: str) -> str:
    top = inspect.type_info(schema.Config)
    assert isinstance(top, inspect.StructType)
    overrides = [(f"`{name}`", f"`{key}`") for name, key in variables.KEYS.items()]
    places: dict[type, list[str]] = {}
    for path, struct in _structs("", top):
        places.setdefault(struct.cls, []).append(f"`{path}`" if path else "Top level")
    parts = [NOTICE, introduction]
    for cls, paths in places.items():
        parts += [f"## {', '.join(paths)}", *_keys(cls)]
    parts += ["## Environment", "Each of these variables outranks a key."]
    return _page([*parts, _table(("Variable", "Key"), overrides)])


def _structs(path: str, struct: inspect.StructType) -> Iterator[tuple[str, inspect.StructType]]:
    yield path, struct
    for field in _own_fields(struct):
        if inner := _struct_in(field):
            whole = field.type.type if isinstance(field.type, inspect.Metadata) else field.type
            each = EACH.get(type(whole), "")
            yield from _structs(f"{path}.{field.encode_name}{each}".lstrip("."), inner)


def _own_fields(struct: inspect.StructType) -> list[inspect.Field]:
    repeated = schema.Settings.__struct_fields__ if struct.cls is schema.AgentConfig else ()
    return [field for field in struct.fields if field.name not in repeated]


def _keys(cls: type) -> Iterator[str]:
    struct = inspect.type_info(cls)
    assert isinstance(struct, inspect.StructType)
    if cls is schema.AgentConfig:
        yield "An agent may also repeat the keys of `session` that say how one agent runs."
    if cls is schema.Budget:
        yield " ".join((schema.Budget.__doc__ or "").split())
    rows = [
        (f"`{field.encode_name}`", _allowed(field), _default(field), _description(field))
        for field in _own_fields(struct)
        if not _struct_in(field)
    ]
    yield _table(("Key", "Value", "Default", "Meaning"), rows)


def cli(introduction: str) -> str:
    # The commands import the client, which must be written first.
    from bantou_tx.cli import table
    from bantou_tx.cli.declare import COMMON

    parts = [NOTICE, introduction, "## Options of every command", _list(map(_argument, COMMON))]
    spelled_out: dict[str, list[str]] = {}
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
            spelled_out[name], borrowed = _arguments(command.arguments, spelled_out)
            parts += [_list(spelled_out[name]), borrowed]
    return _page(parts)


def _arguments(
    arguments: Sequence["Argument"], earlier: dict[str, list[str]]
) -> tuple[list[str], str]:
    """The lines to spell out, and a sentence for the options that an earlier command has."""
    options = {_argument(each): each.names[0] for each in arguments if each.is_option}
    lines = [_argument(each) for each in arguments]
    like = max(earlier, key=lambda name: len(options.keys() & earlier[name]), default="")
    shared = [line for line in options if line in earlier.get(like, ())]
    if len(shared) < FEWEST_SHARED:
        return lines, ""
    names = ", ".join(f"`{options[line]}`" for line in shared)
    return [line for line in lines if line not in shared], f"Also, from `bantou {like}`: {names}."


def _argument(argument: "Argument") -> str:
    required = " Required." if argument.settings.get("required") else ""
    return f"{_spelled(argument)}: {argument.help}{required}"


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


def _names(fields: Iterable[inspect.Field]) -> str:
    return ", ".join(f"`{field.encode_name}`" for field in fields)


def _allowed(field: inspect.Field) -> str:
    allowed = allowed_by(field.type)
    if struct := _struct_in(field):
        allowed += f" with {_names(struct.fields)}"
    allowed = re.sub(r"a list \(each item a (non-empty )?string\)", "a list of strings", allowed)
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


def _list(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows] if rows else []
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(text: str) -> str:
    return text.replace("|", "\\|")


def _page(parts: Iterable[str]) -> str:
    return "\n\n".join(part.strip() for part in parts if part) + "\n"
