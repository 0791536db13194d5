"""Keeps one comment on each issue, which says where its task stands."""

from contextlib import suppress
from typing import NamedTuple

from bantou_tx.board import checks, pulls, queue, tasks
from bantou_tx.board.capsules import Capsule
from bantou_tx.board.tasks import ACTIVE, Task
from bantou_tx.config.live import LiveConfig
from bantou_tx.forge import issues, marks, rounds
from bantou_tx.forge.api.contract import Gone
from bantou_tx.forge.issues import IssueRecord
from bantou_tx.forge.link import Link
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.store import Store, Transaction
from bantou_tx.text.quoting import clipped, digest, quoted

HELD = (
    "Not started, since this issue may have been edited after it was labelled. To have it done as"
    " it reads now, take the label off and put it on again."
)
LONGEST_RESULT = 4000


class Update(NamedTuple):
    issue: IssueRecord
    text: str
    ended_as: str
    merges: int
    """The count of merged changes. It exceeds the record's only if the issue is now solved."""

    @property
    def is_left_open(self) -> bool:
        return self.ended_as == "done" and self.merges <= self.issue.merges


def due(tx: Transaction, repo: str) -> list[Update]:
    """The issues whose comment is out of date."""
    updates = (_update_of(tx, issue) for issue in issues.unfinished(tx, repo))
    return [u for u in updates if u.ended_as or digest(u.text) != u.issue.said]


def _update_of(tx: Transaction, issue: IssueRecord) -> Update:
    task = issues.task_of(tx, issue)
    if task is None or issue.text is None:
        return Update(issue, HELD, task.status if task else "held", issue.merges)
    proposed = [each for each in issues.capsules_of(tx, task) if each.pull_request]
    lines = [_summary(tx, issue, task), ""]
    lines += (f"- {each.pull_request} {_pull_request_state(each)}" for each in proposed)
    merges = issues.merges_of(tx, task)
    merges = merges if _is_solved(tx, issue, task) else min(merges, issue.merges)
    ended_as = "" if task.status in ACTIVE or issues.open_parts(tx, task) else task.status
    return Update(issue, "\n".join(lines).strip(), ended_as, merges)


def _is_solved(tx: Transaction, issue: IssueRecord, task: Task) -> bool:
    """Whoever has called it done knew of the parts that had failed by then, but of no others."""
    unsolved = (
        each.status in ACTIVE or (each.status == "failed" and each.updated_at >= task.updated_at)
        for each in issues.with_parts(tx, task)
    )
    return task.status == "done" and issues.merges_of(tx, task) > issue.merges and not any(unsolved)


def _summary(tx: Transaction, issue: IssueRecord, task: Task) -> str:
    name = f"Task `{task.short_id}`"
    result = f"\n\n{quoted(clipped(task.result, LONGEST_RESULT))}" if task.result else ""
    if task.status == "done" and issues.open_parts(tx, task):
        return f"{name} waits for its parts."
    if task.status == "done" and _is_solved(tx, issue, task):
        return f"{name} is done.{result}"
    if task.status == "done":
        return f"{name} is done, but leaves this open. A maintainer's comment resumes it.{result}"
    if task.status == "failed":
        result = "\n\nIts change has been reverted." if task.result == queue.DROPPED else result
        again = "To try again, reopen the issue if it is closed, or else label it anew."
        return f"{name} has ended unfinished. {again}{result}"
    if task.status == "blocked":
        return f"{name} is blocked. A comment by a maintainer sets it going again.{result}"
    if task.status in ("pending", "assigned"):
        return f"{name} waits for `{task.assignee}`." if task.assignee else f"{name} is unassigned."
    pull = pulls.of_task(tx, task.id)
    if pull and rounds.stuck(tx, pull):
        return f"{name} waits for the operator."
    if pull and pull.number and not pull.rounds and task.status == "review":
        return f"{name} has a pull request."
    if checks.is_queued(tx, task) and not (pull and pull.rounds):
        return f"{name} is being reviewed and checked."
    return f"{name} is being worked on by `{task.assignee}`."


def _pull_request_state(capsule: Capsule) -> str:
    fates = {"landed": "is merged.", "dropped": "was merged, and has been taken back."}
    return fates.get(capsule.stage or "", "is open." if capsule.stage else "is closed.")


def _posted(tx: Transaction, update: Update, comment: str) -> None:
    issue, said = update.issue, digest(update.text)
    ending = {"ended_as": update.ended_as, "merges": update.merges}
    issues.change(tx, issue.id, comment=comment, said=said, **ending)
    # No pull request tells the operator of such an end.
    if update.is_left_open and said != issue.said:
        text = f"{issue.url}\n{update.text}"
        mailbox.post(tx, HUMAN, SYSTEM, tasks.LEFT_OPEN, text, about=issue.task)


class StatusComments:
    """Writes that comment, and closes an issue that is solved."""

    def __init__(self, store: Store, config: LiveConfig, link: Link) -> None:
        self._store = store
        self._config = config
        self._link = link

    async def post(self, update: Update) -> None:
        issue, forge = update.issue, self._link.forge
        if update.is_left_open and await self._store.write(issues.resume_if_unread, issue):
            return
        comment, said = issue.comment, digest(update.text)
        try:
            if said != issue.said:
                text = self._config.mask(update.text.encode()).decode()
                comment = await self._write(issue, marks.marked(issue.id, text))
            # `Closes #N` does it only for the default branch, and not for a task's parts.
            if update.merges > issue.merges and (await forge.issue(issue.number)).is_open:
                await forge.close_issue(issue.number)
        except Gone:
            await self._link.require_the_repository()
            await self._store.write(issues.call_off, issue, issues.GONE)
        await self._store.write(_posted, update, comment)

    async def _write(self, issue: IssueRecord, body: str) -> str:
        """A crash may have kept us from recording the comment, and a person may delete it."""
        forge = self._link.forge
        if issue.comment:
            with suppress(Gone):
                await forge.edit_comment(issue.comment, body)
                return issue.comment
        if ours := marks.find(await forge.comments(issue.number), issue.id):
            await forge.edit_comment(ours.id, body)
            return ours.id
        return await forge.add_comment(issue.number, body)
