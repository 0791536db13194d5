"""Taking an issue by hand."""

import re
from typing import Annotated

from msgspec import Meta

from bantou_tx.board.tasks import Task
from bantou_tx.config.kinds import matching
from bantou_tx.forge.service import ForgeWork
from bantou_tx.operations.declare import OPERATOR, Caller, Params, operation

_ISSUE = r"^(?:https?://\S+/([\w.-]+/[\w.-]+)/issues/|#?)([1-9][0-9]{0,8})(?:[/?#]\S*)?\Z"


class Take(Params):
    issue: Annotated[
        str,
        matching(_ISSUE, "an issue's number, or its address"),
        Meta(description="Its number or address.", max_length=2000),
    ]


@operation("issue.take", callers=OPERATOR)
async def take(forge: ForgeWork, caller: Caller, params: Take) -> Task:
    """Make a task of an issue as it reads now, with or without the label."""
    repo, number = re.findall(_ISSUE, params.issue)[0]
    return await forge.take(int(number), repo)
