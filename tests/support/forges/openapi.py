"""GitHub's published OpenAPI description: finding an operation, and checking what passes.

Run as a program, it cuts the description on its input down to `OPERATIONS`.
"""

import json
import re
import sys
from functools import cache
from pathlib import Path
from unittest import SkipTest
from urllib.parse import unquote

from jsonschema import Draft4Validator
from jsonschema.exceptions import best_match

FOLDER = Path(sys.prefix) / "github"
OPERATIONS = {
    "actions/download-job-logs-for-workflow-run",
    "actions/list-jobs-for-workflow-run",
    "actions/list-workflow-runs-for-repo",
    "checks/list-for-ref",
    "issues/create-comment",
    "issues/get",
    "issues/list-comments",
    "issues/list-comments-for-repo",
    "issues/list-events",
    "issues/list-for-repo",
    "issues/update",
    "issues/update-comment",
    "pulls/create",
    "pulls/create-reply-for-review-comment",
    "pulls/get",
    "pulls/list",
    "pulls/list-review-comments",
    "pulls/list-reviews",
    "pulls/merge",
    "pulls/update",
    "repos/get",
    "repos/get-collaborator-permission-level",
    "repos/get-combined-status-for-ref",
    "repos/list-commits",
}
# GitHub's guides allow these anywhere, and the description lists them only here and there.
GENERAL_ERRORS = (401, 403, 404, 429)
_PROSE = ("description", "example", "examples", "title")
_BLANKS = {"integer": 1, "number": 1, "boolean": False, "array": []}
_BLANK_TEXTS = {"date-time": "2020-01-01T00:00:00Z", "uri": "https://example.invalid/"}


class Misfit(AssertionError):
    pass


class Operation:
    def __init__(self, method, path, described):
        self.id = described["operationId"]
        self.method = method.upper()
        self.pattern = re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", path))
        self._described = described

    def parameters(self, place, given):
        """`given` in the `path` or the `query`, with their numbers as numbers."""
        known = {p["name"]: p["schema"] for p in self._described["parameters"] if p["in"] == place}
        found = {}
        for name, text in given.items():
            if name not in known:
                raise Misfit(f"{self.id} has no parameter {name}")
            is_number = known[name].get("type") == "integer" and text.isdecimal()
            found[name] = int(text) if is_number else text
            self._check(known[name], found[name], f"parameter {name}")
        return found

    def check_body(self, body):
        if schema := _json_schema(self._described.get("requestBody", {})):
            self._check(schema, body, "request")
            filled(schema, body)
        elif body is not None:
            raise Misfit(f"{self.id} takes no body")

    def reply(self, status, content):
        """`content`, checked, with a blank for each required field that it leaves out."""
        described = self._described["responses"].get(str(status))
        if described is None and status not in GENERAL_ERRORS:
            raise Misfit(f"{self.id} does not answer {status}")
        schema = _json_schema(described) if described else _description()["error"]
        if schema:
            content = filled(schema, content)
            self._check(schema, content, f"reply {status}")
        return content

    def _check(self, schema, value, what):
        if error := best_match(Draft4Validator(schema).iter_errors(value)):
            raise Misfit(f"{self.id}, {what}, at {error.json_path}: {error.message[:300]}")


def find(method, path):
    """The operation, and the parameters in its path."""
    for operation in operations():
        if operation.method == method and (match := operation.pattern.fullmatch(path)):
            given = {name: unquote(text) for name, text in match.groupdict().items()}
            return operation, operation.parameters("path", given)
    raise Misfit(f"{method} {path} is none of the OPERATIONS")


@cache
def operations():
    """`/issues/comments` comes before `/issues/{issue_number}`."""
    listed = sorted(_description()["operations"], key=lambda each: each[1].count("{"))
    return [Operation(*each) for each in listed]


@cache
def _description():
    if not (FOLDER / "openapi.json").exists():
        raise SkipTest("GitHub's OpenAPI description is missing; `make test` fetches it with npm")
    return json.loads((FOLDER / "openapi.json").read_text())


def _json_schema(described):
    return described.get("content", {}).get("application/json", {}).get("schema")


def filled(schema, value):
    """Raises Misfit for a field that the schema does not have, which a validator would allow."""
    if isinstance(value, list):
        return [filled(schema.get("items", {}), each) for each in value]
    if not isinstance(value, dict):
        return value
    fields, required = _fields(schema, value)
    if unknown := value.keys() - fields.keys():
        raise Misfit(f"the description has no field {sorted(unknown)} beside {sorted(value)}")
    blanks = {name: _blank(fields.get(name, {})) for name in required if name not in value}
    return blanks | {name: filled(fields[name], each) for name, each in value.items()}


def _fields(schema, value):
    parts = [_fields(part, value) for part in schema.get("allOf", [])]
    if options := [_fields(each, value) for each in schema.get("anyOf", schema.get("oneOf", []))]:
        parts.append(min(options, key=lambda each: (len(value.keys() - each[0]), len(each[1]))))
    fields, required = dict(schema.get("properties", {})), list(schema.get("required", []))
    for more_fields, more_required in parts:
        fields, required = fields | more_fields, required + more_required
    return fields, required


def _blank(schema):
    kind = schema.get("type", "object")
    if "null" in kind or {"type": "null"} in schema.get("anyOf", []):
        return None
    if "enum" in schema:
        return schema["enum"][0]
    if kind == "string":
        return _BLANK_TEXTS.get(schema.get("format"), "")
    return filled(schema, {}) if kind == "object" else _BLANKS[kind]


def _cut(whole):
    def plain(node, are_names=False):
        """With references followed, prose left out, and `nullable` as JSON Schema says it."""
        if isinstance(node, list):
            return [plain(each) for each in node]
        if not isinstance(node, dict):
            return node
        if are_names:
            return {name: plain(each) for name, each in node.items()}
        if "$ref" in node:
            _, _, section, name = node["$ref"].split("/")
            return plain(whole["components"][section][name])
        node = {k: plain(v, k == "properties") for k, v in node.items() if k not in _PROSE}
        if not node.pop("nullable", False):
            return node
        if "type" not in node or node.keys() & {"allOf", "anyOf", "oneOf"}:
            return {"anyOf": [node, {"type": "null"}]}
        more = {"enum": [*node["enum"], None]} if "enum" in node else {}
        return node | more | {"type": [node["type"], "null"]}

    kept = [
        (method, path, plain(described))
        for path, methods in whole["paths"].items()
        for method, described in methods.items()
        if described["operationId"] in OPERATIONS
    ]
    assert len(kept) == len(OPERATIONS)
    return {"operations": kept, "error": plain(whole["components"]["schemas"]["basic-error"])}


if __name__ == "__main__":
    (FOLDER / "openapi.json").write_text(json.dumps(_cut(json.load(sys.stdin.buffer))))
