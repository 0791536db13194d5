"""Sees to an open pull request between people's visits: answers, conflicts, CI and the merge."""

from bantou_tx import times
from bantou_tx.board import capsules, pulls, queue, tasks
from bantou_tx.board.capsules import CAPSULES, Capsule
from bantou_tx.board.pulls import PullRecord
from bantou_tx.config.live import LiveConfig
from bantou_tx.forge import answers, merging, rounds
from bantou_tx.forge.api.contract import Check, MergeMethod
from bantou_tx.forge.link import Link
from bantou_tx.forge.pull_requests import PullRequests
from bantou_tx.forge.rounds import Ended
from bantou_tx.forge.trust import Trust
from bantou_tx.store import Store, Transaction
from bantou_tx.text.quoting import clipped, quoted
from bantou_tx.work import own_change, submissions
from bantou_tx.work.workplaces import Workplaces

LONGEST_BETWEEN_CI_LOOKS = 30 * times.MINUTE
WAIT_FOR_OTHER_CHECKS = 10 * times.MINUTE
"""After one has failed, so that a single round hears of all the failures."""
POLLS_FOR_CI_TO_START = 2
MOST_LOGS = 3
LONGEST_LOG = 6000
LEFTOVERS = "The worktree has {}, which the pull request lacks."


class Tending:
    """Takes the next step that an open pull request needs, one for each call of `tend`."""

    def __init__(
        self,
        store: Store,
        config: LiveConfig,
        workplaces: Workplaces,
        link: Link,
        pull_requests: PullRequests,
    ) -> None:
        self._store = store
        self._answers = answers.Answers(store, config, link)
        self._workplaces = workplaces
        self._base, self._git = workplaces.base, workplaces.base.git
        self._clock = self._git.runner.clock
        self._link = link
        self._pull_requests = pull_requests
        self._merging = merging.Merging(store, config, self._base, link, pull_requests)
        self._conflicts: dict[str, tuple[str, str, str]] = {}
        """By capsule: a head, a tip of the base, and what came of merging them."""
        self._ci_seen_at: dict[str, int] = {}

    def look_at_ci_soon(self, capsule: str) -> None:
        self._ci_seen_at.pop(capsule, None)

    def forget_all_but(self, open_ones: set[str]) -> None:
        self._conflicts = {id: last for id, last in self._conflicts.items() if id in open_ones}
        self._ci_seen_at = {id: at for id, at in self._ci_seen_at.items() if id in open_ones}

    async def tend(self, id: str, is_polling: bool) -> None:
        await self._take_a_step(id, is_polling)
        pull = await self._store.read(pulls.require, id)
        if pull.unposted and pull.is_open and pull.repo == self._link.repo:
            await self._answers.post_notice(pull)

    async def _take_a_step(self, id: str, is_polling: bool) -> None:
        store = self._store
        capsule, pull, task = await store.read(_state_of, id)
        if capsule.status not in capsules.ACTIVE:
            await self._pull_requests.withdraw(pull)
        elif await store.read(rounds.misaddressed, id):
            await store.write(rounds.hand_on, id)
        elif capsule.stage != "proposed":
            self.look_at_ci_soon(id)
        elif not await self._pull_requests.is_published(capsule, pull):
            await self._pull_requests.publish(capsule, pull)
        elif pull.rounds:
            if ended := await store.read(rounds.ended, pull):
                await self._conclude(capsule, pull, ended)
            elif (stuck := await store.read(rounds.stuck, pull)) not in ("", pull.waits_for):
                await store.write(pulls.change, id, waits_for=stuck)
        elif pull.is_given_up and task == "review":
            await store.write(rounds.resume, id)
        else:
            conflict = await self._hold_against_the_base(pull)
            if conflict is None or pull.is_given_up or task == "blocked":
                return
            if conflict:
                await store.write(_begin_alone, capsule, "conflict", conflict)
            elif is_polling:
                await self._look_at_ci(capsule, pull)

    async def _conclude(self, capsule: Capsule, pull: PullRecord, ended: list[Ended]) -> None:
        store, id = self._store, capsule.id
        left = await self._leftovers(capsule, pull)
        if left and all(each.round.cause != "leftovers" for each in ended):
            await store.write(rounds.begin_alone, id, "leftovers", LEFTOVERS.format(left))
            if len((await store.read(pulls.require, id)).rounds) > len(pull.rounds):
                return
        # An answer waits until now, so that it never tells of a mend that is not there.
        held = merging.HELD if pull.questioned and self._link.settings.merge else ""
        await self._answers.post(pull, ended, answers.NOT_PUSHED if left else held)
        unmended = [each for each in ended if await self._is_unmended(each.round, pull, left)]
        await store.write(_conclude, id, ended, unmended)
        self.look_at_ci_soon(id)

    async def _is_unmended(self, round: pulls.Round, pull: PullRecord, left: str) -> bool:
        """A failure or a conflict may also go by itself, while its agent is paused or busy."""
        if round.cause == "leftovers":
            return bool(left)
        if round.cause not in ("ci", "conflict") or round.head != pull.head:
            return False
        if round.cause == "ci":
            return any(each.state == "failed" for each in await self._link.forge.checks(pull.head))
        # A host that has just taken the queue over may lack the commit.
        if not await self._git.has(pull.head):
            return True
        tip = str(await self._base.current())
        return bool((await own_change.of(self._store, self._git, pull.head, tip)).conflicts)

    async def _leftovers(self, capsule: Capsule, pull: PullRecord) -> str:
        task = await self._store.read(queue.task_of, capsule)
        if task is None or await self._store.read(tasks.is_begun_in_place, task):
            return ""
        known = [pull.submitted, pull.head, *pull.replaced]
        return str(await self._workplaces.leftovers("", task.id, known))

    async def _hold_against_the_base(self, pull: PullRecord) -> str | None:
        """What its agent is to hear of a conflict, if there is one. None if it has moved on."""
        git, tip = self._git, str(await self._base.current())
        if (known := self._conflicts.get(pull.capsule)) and known[:2] == (pull.head, tip):
            return known[2]
        if not await git.has(pull.head):
            await self._pull_requests.look(pull, Trust(self._link))
            return None
        change = await own_change.of(self._store, git, pull.head, tip)
        if not change.paths and await self._pull_requests.end_if_in_the_base(pull):
            return None
        news = change.conflicts and await submissions.conflict(git, change, self._base.branch)
        self._conflicts[pull.capsule] = pull.head, tip, news or ""
        return news or ""

    async def _look_at_ci(self, capsule: Capsule, pull: PullRecord) -> None:
        """Less often as the commit grows older, since CI then seldom changes its mind."""
        now, seen_at = times.now(self._clock), self._ci_seen_at.get(capsule.id, 0)
        age = now - pull.head_since
        if 0 <= now - seen_at < min(age // 10, LONGEST_BETWEEN_CI_LOOKS):
            return
        found = await self._link.forge.checks(pull.head)
        self._ci_seen_at[capsule.id] = now
        failed = [each for each in found if each.state == "failed"]
        is_running = any(each.state == "pending" for each in found)
        is_early = 0 <= age < POLLS_FOR_CI_TO_START * self._link.settings.poll_ms
        if failed and not (is_running and age < WAIT_FOR_OTHER_CHECKS):
            news = await self._failures(pull, failed)
            await self._store.write(_begin_alone, capsule, "ci", news)
            return
        method = self._link.settings.merge
        if is_running or (is_early and method):
            waits_for: str | None = "its CI"
        elif pull.objectors:
            waits_for = f"a new review by {', '.join(pull.objectors)}"
        else:
            waits_for = await self._merge(capsule, pull, method) if method else ""
        if waits_for not in (None, pull.waits_for):
            await self._store.write(pulls.change, capsule.id, waits_for=waits_for)

    async def _failures(self, pull: PullRecord, failed: list[Check]) -> str:
        lines = [f"Its CI has failed at {pull.head[:12]}:"]
        for place, check in enumerate(failed[:20]):
            log = await self._link.forge.log_of(check) if check.job and place < MOST_LOGS else ""
            said = (check.name, clipped(check.summary, 1000), check.url, log[-LONGEST_LOG:])
            lines.append(quoted("\n".join(filter(None, said))))
        return "\n\n".join(lines)

    async def _merge(self, capsule: Capsule, pull: PullRecord, method: MergeMethod) -> str | None:
        """Returns what it waits for, or None if that is recorded."""
        if pull.questioned:
            return "an approval, or a person to merge it"
        if obstacle := await self._store.read(merging.passing_obstacle, capsule):
            self.look_at_ci_soon(capsule.id)
            return obstacle
        if left := await self._leftovers(capsule, pull):
            await self._store.write(_begin_alone, capsule, "leftovers", LEFTOVERS.format(left))
            return None
        if (waits_for := await self._merging.merge(capsule, pull, method)) is None:
            self.look_at_ci_soon(capsule.id)
        return waits_for


def _state_of(tx: Transaction, id: str) -> tuple[Capsule, PullRecord, str | None]:
    """The third is "blocked" for a blocked task, "review" for any other open one, or None."""
    capsule = CAPSULES.get(tx, id)
    task = queue.task_of(tx, capsule)
    status = ("blocked" if task.status == "blocked" else "review") if task else None
    return capsule, pulls.require(tx, id), status


def _begin_alone(tx: Transaction, seen: Capsule, cause: pulls.Cause, news: str) -> None:
    """Not if a mend has been submitted meanwhile."""
    if queue.as_it_stands(tx, seen):
        rounds.begin_alone(tx, seen.id, cause, news)


def _conclude(tx: Transaction, id: str, ended: list[Ended], unmended: list[Ended]) -> None:
    rounds.conclude(tx, id, [each.round for each in ended])
    if unmended and not pulls.require(tx, id).is_given_up:
        first = unmended[0]
        rounds.give_up(tx, id, first.round, "its agent has not mended that", first.last_words)
