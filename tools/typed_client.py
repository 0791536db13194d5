"""The client's `shapes` and `methods` modules, from the operations' declarations."""

import re
import textwrap

from msgspec import inspect

from bantou_tx.client.calls import on_the_wire
from bantou_tx.operations.declare import Operation
from bantou_tx.operations.paging import Page
from tools.shapes import Shapes, parameters_of, result_of

NOTICE = "`make generated` writes this file."
KEY = "idempotencyKey"

SHAPES = f'''"""What the operations take and return. {NOTICE}"""

from typing import Any, Literal, NotRequired, TypedDict

'''

METHODS = '''"""A typed method for each operation. {notice}"""

# mypy: disable-error-code="no-any-return"

from __future__ import annotations

from bantou_tx.client.calls import Calls, on_the_wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, Literal

    from bantou_tx.client import shapes


class Client(Calls):
    """`task.create` is `task_create`, and `iter_task_list` takes all pages of `task.list`."""

    READS = frozenset({reads})
    KEYED = frozenset({keyed})

'''


def modules(by_name: dict[str, Operation]) -> tuple[str, str]:
    operations = [by_name[name] for name in sorted(by_name)]
    shapes = Shapes(operations)
    methods = METHODS.format(
        notice=NOTICE,
        reads=[each.name for each in operations if each.reads],
        keyed=[each.name for each in operations if takes_key(each)],
    )
    for operation in operations:
        methods += _method(operation, shapes)
        if issubclass(operation.params, Page):
            methods += _iterator(operation, shapes)
    return SHAPES + "".join(map(shapes.definition, shapes.structs.values())), methods


def takes_key(operation: Operation) -> bool:
    declares_it = any(field.encode_name == KEY for field in parameters_of(operation))
    return declares_it or (operation.is_rule and not operation.reads)


def _method(operation: Operation, shapes: Shapes) -> str:
    fields = [field for field in parameters_of(operation) if field.encode_name != KEY]
    if takes_key(operation):
        fields.append(inspect.Field("idempotency_key", KEY, inspect.StrType(), required=False))
    result = shapes.spell(result_of(operation), "shapes.")
    summary = textwrap.fill(operation.help.partition("\n\n")[0], 86, subsequent_indent=" " * 8)
    return (
        f"    def {_name(operation)}({_signature(fields, shapes)}) -> {result}:\n"
        f'        """{summary} """\n'
        f'        return self.call("{operation.name}", {_params(fields)})\n'
    )


def _iterator(operation: Operation, shapes: Shapes) -> str:
    fields = [field for field in parameters_of(operation) if field.name not in ("limit", "cursor")]
    records, key = result_of(operation), None
    if isinstance(records, inspect.StructType):
        field = next(each for each in records.fields if isinstance(each.type, inspect.ListType))
        records, key = field.type, field.encode_name
    item = records.item_type if isinstance(records, inspect.ListType) else inspect.AnyType()
    result = f"Iterator[{shapes.spell(item, 'shapes.')}]"
    return (
        f"    def iter_{_name(operation)}({_signature(fields, shapes)}) -> {result}:\n"
        f'        return self.each("{operation.name}", {_params(fields)}, {key!r})\n'
    )


def _name(operation: Operation) -> str:
    return re.sub(r"\W|(?=[A-Z])", "_", operation.name).lower()


def _signature(fields: list[inspect.Field], shapes: Shapes) -> str:
    required, optional = [], []
    for field in fields:
        kind = shapes.spell(field.type, "shapes.")
        if field.required:
            required.append(f"{field.name}: {kind}")
        else:
            kind = kind if kind == "Any" or kind.endswith("| None") else f"{kind} | None"
            optional.append(f"{field.name}: {kind} = None")
    return ", ".join(["self", *required, *(["*", *optional] if optional else [])])


def _params(fields: list[inspect.Field]) -> str:
    """Only a name that is not simply the wire's in snake case is spelled out."""
    odd = [field for field in fields if on_the_wire({field.name: 0}) != {field.encode_name: 0}]
    renamed = "".join(f', {field.name}="{field.encode_name}"' for field in odd)
    return f"on_the_wire(locals(){renamed})"
