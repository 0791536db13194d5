"""What is read of Gitea's answers, where they differ from GitHub's."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from msgspec import Struct

from bantou_tx import times
from bantou_tx.forge.api.common import (
    BranchJson,
    LabelJson,
    LineCommentJson,
    PullJson,
    UserJson,
    login_of,
)
from bantou_tx.forge.api.contract import Remark

REVIEW_KINDS: Mapping[str, Literal["review", "approval", "rejection"]] = {
    "COMMENT": "review",
    "APPROVED": "approval",
    "REQUEST_CHANGES": "rejection",
}


class WithId(Struct):
    id: int


class Repository(Struct):
    permissions: dict[str, bool]
    archived: bool
    has_issues: bool
    has_pull_requests: bool
    external_tracker: object = None


class Timeline(WithId):
    type: str
    created_at: datetime
    user: UserJson | None = None
    body: str = ""
    label: LabelJson | None = None
    old_title: str = ""
    review_id: int = 0


class Version(Struct):
    name: str


class History(Struct):
    results: list[Version] | None


class Branch(BranchJson):
    label: str
    """Unlike `ref`, it stays the branch's name once that is deleted."""
    repo_id: int


class ListedPull(PullJson, kw_only=True):
    head: Branch
    base: Branch


class Review(WithId):
    state: str
    body: str
    html_url: str
    submitted_at: datetime
    comments_count: int
    dismissed: bool
    user: UserJson | None = None

    def remark(self) -> Remark:
        at = times.from_datetime(self.submitted_at)
        kind, author = REVIEW_KINDS[self.state], login_of(self.user)
        return Remark(f"review-{self.id}", kind, author, self.body, self.html_url, at, at)


class Line(LineCommentJson):
    position: int = 0
    original_position: int = 0
    """The line's number on the old side."""

    def remark_from(self, submitted_at: int) -> Remark:
        return self.remark_at(self.position or self.original_position or None, submitted_at)


class Status(WithId):
    context: str
    status: str
    description: str
    target_url: str


class Job(WithId):
    html_url: str
