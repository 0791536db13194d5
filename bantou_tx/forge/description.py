"""The title and text of a pull request."""

from bantou_tx.board import queue
from bantou_tx.board.capsules import Capsule
from bantou_tx.board.pulls import PullRecord
from bantou_tx.board.tasks import Task
from bantou_tx.forge import issues, marks
from bantou_tx.forge.api.contract import Text
from bantou_tx.forge.issues import IssueRecord
from bantou_tx.git.repository import Repository
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.store import Store
from bantou_tx.text.masking import Mask
from bantou_tx.text.quoting import clipped, digest, quoted

MOST_COMMITS = 30
LONGEST_TITLE = 200
LONGEST_PART = 4000


async def of(
    store: Store, git: Repository, mask: Mask, capsule: Capsule, pull: PullRecord, closes: bool
) -> Text:
    task, issue = await store.read(
        lambda tx: (queue.task_of(tx, capsule), issues.behind(tx, capsule.task_id))
    )
    options = ("-z", "--reverse", "--no-merges", f"--max-count={MOST_COMMITS}", "--format=%B")
    log = await git.ask("log", *options, pull.pushed, f"^{pull.checked_on}", "--")
    # A secret that has been clipped would no longer be known.
    messages = [each.strip() for each in mask(log.encode()).decode().split("\0") if each.strip()]
    parts = [
        "## What changed",
        _changes(messages) or capsule.goal,
        *_why(capsule, task, issue, closes),
        "## How it was checked",
        "\n".join(f"- {line}" for line in _checks(capsule, pull)),
    ]
    title = " ".join(_title(capsule, task, issue, messages).split())
    title, body = (mask(text.encode()).decode() for text in (title, "\n\n".join(parts)))
    body = clipped(body, marks.LONGEST - 100)
    return Text(title[:LONGEST_TITLE], marks.marked(digest(body), body))


def is_untouched(body: str) -> bool:
    """Its key is a digest of the rest, so that we never overwrite what a person has written."""
    return marks.key_of(body) == digest(body.partition("\n")[2])


def _title(
    capsule: Capsule, task: Task | None, issue: IssueRecord | None, messages: list[str]
) -> str:
    if task and capsule.goal != task.title and not task.issue:
        return capsule.goal
    if len(messages) == 1:
        return messages[0].partition("\n")[0]
    return issue.text.title if issue and issue.text and task and task.issue else capsule.goal


def _changes(messages: list[str]) -> str:
    if len(messages) == 1:
        return clipped(messages[0], LONGEST_PART)
    indented = (clipped(each, LONGEST_PART // 4).replace("\n", "\n  ") for each in messages)
    return "\n".join(f"- {each}" for each in indented)


def _why(capsule: Capsule, task: Task | None, issue: IssueRecord | None, closes: bool) -> list[str]:
    if issue and issue.task == capsule.task_id:
        return ["## Why", f"Closes #{issue.number}" if closes else f"Part of #{issue.number}"]
    if task and task.job:
        # Its description holds output and events, which may not be meant for everyone.
        return ["## Why", f"The job `{task.job}` asked for it."]
    asked = f"{task.title}\n\n{task.description}" if task else capsule.acceptance
    parts = ["## Why", quoted(clipped(asked, LONGEST_PART))]
    return [*parts, f"Part of #{issue.number}"] if issue else parts


def _checks(capsule: Capsule, pull: PullRecord) -> list[str]:
    lines = [
        f"`` {' '.join(command.split())} `` passed at {pull.pushed[:12]},"
        f" merged with {pull.checked_on[:12]}."
        for command in pull.checks
    ]
    reviewers = {SYSTEM: "", HUMAN: " The operator approved it."}
    review = reviewers.get(capsule.approved_by or SYSTEM, f" `{capsule.approved_by}` reviewed it.")
    return [
        *(lines or ["No check is set up."]),
        f"The agent `{capsule.owner_agent}` wrote it.{review}",
    ]
