"""What git and the check say of a mission's work, before it starts and before it is called done."""

from bantou_tx.agents import directory, subjects
from bantou_tx.agents.role import Role
from bantou_tx.board.capsules import CAPSULES
from bantou_tx.board.tasks import ACTIVE
from bantou_tx.errors import Refusal, StartupError
from bantou_tx.landing.checking import Checker
from bantou_tx.missions import record
from bantou_tx.missions.plan import Plan
from bantou_tx.missions.record import MissionRecord
from bantou_tx.store import Store, Transaction
from bantou_tx.work import users_branch
from bantou_tx.work.workplaces import Leftovers, Workplaces, unannounced
from bantou_tx.workspace.problems import SetupFailed

WHAT_TO_SET = (
    "the check cannot run, so nothing was spent. It gets a fresh checkout, an empty HOME and no"
    " secrets. Give another command with --check, or in the --config file set worktree.setup to"
    " install what it needs, worktree.copy for untracked files, or landing.env for variables."
)


class Delivery:
    """Looks at the integration branch and at the worktrees of one mission."""

    def __init__(self, store: Store, plan: Plan, workplaces: Workplaces, checker: Checker) -> None:
        self._store = store
        self._plan = plan
        self._workplaces = workplaces
        self._base = workplaces.base
        self._checker = checker
        self._check = plan.config.landing.check

    async def try_out(self, lead: Role) -> str:
        """Says how the setup and the check do on the code as it is. Raises StartupError."""
        if not self._plan.carries_on:
            await self._store.write(users_branch.pin, None)
            self._base.doubt()
        try:
            await self._base.git.require_not_checked_out(self._base.branch)
            tip = str(await self._base.current(fetch_within=0))
            if not self._check:
                await lead.next_subject()
                await lead.launch(subjects.OWN, unannounced)
                return ""
            failure = await self._checker.of_commit(self._check, tip, may_recall=True, tries=1)
        except SetupFailed as error:
            raise StartupError(
                f"{error}\nthe setup fails, so nothing was spent: mend worktree.setup"
            ) from None
        except Refusal as refusal:
            raise StartupError(str(refusal)) from None
        if failure and not failure.has_run:
            raise StartupError(f"{failure.text}\n{WHAT_TO_SET}")
        if failure:
            return f"The check fails on the code as it is. {failure.text}"
        return "The check passes on the code as it is."

    async def tip(self) -> str | None:
        return await self._base.open() if self._plan.survey else None

    async def leftovers(self, mission: MissionRecord) -> list[str]:
        """What is in a worktree, and in no open task or capsule."""
        items = []
        for agent, subject, is_given_up in await self._store.read(self._finished, mission):
            left = await self._workplaces.leftovers(agent, subject)
            if left := Leftovers(left.uncommitted) if is_given_up else left:
                who = f"Task {subject[:8]} is over, but still" if subject else agent
                items.append(f"{who} has {left} in {self._workplaces.path_of(agent, subject)}")
        return items

    async def failed_check(self) -> list[str]:
        if not (self._check and (tip := await self._base.current())):
            return []
        failure = await self._checker.of_commit(self._check, tip, may_recall=True)
        return [f"{self._base.branch} fails the check. {failure.text}"] if failure else []

    def _finished(self, tx: Transaction, mission: MissionRecord) -> list[tuple[str, str, bool]]:
        """Each worktree's agent and subject, and whether its commits are accounted for anyway."""
        found = []
        for name in (entry.address for entry in directory.team(tx)):
            latest = "owner_agent = ? AND branch = ? ORDER BY seq DESC LIMIT 1"
            capsules = CAPSULES.select(
                tx, latest, name, self._workplaces.branch_of(name, subjects.OWN)
            )
            found.append((name, subjects.OWN, any(each.status != "merged" for each in capsules)))
        over = (task for task in record.tasks(tx, mission) if task.status not in ACTIVE)
        return found + [("", task.id, task.status == "failed") for task in over]
