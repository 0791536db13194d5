"""Gitea, and its fork Forgejo."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, ClassVar, TypeVar
from urllib.parse import urljoin

import msgspec

from bantou_tx import times
from bantou_tx.forge.api import gitea_json
from bantou_tx.forge.api.common import (
    STATUS_STATES,
    CommonForge,
    IssueJson,
    PullJson,
    login_of,
    segment,
)
from bantou_tx.forge.api.contract import (
    Check,
    Event,
    Gone,
    Item,
    Listing,
    MergeMethod,
    Pull,
    Refused,
    Remark,
    Text,
)
from bantou_tx.forge.api.gitea_access import Writers
from bantou_tx.forge.api.github_logs import FETCHED_BYTES, up_to_failure
from bantou_tx.forge.api.rest import MOST_PAGES, Rest
from bantou_tx.processes.spawning import plain
from bantou_tx.web.outgoing import HttpClient

Numbered = TypeVar("Numbered", bound=gitea_json.WithId)

API = "/api/v1"

_DATE = re.compile(r'datetime="([^"]+)"')
_JOB_PAGE = re.compile(r"/actions/runs/\d+/jobs/\d+\Z")


class Gitea(CommonForge):
    PAGE_SIZE: ClassVar[Mapping[str, Any]] = {"limit": 50}

    def __init__(
        self, client: HttpClient, clock: times.Clock, url: str, repo: str, token: str
    ) -> None:
        headers = {"Authorization": f"token {token}", "Accept": "application/json"}
        super().__init__(Rest(client, clock, url + API, headers), f"/repos/{repo}")
        self._site = Rest(client, clock, url, headers)
        self._url = url
        self._repo = repo
        self._writers = Writers(self._rest, self._path, repo.partition("/")[0])

    async def lacks(self) -> list[str]:
        try:
            repository = await self._get("", gitea_json.Repository)
        except Refused as refusal:
            return [f"access to {self._repo} ({refusal})"]
        has = {
            "a repository that is not archived": not repository.archived,
            "a repository with issues": repository.has_issues and not repository.external_tracker,
            "a repository with pull requests": repository.has_pull_requests,
            "write access to the repository for the token's account": repository.permissions[
                "push"
            ],
            'the scope "write:issue"': await self._has_scope_for("/issues/0"),
            'the scope "write:repository"': await self._has_scope_for("/pulls/0"),
        }
        lacking = [right for right, is_there in has.items() if not is_there]
        return lacking or await self._writers.lacks(repository.permissions["admin"])

    async def _has_scope_for(self, path: str) -> bool:
        """Nothing has the number 0, and the scope is checked before that is found."""
        try:
            await self._change("PATCH", path, {})
        except Refused as refusal:
            return "required scope" not in str(refusal)
        return True

    async def can_write(self, login: str) -> bool:
        with suppress(Refused):
            if await super().can_write(login):
                return True
        return await self._writers.include(login)

    async def labelled(self, label: str) -> Listing:
        # Gitea reads a comma as the end of a label, and ignores one that is unknown or that
        # belongs to the organisation.
        query = {} if "," in label else {"labels": label}
        found = await self._issues(state="open", **query)
        issues = [each for each in found.items if not each.is_pull]
        wanted = [each for each in issues if label.casefold() in map(str.casefold, each.labels)]
        return Listing(wanted, found.at)

    async def changed_since(self, time: int) -> Listing:
        return await self._issues(state="all", since=times.to_iso(time))

    async def _issues(self, **query: object) -> Listing:
        found = await self._pages("/issues", IssueJson, "", None, **query)
        # A new issue pushes another onto the next page, where it is listed again.
        return Listing(list({each.number: each.item() for each in found.items}.values()), found.at)

    async def events(self, number: int) -> list[Event]:
        events = []
        for each in await self._timeline(number):
            actor, at = login_of(each.user), times.from_datetime(each.created_at)
            if each.type == "reopen":
                events.append(Event(each.id, "reopened", actor, at))
            # The body is "1" if the label was added.
            elif each.type == "label" and each.body and each.label:
                events.append(Event(each.id, "labelled", actor, at, each.label.name))
        return events

    async def text_at(self, issue: Item, time: int) -> Text | None:
        second = time - time % times.SECOND
        if issue.updated_at < second:
            return issue.text
        edited_at = await self._body_edited_at(issue)
        if edited_at is None:
            return issue.text if issue.updated_at == second else None
        renamings = [
            (at, each.old_title)
            for each in await self._timeline(issue.number)
            if each.type == "change_title"
            and (at := times.from_datetime(each.created_at)) >= second
        ]
        # Within one second, nothing tells which came first.
        if edited_at >= second or (renamings and renamings[0][0] == second):
            return None
        return Text(renamings[0][1], issue.text.body) if renamings else issue.text

    async def _body_edited_at(self, issue: Item) -> int | None:
        """0 if never. Only the web page tells, and so only of a repository that is public."""
        path = f"/{self._repo}/issues/{issue.number}/content-history/list?comment_id=0"
        try:
            answer = await self._site.request("GET", path, also=(401,))
            history = msgspec.json.decode(answer.body, type=gitea_json.History)
            # Each version is a line of HTML.
            dates = [_DATE.findall(version.name)[-1] for version in history.results or []]
            return max((times.from_datetime(datetime.fromisoformat(d)) for d in dates), default=0)
        except (Refused, ValueError, IndexError, msgspec.DecodeError):
            return None

    async def find_pull(self, branch: str, base: str) -> Pull | None:
        try:
            first = (await self._get(f"/pulls/{segment(base)}/{segment(branch)}", PullJson)).pull()
        except Gone:
            return None
        if first.state == "open":
            return first

        def is_wanted(each: gitea_json.ListedPull) -> bool:
            is_own = each.head.repo_id == each.base.repo_id
            return is_own and (each.head.label, each.base.label) == (branch, base)

        # There may be a later one, and the list cannot be filtered by the branch.
        found = await self._pages("/pulls", gitea_json.ListedPull, until=is_wanted, state="all")
        return next((each.pull() for each in found.items if is_wanted(each)), first)

    async def reviews(self, number: int) -> list[Remark]:
        listed = await self._unlinked_pages(f"/pulls/{number}/reviews", gitea_json.Review)
        # A review is also called dismissed once its author has written another.
        timeline = await self._timeline(number) if any(r.dismissed for r in listed) else []
        dismissed = {each.review_id for each in timeline if each.type == "dismiss_review"}
        remarks = []
        for review in listed:
            if review.state not in gitea_json.REVIEW_KINDS or (
                review.dismissed and review.id in dismissed
            ):
                continue
            own = review.remark()
            # Gitea wraps each lone comment on a line in a review that says nothing.
            if own.body or own.kind != "review":
                remarks.append(own)
            if review.comments_count:
                path = f"/pulls/{number}/reviews/{review.id}/comments"
                lines = await self._get(path, list[gitea_json.Line])
                remarks += [line.remark_from(own.created_at) for line in lines]
        return sorted(remarks, key=lambda remark: remark.created_at)

    async def reply(self, number: int, thread: str, body: str) -> None:
        """A comment on a line takes a review, which would submit the user's draft too."""
        await self.add_comment(number, body)

    async def checks(self, commit: str) -> list[Check]:
        # Unlike `/status`, this list links its pages.
        path = f"/commits/{segment(commit)}/statuses"
        found = await self._pages(path, gitea_json.Status, sort="leastindex")
        latest = {each.context: each for each in sorted(found.items, key=lambda each: each.id)}
        return [
            Check(
                name=each.context,
                state=STATUS_STATES.get(each.status, "passed"),
                summary=each.description,
                url=each.target_url and urljoin(self._url, each.target_url),
                job=commit if _JOB_PAGE.search(each.target_url) else "",
            )
            for each in latest.values()
        ]

    async def log_of(self, check: Check) -> str:
        """A status links to its job's page, whose address does not have the job's id."""
        if not (check.job and (page := _JOB_PAGE.search(check.url))):
            return ""
        with suppress(Refused):
            runs = await self._pages(
                "/actions/runs", gitea_json.WithId, "workflow_runs", head_sha=check.job
            )
            for run in runs.items:
                jobs = await self._pages(f"/actions/runs/{run.id}/jobs", gitea_json.Job, "jobs")
                for job in jobs.items:
                    if job.html_url.endswith(page[0]):
                        path = f"{self._path}/actions/jobs/{job.id}/logs"
                        end = {"Range": f"bytes=-{FETCHED_BYTES}"}
                        log = await self._rest.request("GET", path, headers=end)
                        return up_to_failure(plain(log.body))
        return ""

    async def merge(self, number: int, head: str, method: MergeMethod) -> None:
        await self._change("POST", f"/pulls/{number}/merge", {"Do": method, "head_commit_id": head})

    async def _timeline(self, number: int) -> list[gitea_json.Timeline]:
        return await self._unlinked_pages(f"/issues/{number}/timeline", gitea_json.Timeline)

    async def _unlinked_pages(self, path: str, type: type[Numbered]) -> list[Numbered]:
        """Oldest first. Asked for no page, some versions give the whole list, and none says so."""
        found: dict[int, Numbered] = {}
        for number in range(1, MOST_PAGES):
            query = {"page": number} if number > 1 else {}
            page = (await self._pages(path, type, "", None, **query)).items
            if all(each.id in found for each in page):
                return [found[id] for id in sorted(found)]
            found |= {each.id: each for each in page}
        raise Refused(f"Gitea lists more than the limit of {MOST_PAGES} pages at {path}")
