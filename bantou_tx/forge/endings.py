"""What the opening and the end of a pull request do to its capsule and task."""

from msgspec import structs

from bantou_tx.agents.directory import in_team
from bantou_tx.board import accounted, assignments, capsules, checks, jobs, pulls, queue
from bantou_tx.board.capsules import CAPSULES, Capsule
from bantou_tx.board.pulls import PullRecord
from bantou_tx.board.tasks import TASKS
from bantou_tx.forge import issues
from bantou_tx.forge.api.contract import Pull
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.store import Transaction

NOTICE = "pull_request"
UNMERGED = "was closed without a merge"


def opened(tx: Transaction, id: str, repo: str, there: Pull) -> PullRecord:
    capsule = CAPSULES.get(tx, id)
    if capsule.pull_request != there.url:
        capsules.update(tx, capsule, structs.replace(capsule, pull_request=there.url), SYSTEM)
        text = f"{capsule.owner_agent} has opened a pull request: {there.text.title}\n{there.url}"
        mailbox.post(tx, HUMAN, SYSTEM, NOTICE, text, about=capsule.task_id)
        # It may be the very change that people have turned down.
        if (task := queue.task_of(tx, capsule)) and task.job and jobs.turned_down(tx, task.job):
            pulls.question(tx, capsule)
    return pulls.change(tx, id, repo=repo, number=there.number)


def merged(tx: Transaction, id: str, head: str, commit: str, change: str, left: str) -> None:
    """`change` is a commit whose diff is what was merged. `left` is the work that is not in it."""
    pulls.change(tx, id, head=head, is_merged=True)
    pull, capsule = _finish(tx, id)
    if capsule.stage in ("landed", "dropped"):
        return
    _take_up_again(tx, capsule)
    own = pull.submitted or capsule.head_commit
    capsule = capsules.update(tx, capsule, structs.replace(capsule, head_commit=own), SYSTEM)
    accounted.add(tx, head)
    queue.land(tx, capsule, commit, change, "", in_team)
    if capsule.task_id:
        issues.interrupt(tx, capsule.task_id)
    if left:
        text = f"{capsule.pull_request} was merged without {left}. That stays on {capsule.branch}."
        mailbox.post(tx, HUMAN, SYSTEM, NOTICE, text, about=capsule.task_id)


def closed(tx: Transaction, id: str, how: str = UNMERGED) -> None:
    _, capsule = _finish(tx, id)
    if capsule.status not in capsules.ACTIVE:
        return
    why = f"{capsule.pull_request} {how}."
    unpinned = {"status": "abandoned", "head_commit": None, "approved_by": None}
    queue.move(tx, capsule, None, SYSTEM, **unpinned)
    if task := queue.task_of(tx, capsule):
        issues.end(tx, task, "failed", why)
        why += f" Task {task.short_id} has failed."
    mailbox.post(tx, HUMAN, SYSTEM, NOTICE, why, about=capsule.task_id)


def reopened(tx: Transaction, id: str) -> PullRecord | None:
    """None if its task has moved on to other work."""
    pull, capsule = pulls.require(tx, id), CAPSULES.get(tx, id)
    task = TASKS.get(tx, capsule.task_id) if capsule.task_id else None
    has_moved_on = task and (task.status == "done" or checks.unlanded(tx, task))
    if pull.is_merged or capsule.status != "abandoned" or has_moved_on:
        return None
    _take_up_again(tx, capsule)
    queue.move(tx, capsule, "proposed", SYSTEM, status="in_review", head_commit=pull.submitted)
    return pulls.change(tx, id, is_open=True, wanted=pull.pushed, offered=pull.submitted)


def check_again(tx: Transaction, seen: Capsule) -> None:
    """What has passed is not what would be pushed or merged now."""
    if capsule := queue.as_it_stands(tx, seen):
        queue.move(tx, capsule, "approved", SYSTEM)


def withdraw_notices(tx: Transaction, capsule: Capsule, start: str = "") -> None:
    """Those in the inbox that ask the operator to look at its pull request."""
    end = f"\n{capsule.pull_request}"
    # The notice of `landing.pullRequest` has the same kind, and is an object.
    told = (m for m in mailbox.notices(tx) if m.kind == NOTICE and isinstance(m.payload, str))
    stale = [each for each in told if each.payload.startswith(start) and each.payload.endswith(end)]
    mailbox.move(tx, stale, "settled")


def _finish(tx: Transaction, id: str) -> tuple[PullRecord, Capsule]:
    capsule = CAPSULES.get(tx, id)
    withdraw_notices(tx, capsule)
    return pulls.change(tx, id, is_open=False, rounds=()), capsule


def _take_up_again(tx: Transaction, capsule: Capsule) -> None:
    task = TASKS.get(tx, capsule.task_id) if capsule.task_id else None
    if task and task.status == "failed":
        again = structs.replace(task, status="review", result=None)
        assignments.update(tx, task, again, SYSTEM, SYSTEM, in_team)
