"""Asks the forge what has changed, in one request, and has each change looked at."""

from functools import partial

from bantou_tx import times
from bantou_tx.board import pulls
from bantou_tx.forge import cursors, issues
from bantou_tx.forge.api.contract import Gone, Item
from bantou_tx.forge.attempts import Attempts
from bantou_tx.forge.cursors import Cursor
from bantou_tx.forge.link import Link, about_the_repository
from bantou_tx.forge.pull_requests import PullRequests
from bantou_tx.forge.taking import NotShownYet, Taking
from bantou_tx.forge.tending import Tending
from bantou_tx.forge.trust import Trust
from bantou_tx.store import Store, Transaction

OVERLAP = 2 * times.MINUTE
"""A change may show in the list a while after the time that it bears."""
SETTLING = 2 * times.SECOND
"""Times are in whole seconds, so what has just changed may change again and keep its time."""
LONGEST_LAG = 10 * times.MINUTE


class Polling:
    """Passes each changed issue or pull request on, and then moves the cursor."""

    def __init__(
        self,
        store: Store,
        link: Link,
        attempts: Attempts,
        taking: Taking,
        pull_requests: PullRequests,
        tending: Tending,
    ) -> None:
        self._store = store
        self._link = link
        self._attempts = attempts
        self._taking = taking
        self._pull_requests = pull_requests
        self._tending = tending

    async def poll(self) -> None:
        link, store, settings = self._link, self._store, self._link.settings
        old = await store.read(cursors.read)
        source = [link.repo, settings.label, *settings.senders]
        with about_the_repository():
            if old.source == source:
                listing = await link.forge.changed_since(old.since)
                cursor = old
            else:
                listing = await link.forge.labelled(settings.label)
                cursor = Cursor(
                    source, listing.at - OVERLAP, {}, await store.read(_followed, link.repo)
                )
        listed = {each.number: each for each in listing.items}
        changed = {n for n, each in listed.items() if cursor.seen.get(n) != each.updated_at}
        trust = Trust(link)
        again: list[int] = []
        self._attempts.keep_only({_name(number) for number in changed.union(cursor.again)})
        for number in sorted(changed.union(cursor.again)):
            item = listed.get(number)
            look = partial(self._look_at, number, item, trust, listing.at, again)
            if not await self._attempts.make(_name(number), look):
                again.append(number)
        # It stops just past the last change, so that an idle poll asks the same and costs nothing.
        past = max((each.updated_at + times.SECOND for each in listing.items), default=0)
        since = max(cursor.since, min(past, listing.at - OVERLAP))
        seen = {n: each.updated_at for n, each in listed.items() if each.updated_at >= since}
        if (new := Cursor(source, since, seen, again)) != old:
            await store.write(cursors.save, new)

    async def _look_at(
        self, number: int, item: Item | None, trust: Trust, now: int, again: list[int]
    ) -> None:
        link, store = self._link, self._store
        pull = await store.read(pulls.numbered, link.repo, number)
        issue = await store.read(issues.get, link.repo, number)
        try:
            if pull:
                self._tending.look_at_ci_soon(pull.capsule)
                await self._pull_requests.look(pull, trust)
            elif (item := item or await link.forge.issue(number)).is_pull:
                return
            elif not (why := self._taking.why_unwanted(item, issue)):
                if issue and issue.unwanted:
                    issue = await store.write(issues.change, issue.id, unwanted="")
                await self._taking.follow(item, issue, trust)
            elif issue and why != issue.unwanted:
                # Only once, since the operator may take the task up again while it is closed.
                await self._call_off(issue, why, trust)
                await store.write(issues.change, issue.id, unwanted=why)
            elif not issue:
                return
        except NotShownYet:
            again += [number] if item and now - item.updated_at < LONGEST_LAG else []
            return
        except Gone:
            await link.require_the_repository()
            if issue:
                await self._call_off(issue, issues.GONE, trust)
            return
        if item and now - item.updated_at < SETTLING:
            again.append(number)

    async def _call_off(self, issue: issues.IssueRecord, why: str, trust: Trust) -> None:
        """It may have been closed by a merge that we have yet to see."""
        if (open_ones := await self._store.read(_open_pulls, issue)) is None:
            return
        for pull in open_ones:
            if await self._pull_requests.look(pull, trust):
                await self._link.fetch_base()
                await self._pull_requests.end_if_in_the_base(pull)
        await self._store.write(issues.call_off, issue, why)


def _name(number: int) -> str:
    return f"The news of #{number}"


def _followed(tx: Transaction, repo: str) -> list[int]:
    open_ones = [each.number for each in pulls.all_open(tx) if each.repo == repo]
    return [*open_ones, *(each.number for each in issues.unfinished(tx, repo))]


def _open_pulls(tx: Transaction, issue: issues.IssueRecord) -> list[pulls.PullRecord] | None:
    """None if its work is over."""
    if not ((task := issues.task_of(tx, issue)) and issues.is_going_on(tx, issue)):
        return None
    found = (pulls.get(tx, each.id) for each in issues.capsules_of(tx, task))
    return [each for each in found if each and each.is_open and each.repo == issue.repo]
