"""The check runs of a commit on GitHub."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from bantou_tx.forge.api.common import segment
from bantou_tx.forge.api.contract import Check, Refused
from bantou_tx.forge.api.rest import Pages


class IdJson(Struct):
    id: int


class _OutputJson(Struct):
    title: str | None = None
    summary: str | None = None


class _AppJson(Struct):
    slug: str = ""


class _CheckRunJson(Struct):
    """Or a job of Actions, which has the id of its check run."""

    id: int
    name: str | None = None
    status: str | None = None
    conclusion: str | None = None
    html_url: str | None = None
    output: _OutputJson | None = None
    app: _AppJson | None = None
    check_suite: IdJson | None = None

    def check(self, has_log: bool) -> Check:
        state: Literal["pending", "passed", "failed"] = "pending"
        if self.status == "completed":
            state = "passed" if self.conclusion in ("success", "neutral", "skipped") else "failed"
        said = [self.output.title, self.output.summary] if self.output else []
        summary = "\n".join(filter(None, said)) or self.conclusion or ""
        job = str(self.id) if has_log else ""
        return Check(self.name or "", state, summary, self.html_url or "", job)


class _WorkflowRunJson(_CheckRunJson, kw_only=True):
    workflow_id: int
    event: str
    check_suite_id: int | None = None


class Runs:
    def __init__(self, pages: Callable[..., Awaitable[Pages]]) -> None:
        """`pages` reads a list below the repository's path."""
        self._pages = pages

    async def of(self, commit: str) -> list[Check]:
        path = f"/commits/{segment(commit)}/check-runs"
        try:
            runs = (await self._pages(path, _CheckRunJson, "check_runs", filter="latest")).items
        except Refused:
            return await self._jobs(commit)
        # A name comes twice if two workflows use it, or if one workflow was started anew.
        if len({run.name for run in runs}) < len(runs):
            with suppress(Refused):
                _, outdated = await self._workflow_runs(commit)
                suites = {run.check_suite_id for run in outdated}
                runs = [
                    run for run in runs if not run.check_suite or run.check_suite.id not in suites
                ]
        return [run.check(bool(run.app and run.app.slug == "github-actions")) for run in runs]

    async def _jobs(self, commit: str) -> list[Check]:
        """A fine-grained token cannot be allowed to read check runs, but can read Actions."""
        checks = []
        latest, _ = await self._workflow_runs(commit)
        for run in latest:
            jobs = await self._pages(f"/actions/runs/{run.id}/jobs", _CheckRunJson, "jobs")
            # A run that has yet to start, or could not, has no jobs.
            checks += [job.check(has_log=True) for job in jobs.items] or [run.check(has_log=False)]
        return checks

    async def _workflow_runs(
        self, commit: str
    ) -> tuple[list[_WorkflowRunJson], list[_WorkflowRunJson]]:
        """The latest of each workflow and event, and the others."""
        found = await self._pages(
            "/actions/runs", _WorkflowRunJson, "workflow_runs", head_sha=commit
        )
        runs = sorted(found.items, key=lambda run: run.id)
        latest = list({(run.workflow_id, run.event): run for run in runs}.values())
        return latest, [run for run in runs if run not in latest]
