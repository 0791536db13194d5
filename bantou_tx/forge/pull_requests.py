"""Pushes a proposed capsule, opens its pull request, and sees what people have done to that."""

from twisted.logger import Logger

from bantou_tx.agents.host import Host
from bantou_tx.board import capsules, pulls
from bantou_tx.board.capsules import CAPSULES, Capsule
from bantou_tx.board.pulls import PullRecord
from bantou_tx.config.live import LiveConfig
from bantou_tx.forge import description, endings, issues, marks, rounds
from bantou_tx.forge.answers import Answers
from bantou_tx.forge.api.contract import Behind, Gone, Pull, Remark, Text
from bantou_tx.forge.arrivals import Arrivals
from bantou_tx.forge.link import Link
from bantou_tx.forge.trust import Trust
from bantou_tx.store import Store, Transaction
from bantou_tx.text.quoting import digest
from bantou_tx.work import own_change
from bantou_tx.work.workplaces import Workplaces

MOST_REPLACED = 10

log = Logger()


class PullRequests:
    """Each step may be repeated after a crash, so each first looks for what is there."""

    def __init__(
        self, store: Store, host: Host, config: LiveConfig, workplaces: Workplaces, link: Link
    ) -> None:
        self._store = store
        self._host = host
        self._config = config
        self._arrivals = Arrivals(store, workplaces)
        self._base, self._git = workplaces.base, workplaces.base.git
        self._link = link
        self._answers = Answers(store, config, link)

    async def is_published(self, capsule: Capsule, pull: PullRecord) -> bool:
        """The forge has it as it has passed, with a text that is true of it."""
        told = self._link.repo, pull.wanted, await self._store.read(issues.is_closed_by, capsule)
        return pull.is_pushed and (pull.repo, pull.described, pull.closes) == told

    async def publish(self, capsule: Capsule, pull: PullRecord) -> None:
        """For one that is `proposed`."""
        link, store = self._link, self._store
        pull = await self._found(pull)
        if pull.repo == link.repo and not await self.look(pull, Trust(link)):
            return
        pull = await store.read(pulls.require, capsule.id)
        # People may have taken it off again, so nothing is pushed twice.
        if not (pull.is_pushed and pull.repo == link.repo) and not await self._push(capsule, pull):
            return
        pull = await store.read(pulls.require, capsule.id)
        closes = await store.read(issues.is_closed_by, capsule)
        text = await description.of(store, self._git, self._config.mask, capsule, pull, closes)
        if pull.repo != link.repo:
            opened = await link.forge.open_pull(pull.branch, link.base, text)
            await store.write(endings.opened, pull.capsule, link.repo, opened)
            log.info("opened {url}", url=opened.url, event="pull.opened")
        else:
            old = (await link.forge.pull(pull.number)).text
            is_stale = marks.key_of(old.body) != marks.key_of(text.body)
            if is_stale and description.is_untouched(old.body):
                await link.forge.edit_pull(pull.number, Text(old.title, text.body))
        await store.write(pulls.change, pull.capsule, described=pull.pushed, closes=closes)

    async def _found(self, pull: PullRecord) -> PullRecord:
        link = self._link
        if pull.repo != link.repo and (found := await link.forge.find_pull(pull.branch, link.base)):
            return await self._store.write(endings.opened, pull.capsule, link.repo, found)
        return pull

    async def _push(self, capsule: Capsule, pull: PullRecord) -> bool:
        """False if nothing is to be published now: it needs a new check, or is in the base."""
        git, store, wanted = self._git, self._store, pull.wanted
        remote, tip = self._link.connection.remote, str(await self._base.current())
        if not await git.has(wanted):
            await store.write(endings.check_again, capsule)
            return False
        if not pull.number and await self._arrivals.is_in_the_base(pull, wanted):
            await self._arrivals.record(pull, wanted, "")
            return False
        head = await remote.fetch(f"refs/heads/{pull.branch}", pull.ref)
        if not (head and await git.contains(head, wanted)):
            # It was begun on code that the forge does not have, such as the user's own checkout.
            has_strays = not head and await own_change.target(store, git, wanted, tip) != tip
            if has_strays or (head and head != pull.built_on):
                await self._note_head(pull, head or "")
                await store.write(endings.check_again, capsule)
                return False
            try:
                await remote.push(wanted, pull.branch)
            except Behind:
                return False
            await git.run("update-ref", pull.ref, head := wanted)
            log.info("pushed {id} to {to}", id=wanted[:12], to=pull.branch, event="pull.pushed")
        await self._note_head(pull, head)
        await store.write(_pushed, pull)
        return True

    async def withdraw(self, pull: PullRecord) -> None:
        """Its capsule was given up. The branch stays, since people may have pushed to it."""
        link = self._link
        # The turn in which its agent has given it up may owe people an answer.
        if await self._store.read(rounds.is_in_a_turn, pull) and pull.rounds:
            return
        pull = await self._found(pull)
        if pull.repo == link.repo and await self.look(pull, Trust(link)):
            await self._answers.post(pull, await self._store.read(rounds.settled, pull), "")
            await self._answers.say(pull, "Closed, since this work has been called off.")
            await link.forge.close_pull(pull.number)
        await self._store.write(endings.closed, pull.capsule)
        await self._git.run("update-ref", "-d", pull.ref)

    async def end_if_in_the_base(self, pull: PullRecord) -> bool:
        """Someone may merge it by hand, in a way that the forge does not notice."""
        if not await self._arrivals.is_in_the_base(pull, pull.head):
            return False
        await self.look(pull, Trust(self._link))
        now = await self._store.read(pulls.require, pull.capsule)
        if now.is_open and now.head == pull.head:
            await self._answers.say(pull, f"Closed, since {self._link.base} has its change.")
            await self._link.forge.close_pull(pull.number)
            await self._arrivals.record(pull, pull.head, "")
        return True

    async def look(self, pull: PullRecord, trust: Trust) -> bool:
        """Records its new commits and remarks, or its end. Says whether it is open."""
        try:
            there = await self._link.forge.pull(pull.number)
        except Gone:
            await self._link.require_the_repository()
            there = Pull(pull.number, "", "closed", Text("", ""), pull.head, "")
        if there.state == "open" and not pull.is_open:
            if not (reopened := await self._store.write(endings.reopened, pull.capsule)):
                await self._answers.say(pull, "No agent follows this, since its task has moved on.")
                return False
            pull = reopened
        if there.state != "open":
            await self._see_the_end(pull, there)
            return False
        # The API may lag behind a push, so git has the last word.
        if there.head != pull.head or not await self._git.has(pull.head):
            head = await self._link.connection.remote.fetch(f"refs/heads/{pull.branch}", pull.ref)
            await self._note_head(pull, head or pull.head)
        await self._hear(pull, trust)
        return True

    async def _note_head(self, pull: PullRecord, head: str) -> None:
        if head == pull.head:
            return
        if head and head != pull.submitted:
            await self._host.share_landed(head, pull.capsule[:8])
        git, old = self._git, pull.head
        is_forced = head and old and await git.has(old) and not await git.contains(head, old)
        await self._store.write(_moved, pull.capsule, head, (old,) if is_forced else ())

    async def _hear(self, pull: PullRecord, trust: Trust) -> None:
        capsule = await self._store.read(CAPSULES.get, pull.capsule)
        if capsule.status not in capsules.ACTIVE:
            return
        forge = self._link.forge
        remarks = [*await forge.comments(pull.number), *await forge.reviews(pull.number)]
        theirs = [each for each in remarks if not marks.key_of(each.body)]
        theirs.sort(key=lambda each: each.created_at)
        heard = {each.id: digest(each.body) for each in theirs}
        new = [
            each
            for each in theirs
            if pull.heard.get(each.id) != heard[each.id] and await trust.has(each.author)
        ]
        objectors = [login for login in _objectors(theirs) if await trust.has(login)]
        if new or (heard, tuple(objectors)) != (pull.heard, pull.objectors):
            await self._store.write(rounds.hear, pull.capsule, pull.heard | heard, objectors, new)

    async def _see_the_end(self, pull: PullRecord, there: Pull) -> None:
        # A comment on one that has ended must not end it again, since its task may have gone on.
        if not pull.is_open and (pull.is_merged or there.state != "merged"):
            return
        await self._link.fetch_base()
        head = pull.head
        if there.head != head or not await self._git.has(head):
            ref = f"refs/pull/{pull.number}/head"
            head = await self._link.connection.remote.fetch(ref, pull.ref) or head
        if there.state == "merged" and await self._has_reached_the_base(there):
            await self._arrivals.record(pull, head, there.merge_commit)
        elif await self._arrivals.is_in_the_base(pull, head):
            await self._arrivals.record(pull, head, "")
        elif pull.is_open:
            how = endings.UNMERGED
            if there.state == "merged":
                how = f"was merged into {there.base}, and {self._link.base} does not hold it"
            await self._store.write(endings.closed, pull.capsule, how)
            log.info("#{number} has ended unlanded", number=pull.number, event="pull.closed")
        await self._git.run("update-ref", "-d", pull.ref)

    async def _has_reached_the_base(self, merged: Pull) -> bool:
        if not (commit := merged.merge_commit):
            return merged.base == self._link.base
        tip = str(await self._base.current())
        return await self._git.has(commit) and await self._git.contains(tip, commit)


def _pushed(tx: Transaction, sent: PullRecord) -> None:
    pull = pulls.require(tx, sent.capsule)
    # The agent's new commit stands for all that it has had from the branch.
    replaced = pull.replaced if sent.offered == pull.submitted else ()
    pulls.change(tx, sent.capsule, pushed=sent.wanted, submitted=sent.offered, replaced=replaced)
    causes = {each.cause for each in pull.rounds}
    is_upkeep = causes and causes <= {"ci", "conflict"}
    is_new = sent.wanted != sent.built_on and sent.offered not in (pull.submitted, pull.questioned)
    if is_new and not is_upkeep:
        pulls.change(tx, sent.capsule, questioned="")


def _moved(tx: Transaction, id: str, head: str, replaced: tuple[str, ...]) -> None:
    replaced = (*pulls.require(tx, id).replaced, *replaced)[-MOST_REPLACED:]
    pull = pulls.change(tx, id, head=head, head_since=tx.now, replaced=replaced)
    if head not in ("", pull.wanted, pull.pushed):
        rounds.resume(tx, id)


def _objectors(remarks: list[Remark]) -> list[str]:
    verdicts = {
        each.author: each.kind for each in remarks if each.kind in ("approval", "rejection")
    }
    return [login for login, kind in verdicts.items() if kind == "rejection"]
