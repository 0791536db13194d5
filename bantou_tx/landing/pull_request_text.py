"""What the integration branch's pull request says, and which of that a person has edited."""

import re
from collections.abc import Sequence

from msgspec import Struct

from bantou_tx.board.capsules import Capsule
from bantou_tx.board.tasks import TASKS
from bantou_tx.config.live import LiveConfig
from bantou_tx.mail.mailbox import HUMAN
from bantou_tx.store import Transaction
from bantou_tx.text.escaping import mask_credentials, shortened
from bantou_tx.text.quoting import digest

MOST_LISTED = 50
LONGEST_TITLE = 72
EARLIER_BODY = (
    "Each merge on this branch is a capsule that was reviewed and checked before it landed."
)
"""The body that earlier releases wrote, with no mark."""
_MARK = re.compile(r"(.*)<!-- bantou (\w+) (\w+) (\w+) -->", re.DOTALL)


class Text(Struct, frozen=True):
    title: str
    base: str
    body: str

    @property
    def marked_body(self) -> str:
        """The mark shows later what we wrote, on any host and after any crash."""
        digests = " ".join(map(digest, (self.title, self.base, self.body)))
        return f"{self.body}\n\n<!-- bantou {digests} -->"


def write(tx: Transaction, config: LiveConfig, base: str, changes: Sequence[Capsule]) -> Text:
    """`changes` are the oldest first."""

    def line(text: str, most: int) -> str:
        # Masked first, since a secret that is cut would not be known.
        return shortened(mask_credentials(config.mask(text.encode()).decode()), most)

    goal, landing, count = config.current.goal, config.current.landing, len(changes)
    title = line(changes[0].goal if changes else f"Merge {landing.branch}", LONGEST_TITLE)
    if count > 1:
        more = f", and {count - 1} more"
        title = line(goal, LONGEST_TITLE) or shortened(title, LONGEST_TITLE - len(more)) + more
    lines = [f"Goal: {line(goal, 2000)}", ""] if goal else []
    lines += [f"Landed on `{landing.branch}`, and not yet in `{base}`:", ""]
    if count > MOST_LISTED:
        lines.append(f"- {count - MOST_LISTED} earlier changes, which the commits show")
    for capsule in changes[-MOST_LISTED:]:
        reviewer = "the operator" if capsule.approved_by == HUMAN else capsule.approved_by
        lines.append(f"- {line(capsule.goal, 300)} ({str(capsule.landed_commit)[:12]})")
        if task := TASKS.find(tx, capsule.task_id) if capsule.task_id else None:
            job = f", of the job {task.job}" if task.job else ""
            check = f" (its check: `{line(task.check_command, 200)}`)" if task.check_command else ""
            lines.append(f"  - Task `{task.short_id}`{job}: {line(task.title, 200)}{check}")
        lines.append(f"  - Written by {capsule.owner_agent}, and approved by {reviewer}.")
    lines += [] if changes else ["Nothing."]
    if landing.check:
        lines += ["", f"The branch moves to a landing once `{line(landing.check, 1000)}` passes."]
    else:
        lines += ["", "No check ran before these landed: `landing.check` is not set."]
    return Text(title, base, "\n".join(lines))


def still_ours(found: Text) -> set[str]:
    """The fields that are as we left them. An edited body has the mark, so then none counts."""
    if found.body.strip() == EARLIER_BODY:
        return {"title", "base", "body"}
    mark = _MARK.fullmatch(found.body.strip())
    if not (mark and digest(mark[1]) == mark[4]):
        return set()
    fields = (("title", found.title, mark[2]), ("base", found.base, mark[3]))
    return {"body", *(name for name, text, ours in fields if digest(text) == ours)}
