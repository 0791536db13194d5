"""skill.get, skill.update and skill.rollback: wanman calls an agent's role guide its skill."""

import os
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from bantou_tx.agents import directory
from bantou_tx.board import guides
from bantou_tx.board.guides import Version
from bantou_tx.mail.mailbox import HUMAN
from bantou_tx.operations.board_params import Name, Number, Word
from bantou_tx.operations.declare import ANYONE, OPERATOR, Caller, Params, Result, Text, operation
from bantou_tx.operations.paging import Page, Paged
from bantou_tx.sandbox.untrusted import Untrusted
from bantou_tx.store import Store, Transaction
from bantou_tx.workspace.guides import GUIDE, MOST_BYTES
from bantou_tx.workspace.layout import Layout

Agent = Annotated[Name, Meta(description="The agent whose guide it is.")]


class GetGuide(Page):
    agent: Agent


class UpdateGuide(Params):
    agent: Agent
    content: Annotated[Text, Meta(description="The guide, in Markdown.")]
    activate: Annotated[bool, Meta(description="Use it from the agent's next turn.")] = False
    created_by: Annotated[Word | None, Meta(description="Its author. Default: human.")] = None


class RollBack(Params):
    agent: Agent
    version: Annotated[
        Number | None, Meta(description="The version to use instead; 0 is the agent's AGENT.md.")
    ] = None


class Guide(Paged):
    agent: str
    content: str | None
    versions: list[Version]


class Success(Result):
    success: bool


@operation("skill.get", callers=ANYONE, reads=True)
async def get_guide(store: Store, layout: Layout, caller: Caller, params: GetGuide) -> Guide:
    """Read an agent's role guide and its versions, the newest first."""
    return await store.read(_read, layout, caller, params)


@operation("skill.update", callers=OPERATOR)
def update_guide(tx: Transaction, caller: Caller, params: UpdateGuide) -> Version:
    """Add a version of an agent's role guide."""
    if not directory.in_team(tx, params.agent):
        raise directory.unknown(tx, params.agent)
    version = guides.add(tx, params.agent, params.content, params.created_by or HUMAN)
    if params.activate:
        guides.activate(tx, params.agent, version)
    return next(guides.newest(tx, params.agent, None, 1))


@operation("skill.rollback", callers=OPERATOR)
def roll_back_guide(tx: Transaction, caller: Caller, params: RollBack) -> Success:
    """Go back to the previous version of an agent's role guide, or to a given one."""
    version = params.version
    if version is None:
        version = guides.active_version(tx, params.agent) - 1
        if version < 1:
            return Success(success=False)
    guides.activate(tx, params.agent, version)
    return Success(success=True)


def _read(tx: Transaction, layout: Layout, caller: Caller, params: GetGuide) -> Guide:
    content = guides.active(tx, params.agent)
    # Only a name that the team has is safe to put in a path.
    if content is None and directory.in_team(tx, params.agent):
        content = _text_of(layout.agent_dir(params.agent) / GUIDE, caller)
    found = guides.newest(tx, params.agent, params.after, params.count)
    versions, cursor = params.cut((version.version, version) for version in found)
    return Guide(agent=params.agent, content=content, versions=versions, next_cursor=cursor)


def _text_of(file: Path, caller: Caller) -> str | None:
    """Only the operator follows a link: an agent could make one to what its sandbox hides."""
    if caller.agent is None:
        file = Path(os.path.realpath(file))
    if (data := Untrusted(file.parent).read(file.name, MOST_BYTES)) is None:
        return None
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
