"""GitHub, Enterprise Cloud and Enterprise Server."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, ClassVar, Literal, TypeVar
from urllib.parse import urlsplit

from msgspec import Struct

from bantou_tx import times
from bantou_tx.forge.api import github_history, github_logs
from bantou_tx.forge.api.common import (
    STATUS_STATES,
    BranchJson,
    CommonForge,
    IssueJson,
    LabelJson,
    LineCommentJson,
    PullJson,
    RepositoryJson,
    UserJson,
    login_of,
    segment,
)
from bantou_tx.forge.api.contract import (
    Check,
    Event,
    Item,
    Listing,
    MergeMethod,
    Pull,
    Refused,
    Remark,
    Text,
    Unavailable,
)
from bantou_tx.forge.api.github_pace import WritePace
from bantou_tx.forge.api.github_runs import IdJson, Runs
from bantou_tx.forge.api.rest import Rest, header
from bantou_tx.web.outgoing import HttpClient

T = TypeVar("T")

API_VERSION = "2022-11-28"
ISSUES_A_PAGE = 30
"""Anyone can write issues of 256 KiB, and a page must fit the client's limit of 8 MiB."""
MOST_READINGS = 4

_REVIEW_KINDS: Mapping[str, Literal["review", "approval", "rejection"]] = {
    "COMMENTED": "review",
    "APPROVED": "approval",
    "CHANGES_REQUESTED": "rejection",
}


def api_of(url: str) -> tuple[str, str]:
    """The root of both APIs of the GitHub with this front page, and the REST API's path there."""
    parts = urlsplit(url)
    host = (parts.hostname or "").removeprefix("www.")
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host}", ""
    return f"{url.rstrip('/')}/api", "/v3"


class GitHub(CommonForge):
    PAGE_SIZE: ClassVar[Mapping[str, Any]] = {"per_page": 100}

    def __init__(
        self, client: HttpClient, clock: times.Clock, url: str, repo: str, token: str
    ) -> None:
        root, prefix = api_of(url)
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": API_VERSION,
        }
        self._owner, _, self._name = repo.partition("/")
        path = f"{prefix}/repos/{segment(self._owner)}/{segment(self._name)}"
        super().__init__(Rest(client, clock, root, headers), path)
        self._client = client
        self._is_app = token.startswith("ghs_")
        self._pace = WritePace(clock)
        self._runs = Runs(self._pages)

    async def lacks(self) -> list[str]:
        """GitHub does not tell what a fine-grained token may write, so only reading is tried."""
        try:
            repository = await self._get("", _RepositoryJson)
        except Refused as refusal:
            return [f"access to {self._owner}/{self._name} ({refusal})"]
        lacking = []
        if repository.archived:
            lacking.append("a repository that is not archived")
        # An app has no account, and its `permissions` say nothing.
        if not (self._is_app or (repository.permissions or {}).get("push")):
            lacking.append("write access to the repository for the token's account")
        answer = await self._rest.request("GET", self._path)
        if not answer.headers.hasHeader(b"X-OAuth-Scopes"):
            return lacking + await self._lacking_permissions(repository.default_branch)
        scopes = header(answer, "X-OAuth-Scopes").replace(",", " ").split()
        if "repo" not in scopes and (repository.private or "public_repo" not in scopes):
            lacking.append('the scope "repo"')
        return lacking

    async def _lacking_permissions(self, branch: str) -> list[str]:
        lacking = []
        for permission, path in {
            '"Issues" (read and write)': "/issues/comments",
            '"Pull requests" (read and write)': "/pulls",
            '"Contents" (read and write)': "/commits",
            '"Commit statuses" (read)': f"/commits/{segment(branch)}/status",
            '"Actions" (read)': "/actions/runs",
        }.items():
            try:
                await self._get(path, object, per_page=1)
            except Refused as refusal:
                # An empty repository is refused too, for its lack of commits.
                if "not accessible" in str(refusal):
                    lacking.append(f"the permission {permission}")
        return lacking

    async def labelled(self, label: str) -> Listing:
        def is_wanted(item: Item) -> bool:
            return not item.is_pull and label.casefold() in map(str.casefold, item.labels)

        # GitHub would read a label with a comma as two.
        query = {} if "," in label else {"labels": label}
        return await self._issues(is_wanted, None, state="open", direction="asc", **query)

    async def changed_since(self, time: int) -> Listing:
        """Without `since` the address stays the same, so that an idle poll is a free 304."""
        second = time - time % times.SECOND
        return await self._issues(
            lambda item: item.updated_at >= second,
            lambda issue: times.from_datetime(issue.updated_at) < second,
            state="all",
            sort="updated",
            direction="desc",
        )

    async def _issues(
        self,
        is_wanted: Callable[[Item], bool],
        until: Callable[[IssueJson], bool] | None,
        **query: object,
    ) -> Listing:
        """When an issue leaves a page that we have read, another moves onto it unseen.

        So several pages are read again until two readings agree, which costs only 304s.
        """
        at, before = 0, None
        found: dict[int, Item] = {}
        for _ in range(MOST_READINGS):
            reading = await self._pages(
                "/issues", IssueJson, "", until, per_page=ISSUES_A_PAGE, **query
            )
            at = at or reading.at
            found |= {issue.number: issue.item() for issue in reading.items}
            numbers = [issue.number for issue in reading.items]
            if reading.pages == 1 or numbers == before:
                break
            before = numbers
        return Listing(list(filter(is_wanted, found.values())), at)

    async def events(self, number: int) -> list[Event]:
        found = await self._pages(f"/issues/{number}/events", _EventJson)
        return [
            Event(
                id=event.id,
                kind="labelled" if event.event == "labeled" else "reopened",
                actor=login_of(event.actor),
                at=times.from_datetime(event.created_at),
                label=event.label.name if event.label else "",
            )
            for event in sorted(found.items, key=lambda event: event.id)
            if event.event in ("labeled", "reopened")
        ]

    async def text_at(self, issue: Item, time: int) -> Text | None:
        second = time - time % times.SECOND
        if issue.updated_at < second:
            return issue.text
        return await github_history.text_before(
            self._rest, self._owner, self._name, issue.number, second
        )

    async def find_pull(self, branch: str, base: str) -> Pull | None:
        head = f"{self._owner}:{branch}"
        found = await self._pages("/pulls", _ListedPullJson, state="all", head=head, base=base)
        # An organisation can have a fork of its own repository, which `head` matches too.
        own = [each for each in found.items if each.head.repo == each.base.repo]
        own = [each for each in own if each.head.ref == branch]
        return max(own, key=lambda each: each.number).pull() if own else None

    async def reviews(self, number: int) -> list[Remark]:
        # In this order, the review of each comment is among those listed.
        lines = await self._pages(f"/pulls/{number}/comments", _LineJson)
        listed = await self._pages(f"/pulls/{number}/reviews", _ReviewJson)
        reviews = {
            review.id: review.remark() for review in listed.items if review.state in _REVIEW_KINDS
        }
        # GitHub wraps each lone comment on a line, our replies too, in a review that says nothing.
        remarks = [each for each in reviews.values() if each.body or each.kind != "review"]
        for line in lines.items:
            if review := reviews.get(line.pull_request_review_id):
                remarks.append(line.remark_from(review.created_at))
            elif line.pull_request_review_id is None:
                remarks.append(line.remark_from(0))
        return sorted(remarks, key=lambda remark: remark.created_at)

    async def reply(self, number: int, thread: str, body: str) -> None:
        path = f"/pulls/{number}/comments/{segment(thread)}/replies"
        await self._change("POST", path, {"body": body})

    async def checks(self, commit: str) -> list[Check]:
        """Refused only if the token may read neither statuses nor runs."""
        try:
            statuses = await self._statuses(commit)
        except Refused:
            return await self._runs.of(commit)
        try:
            return statuses + await self._runs.of(commit)
        except Refused:
            return statuses

    async def _statuses(self, commit: str) -> list[Check]:
        found = await self._pages(f"/commits/{segment(commit)}/status", _StatusJson, "statuses")
        return [each.check() for each in found.items]

    async def log_of(self, check: Check) -> str:
        if not check.job:
            return ""
        path = f"{self._path}/actions/jobs/{segment(check.job)}/logs"
        try:
            answer = await self._rest.request("GET", path, also=(302,))
        except Refused:
            return ""
        return await github_logs.read_end(self._client, header(answer, "Location"))

    async def merge(self, number: int, head: str, method: MergeMethod) -> None:
        await self._change("PUT", f"/pulls/{number}/merge", {"sha": head, "merge_method": method})

    async def _write(self, method: str, path: str, body: object, type: type[T]) -> T:
        await self._pace.wait()
        try:
            return await super()._write(method, path, body, type)
        except Unavailable:
            self._pace.take_back()
            raise


class _RepositoryJson(RepositoryJson):
    private: bool
    archived: bool = False
    permissions: dict[str, bool] | None = None


class _StatusJson(Struct):
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None

    def check(self) -> Check:
        summary, url = self.description or "", self.target_url or ""
        return Check(self.context, STATUS_STATES.get(self.state, "passed"), summary, url)


class _EventJson(Struct):
    id: int
    event: str
    created_at: datetime
    actor: UserJson | None = None
    label: LabelJson | None = None


class _BranchJson(BranchJson):
    repo: IdJson | None = None


class _ListedPullJson(PullJson, kw_only=True):
    head: _BranchJson
    base: _BranchJson


class _ReviewJson(Struct):
    id: int
    state: str
    html_url: str
    body: str | None = None
    user: UserJson | None = None
    submitted_at: datetime | None = None

    def remark(self) -> Remark:
        at = times.from_datetime(self.submitted_at) if self.submitted_at else 0
        kind, author = _REVIEW_KINDS[self.state], login_of(self.user)
        return Remark(f"review-{self.id}", kind, author, self.body or "", self.html_url, at, at)


class _LineJson(LineCommentJson):
    line: int | None = None
    original_line: int | None = None
    in_reply_to_id: int | None = None
    pull_request_review_id: int | None = None

    def remark_from(self, submitted_at: int) -> Remark:
        thread = str(self.in_reply_to_id or self.id)
        return self.remark_at(self.line or self.original_line, submitted_at, thread)
