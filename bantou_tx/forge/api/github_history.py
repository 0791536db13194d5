"""An issue's earlier title and body, which only GitHub's GraphQL API tells."""

from datetime import datetime
from typing import Generic, TypeVar

from msgspec import Struct

from bantou_tx import times
from bantou_tx.forge.api.contract import Refused, Text, Unavailable
from bantou_tx.forge.api.rest import Rest

T = TypeVar("T")

QUERY = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      title body lastEditedAt includesCreatedEdit
      edits: userContentEdits(first: 25) {
        pageInfo { hasNextPage }
        nodes { editedAt deletedAt diff }
      }
      renames: timelineItems(itemTypes: [RENAMED_TITLE_EVENT], first: 100) {
        pageInfo { hasNextPage }
        nodes { ... on RenamedTitleEvent { createdAt previousTitle } }
      }
    }
  }
}
"""


class _Json(Struct, rename="camel"):
    pass


class _PageInfo(_Json):
    has_next_page: bool


class _Connection(_Json, Generic[T]):
    page_info: _PageInfo
    nodes: list[T]


class _Edit(_Json):
    edited_at: datetime
    deleted_at: datetime | None
    diff: str | None
    """Despite its name, the whole body after the edit."""


class _Rename(_Json):
    created_at: datetime
    previous_title: str


class _Issue(_Json):
    title: str
    body: str
    last_edited_at: datetime | None
    includes_created_edit: bool
    edits: _Connection[_Edit] | None
    """Newest first."""
    renames: _Connection[_Rename]
    """Oldest first."""

    def title_before(self, time: int) -> str | None:
        for rename in self.renames.nodes:
            if times.from_datetime(rename.created_at) >= time:
                return rename.previous_title
        return None if self.renames.page_info.has_next_page else self.title

    def body_before(self, time: int) -> str | None:
        if not self.last_edited_at or times.from_datetime(self.last_edited_at) < time:
            return self.body
        if not self.edits:
            return None
        edits = [edit for edit in self.edits.nodes if times.from_datetime(edit.edited_at) < time]
        if not edits and self.includes_created_edit and not self.edits.page_info.has_next_page:
            # It was opened in that very second.
            edits = self.edits.nodes[-1:]
        # An author can delete a version from the history.
        return edits[0].diff or "" if edits and not edits[0].deleted_at else None


class _Repository(_Json):
    issue: _Issue | None


class _Data(_Json):
    repository: _Repository | None


class _Error(_Json):
    type: str = ""


class _Answer(_Json):
    data: _Data | None = None
    errors: list[_Error] = []


async def text_before(rest: Rest, owner: str, name: str, number: int, time: int) -> Text | None:
    """An edit in the second `time` itself is left out: who acted then cannot have read it."""
    question = {"query": QUERY, "variables": {"owner": owner, "name": name, "number": number}}
    try:
        answer = await rest.send("POST", "/graphql", question, _Answer)
    except Refused:
        return None
    # GraphQL tells of its rate limit with status 200.
    if any(error.type.startswith("RATE_LIMIT") for error in answer.errors):
        raise Unavailable("the rate limit of GitHub's GraphQL API is used up", 5 * times.MINUTE)
    issue = answer.data and answer.data.repository and answer.data.repository.issue
    if answer.errors or not issue:
        return None
    title, body = issue.title_before(time), issue.body_before(time)
    return None if title is None or body is None else Text(title, body)
