"""A tool's JSON Schema, kept short: a model pays for it on every request."""

from functools import cache
from typing import Any

import msgspec

Schema = dict[str, Any]

_SAYS_LITTLE: list[tuple[str, object]] = [
    ("default", None),
    ("default", ""),
    ("default", []),
    ("default", {}),
    ("required", []),
    ("minLength", 1),
    ("pattern", r"^[^\x00]*\Z"),
]
_SAME_AS_ABSENT = [{"type": "null"}, {"enum": [""]}]
LONGEST_NAME = 4096


@cache
def input_schema(params: type[msgspec.Struct]) -> Schema:
    (root,), definitions = msgspec.json.schema_components([params], ref_template="{name}")
    return _compact(root, definitions)


def _is_worth_saying(key: str, value: Any) -> bool:
    """A bound that only protects the store is left out. The error names it if it is passed."""
    match key:
        case "maxLength":
            return bool(value > LONGEST_NAME)
        case "maximum":
            return bool(value < 2**31)
        case "maxItems":
            return bool(value < 1000)
    return (key, value) not in _SAYS_LITTLE


def _compact(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    schema = {key: value for key, value in schema.items() if _is_worth_saying(key, value)}
    if name := schema.pop("$ref", None):
        # A type that contains itself is spelled out once.
        definition = definitions.get(name, {"type": "object"})
        definitions = {key: value for key, value in definitions.items() if key != name}
        # A class's name and docstring are for programmers.
        bare = {k: v for k, v in definition.items() if k not in ("title", "description")}
        return _compact(bare | schema, definitions)
    if "anyOf" in schema:
        options = [
            _compact(o, definitions) for o in schema.pop("anyOf") if o not in _SAME_AS_ABSENT
        ]
        return (options[0] if len(options) == 1 else {"anyOf": options}) | schema
    if "pattern" in schema:
        # JSON Schema's patterns are JavaScript's, whose `$` means what Python's `\Z` does.
        schema["pattern"] = schema["pattern"].replace(r"\Z", "$")
    if "enum" in schema:
        # Strict providers refuse a property without a type.
        schema["type"] = "string" if isinstance(schema["enum"][0], str) else "integer"
    if "properties" in schema:
        fields = schema["properties"].items()
        schema["properties"] = {key: _compact(field, definitions) for key, field in fields}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _compact(schema[key], definitions)
    return schema
