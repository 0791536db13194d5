"""The requests and answers that GitHub and Gitea have in common."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, ClassVar, Literal, TypeVar
from urllib.parse import quote

from msgspec import Struct, structs

from bantou_tx import times
from bantou_tx.forge.api.contract import Gone, Item, Pull, Remark, Text
from bantou_tx.forge.api.rest import Pages, Rest

T = TypeVar("T")


class UserJson(Struct):
    login: str
    type: str = "User"


def login_of(user: UserJson | None) -> str:
    """Empty for an account that was deleted."""
    return user.login if user else ""


class LabelJson(Struct):
    name: str


class Ignored(Struct):
    """An object of which nothing is read."""


class IssueJson(Struct):
    number: int
    title: str
    state: str
    html_url: str
    updated_at: datetime
    body: str | None = None
    user: UserJson | None = None
    labels: list[LabelJson] | None = None
    pull_request: Ignored | None = None

    def item(self) -> Item:
        return Item(
            number=self.number,
            is_pull=self.pull_request is not None,
            text=Text(self.title, self.body or ""),
            author=login_of(self.user),
            is_open=self.state == "open",
            labels=tuple(label.name for label in self.labels or []),
            url=self.html_url,
            updated_at=times.from_datetime(self.updated_at),
        )


class CommentJson(Struct):
    id: int
    html_url: str
    created_at: datetime
    updated_at: datetime
    body: str | None = None
    user: UserJson | None = None

    def remark(self) -> Remark:
        return Remark(
            id=str(self.id),
            kind="comment",
            author=login_of(self.user),
            body=self.body or "",
            url=self.html_url,
            created_at=times.from_datetime(self.created_at),
            updated_at=times.from_datetime(self.updated_at),
        )


class LineCommentJson(CommentJson):
    path: str = ""
    diff_hunk: str = ""

    def remark_at(self, line: int | None, submitted_at: int, thread: str = "") -> Remark:
        """It dates from when its review was submitted, however long it was a draft."""
        remark = self.remark()
        return structs.replace(
            remark,
            id=f"line-{self.id}",
            kind="line",
            created_at=max(remark.created_at, submitted_at),
            updated_at=max(remark.updated_at, submitted_at),
            path=self.path,
            line=line,
            hunk=self.diff_hunk,
            thread=thread,
        )


class BranchJson(Struct):
    sha: str
    ref: str


class PullJson(Struct):
    number: int
    html_url: str
    state: str
    title: str
    head: BranchJson
    base: BranchJson
    body: str | None = None
    merged_at: datetime | None = None
    merge_commit_sha: str | None = None

    def pull(self) -> Pull:
        text, head, base = Text(self.title, self.body or ""), self.head.sha, self.base.ref
        if self.merged_at:
            commit = self.merge_commit_sha or ""
            return Pull(self.number, self.html_url, "merged", text, head, base, commit)
        # Until then, GitHub's `merge_commit_sha` is a trial merge that no branch holds.
        state: Literal["open", "closed"] = "open" if self.state == "open" else "closed"
        return Pull(self.number, self.html_url, state, text, head, base)


class RepositoryJson(Struct):
    default_branch: str


class _PermissionJson(Struct):
    permission: str
    user: UserJson | None = None


STATUS_STATES: Mapping[str, Literal["pending", "failed"]] = {
    "pending": "pending",
    "failure": "failed",
    "error": "failed",
}
"""A commit status in any other state has passed."""


def segment(name: str) -> str:
    return quote(name, safe="")


class CommonForge:
    """A part of `Forge`. `path` is the repository's, below the root of `rest`."""

    PAGE_SIZE: ClassVar[Mapping[str, Any]]
    """The query that asks for the largest pages."""

    def __init__(self, rest: Rest, path: str) -> None:
        self._rest = rest
        self._path = path

    async def default_branch(self) -> str:
        return (await self._get("", RepositoryJson)).default_branch

    async def can_write(self, login: str) -> bool:
        if not login or login.endswith("[bot]"):
            return False
        try:
            found = await self._get(f"/collaborators/{segment(login)}/permission", _PermissionJson)
        except Gone:
            return False
        is_bot = found.user is not None and found.user.type == "Bot"
        return found.permission in ("write", "admin", "owner") and not is_bot

    async def issue(self, number: int) -> Item:
        return (await self._get(f"/issues/{number}", IssueJson)).item()

    async def comments(self, number: int) -> list[Remark]:
        found = await self._pages(f"/issues/{number}/comments", CommentJson)
        return [comment.remark() for comment in found.items]

    async def add_comment(self, number: int, body: str) -> str:
        made = await self._write("POST", f"/issues/{number}/comments", {"body": body}, CommentJson)
        return str(made.id)

    async def edit_comment(self, id: str, body: str) -> None:
        await self._change("PATCH", f"/issues/comments/{segment(id)}", {"body": body})

    async def close_issue(self, number: int) -> None:
        await self._change("PATCH", f"/issues/{number}", {"state": "closed"})

    async def open_pull(self, branch: str, base: str, text: Text) -> Pull:
        body = {"head": branch, "base": base, "title": text.title, "body": text.body}
        return (await self._write("POST", "/pulls", body, PullJson)).pull()

    async def pull(self, number: int) -> Pull:
        return (await self._get(f"/pulls/{number}", PullJson)).pull()

    async def edit_pull(self, number: int, text: Text) -> None:
        await self._change("PATCH", f"/pulls/{number}", {"title": text.title, "body": text.body})

    async def close_pull(self, number: int) -> None:
        await self._change("PATCH", f"/pulls/{number}", {"state": "closed"})

    async def _get(self, path: str, type: type[T], **query: object) -> T:
        return await self._rest.get(self._path + path, type, **query)

    async def _pages(
        self,
        path: str,
        type: type[T],
        within: str = "",
        until: Callable[[T], bool] | None = None,
        **query: object,
    ) -> Pages:
        query = {**self.PAGE_SIZE, **query}
        return await self._rest.pages(self._path + path, type, within, until, **query)

    async def _write(self, method: str, path: str, body: object, type: type[T]) -> T:
        return await self._rest.send(method, self._path + path, body, type)

    async def _change(self, method: str, path: str, body: object) -> None:
        """A write whose answer is of no use."""
        await self._write(method, path, body, object)
