"""With `forge.merge`, merges a pull request whose CI is not against it, once nothing else is."""

from twisted.logger import Logger

from bantou_tx.agents import subjects
from bantou_tx.agents.directory import in_team
from bantou_tx.agents.guards import holds
from bantou_tx.board import pulls, queue
from bantou_tx.board.capsules import CAPSULES, Capsule
from bantou_tx.board.pulls import PullRecord
from bantou_tx.config.live import LiveConfig
from bantou_tx.forge import cursors, endings, issues
from bantou_tx.forge.api.contract import MergeMethod, Refused
from bantou_tx.forge.link import Link
from bantou_tx.forge.pull_requests import PullRequests
from bantou_tx.forge.trust import Trust
from bantou_tx.mail import mailbox
from bantou_tx.store import Store, Transaction
from bantou_tx.work import check_commands
from bantou_tx.work.base import Base

HELD = "(This now waits for an approval, or to be merged by hand.)"

log = Logger()


class Merging:
    """Looks at a pull request once more, and then asks the forge to merge it."""

    def __init__(
        self, store: Store, config: LiveConfig, base: Base, link: Link, pull_requests: PullRequests
    ) -> None:
        self._store = store
        self._config = config
        self._base = base
        self._link = link
        self._pull_requests = pull_requests

    async def merge(self, capsule: Capsule, pull: PullRecord, method: MergeMethod) -> str | None:
        """Returns what the merge waits for, if anything. None asks for a try at the next poll."""
        store, link = self._store, self._link
        if (target := (await link.forge.pull(pull.number)).base) != link.base:
            return f"a person to merge it, since it goes to {target}"
        # A person may have spoken or pushed a moment ago.
        if not await self._pull_requests.look(pull, Trust(link)):
            return ""
        tip = await self._base.current(fetch_within=0)
        due = check_commands.for_pull_request(
            self._config, await store.read(queue.task_of, capsule)
        )
        if not await store.read(_is_as_seen, capsule, pull) or link.settings.merge != method:
            return None
        if due and (due, tip, pull.head) != (pull.checks, pull.checked_on, pull.pushed):
            # One at a time, or each merge would void the checks of all the others.
            if not await store.read(queue.free_to_land):
                await store.write(endings.check_again, capsule)
            await store.write(pulls.change, capsule.id, waits_for="a check with the latest base")
            return None
        try:
            await link.forge.merge(pull.number, pull.head, method)
        except Refused as refusal:
            return f"the forge to allow the merge ({refusal})"
        log.info("merged {url} for forge.merge", url=capsule.pull_request, event="pull.merging")
        await self._pull_requests.look(pull, Trust(link))
        return ""


def passing_obstacle(tx: Transaction, capsule: Capsule) -> str | None:
    """What holds the merge on our own side. The forge will not tell when that ends."""
    if any(holds.was_placed(tx, each, "paused") for each in (holds.EVERYONE, capsule.owner_agent)):
        return "`bantou resume`"
    issue = issues.behind(tx, capsule.task_id)
    if issue and issue.number in cursors.read(tx).again:
        return f"the news of #{issue.number}"
    whole = issues.task_of(tx, issue) if issue else None
    for task in filter(None, (queue.task_of(tx, capsule), whole)):
        agent = task.assignee or ""
        has_mail = in_team(tx, agent) and mailbox.has_open_about(tx, agent, task.id)
        if has_mail or subjects.runner_of(tx, task.id):
            return f"{agent} to see to its mail about task {task.short_id}"
    return None


def _is_as_seen(tx: Transaction, capsule: Capsule, pull: PullRecord) -> bool:
    task = queue.task_of(tx, capsule)
    if (task and task.status == "blocked") or passing_obstacle(tx, capsule):
        return False
    return (CAPSULES.get(tx, capsule.id), pulls.require(tx, capsule.id)) == (capsule, pull)
