"""The operator's edit of a task. `task.update` is wanman's, and so cannot clear a field."""

from typing import Annotated

from msgspec import Meta, structs

from bantou_tx.agents import directory
from bantou_tx.board import tasks
from bantou_tx.board.initiatives import INITIATIVES
from bantou_tx.board.tasks import TASKS, Status, Task
from bantou_tx.config.kinds import Argument
from bantou_tx.errors import Conflict
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.operations.board_params import ById, Names, Priority, Title, Word, require_words
from bantou_tx.operations.declare import OPERATOR, Caller, Params, operation
from bantou_tx.operations.tasks import save_change
from bantou_tx.store import Transaction


class Editable(Params):
    title: Title | None = None
    description: str | None = None
    status: Status | None = None
    assignee: Word | None = None
    priority: Priority | None = None
    depends_on: Names | None = None
    initiative_id: Word | None = None
    check: Argument | None = None
    result: str | None = None

    @classmethod
    def of(cls, task: Task) -> "Editable":
        same = ("title", "description", "status", "priority", "depends_on")
        return cls(
            **{name: getattr(task, name) for name in same},
            assignee=task.assignee or "",
            initiative_id=task.initiative_id or "",
            check=task.check_command or "",
            result=task.result or "",
        )

    def given(self) -> dict[str, object]:
        return {name: value for name, value in structs.asdict(self).items() if value is not None}


class EditTask(ById):
    changes: Annotated[Editable, Meta(description='The fields to set. "" clears one.')]
    expected: Annotated[
        Editable | None, Meta(description="Refuse unless these fields still have these values.")
    ] = None


@operation("task.edit", callers=OPERATOR)
def edit_task(tx: Transaction, caller: Caller, params: EditTask) -> Task:
    """Set or clear fields of a task. An assignee must be in the team, or `human`."""
    old, changes = TASKS.require(tx, params.id), params.changes
    if changes.title is not None:
        require_words("title", changes.title)
    _require_as_expected(Editable.of(old), changes, params.expected or Editable())
    new, fields = old, changes.given()
    if changes.assignee == "" and old.assignee:
        new = tasks.without_assignee(old)
    if changes.assignee not in (None, old.assignee):
        fields["assignee"] = _known(tx, changes.assignee) if changes.assignee else None
    if changes.depends_on is not None:
        fields["depends_on"] = TASKS.refer_all(tx, changes.depends_on, "dependsOn")
    if changes.initiative_id is not None:
        fields["initiative_id"] = INITIATIVES.refer(tx, changes.initiative_id, "initiativeId")
    if changes.check is not None:
        fields["check_command"] = fields.pop("check") or None
    if changes.result is not None:
        fields["result"] = changes.result or None
    return save_change(tx, old, structs.replace(new, **fields), HUMAN, SYSTEM)


def _known(tx: Transaction, name: str) -> str:
    if found := directory.as_spelled_in_team(tx, name):
        return found
    raise directory.unknown(tx, name)


def _require_as_expected(now: Editable, changes: Editable, expected: Editable) -> None:
    """A field that has its new value already is no conflict, so a repeated edit is harmless."""
    names = dict(zip(Editable.__struct_fields__, Editable.__struct_encode_fields__, strict=True))
    changed = [
        f'"{names[name]}"'
        for name, value in expected.given().items()
        if getattr(now, name) not in (value, getattr(changes, name))
    ]
    if changed:
        raise Conflict(f"The task has another {' and '.join(changed)} by now. Read it again")
