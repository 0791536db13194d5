"""Wakes the parts of landing as the journal tells it to."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from twisted.internet.defer import Deferred, gatherResults

from bantou_tx.board import queue
from bantou_tx.concurrency.routine import Routine
from bantou_tx.config.places import Environ
from bantou_tx.config.secrets import child_environment
from bantou_tx.landing.checking import Checker, without_secrets
from bantou_tx.landing.intake import Intake
from bantou_tx.landing.merging import Merger
from bantou_tx.landing.outputs import Outputs
from bantou_tx.landing.publishing import Publisher
from bantou_tx.landing.scratch import ScratchWorktree
from bantou_tx.landing.task_checks import TaskChecks
from bantou_tx.operations.core import Core
from bantou_tx.store import Change, Transaction
from bantou_tx.workspace.git import Git
from bantou_tx.workspace.repository import Repository, own_git

Step = Callable[[], Awaitable[int | None]]


FOLLOWS = ("task.", "capsule.", "host.", "turn.finished", "agent.placed")


class Landing:
    def __init__(self, core: Core, environ: Environ) -> None:
        self._core = core
        reactor, clock, config = core.reactor, core.clock, core.config
        root, users_env = Path(config.git_root), child_environment(config, environ)
        self.repository = Repository(
            own_git(reactor, clock, without_secrets(config, environ)), root
        )
        checker = Checker(core, environ)
        scratch = ScratchWorktree(core, self.repository.git, checker)
        publisher = Publisher(core, Repository(Git(reactor, clock, users_env), root), users_env)
        self._outputs = Outputs(core, self.repository)
        self._intake = self._in_the_queue("intake", Intake(core, self.repository).step)
        self._merging = self._in_the_queue("merging", Merger(core, self.repository, scratch).step)
        self._publishing = self._in_the_queue("publishing", publisher.step)
        checks = TaskChecks(core, checker, self.repository, scratch)
        self._checking = Routine(clock, "task checks", checks.step)
        self._committing = Routine(clock, "auto-commit", self._outputs.step)
        self._succeeding = Routine(clock, "taking over landing", self._succeed)
        self._lost: list[str] = []
        self._routines = (
            *(self._intake, self._merging, self._publishing),
            *(self._checking, self._committing, self._succeeding),
        )

    async def start(self) -> None:
        await self._core.store.write(self._take_office)
        self._unwatch = self._core.store.watch(self._follow, *FOLLOWS)
        for routine in self._routines if self._core.config.git_root else [self._checking]:
            routine.wake()

    async def stop(self) -> None:
        """A check that is cut off runs again after the next start."""
        self._unwatch()
        endings = [routine.stop() for routine in (self._committing, self._succeeding)]
        slow = (self._intake, self._merging, self._publishing, self._checking)
        endings += [routine.cancel() for routine in slow]
        await gatherResults([Deferred.fromCoroutine(ending) for ending in endings])

    async def at_rest(self) -> None:
        for routine in self._routines:
            await routine.at_rest()

    async def finish(self) -> None:
        """Wait for what follows a landing or a finished task."""
        await self._publishing.at_rest()
        await self._committing.at_rest()

    def _take_office(self, tx: Transaction) -> None:
        """Of the daemons that share a store, the last to start with a gitRoot lands."""
        config = self._core.config
        if config.git_root:
            landing, prefix = config.landing, config.worktree.branch_prefix
            queue.set_policy(tx, queue.Policy(tx.host, landing.branch, prefix, landing.reviewer))
        elif self._is_lander(tx):
            queue.set_policy(tx, None)

    async def _succeed(self) -> None:
        def succeed(tx: Transaction, lost: str) -> None:
            if (policy := queue.policy(tx)) and policy.lander == lost != tx.host:
                self._take_office(tx)

        while self._lost:
            await self._core.store.write(succeed, self._lost[0])
            del self._lost[0]
            for routine in (self._intake, self._merging, self._checking):
                routine.wake()

    def _is_lander(self, tx: Transaction) -> bool:
        policy = queue.policy(tx)
        return policy is not None and policy.lander == tx.host

    def _in_the_queue(self, name: str, step: Step) -> Routine:
        async def if_lander() -> int | None:
            return await step() if await self._core.store.read(self._is_lander) else None

        return Routine(self._core.clock, name, if_lander)

    def _follow(self, changes: list[Change]) -> None:
        has_root = bool(self._core.config.git_root)
        for change in changes:
            if change.kind == "task.updated":
                if "checking" in change.detail["fields"]:
                    self._checking.wake()
                if has_root and change.detail["from"] != change.detail["to"] == "done":
                    self._outputs.note_done(change.detail["task"])
                    self._committing.wake()
            elif change.kind == "turn.finished" and has_root and self._core.host.name:
                # What an agent on another host has submitted is pushed when its turn ends.
                self._intake.wake()
            elif change.kind == "host.lost" and self._core.config.git_remote:
                self._lost.append(change.detail["host"])
                self._succeeding.wake()
            elif change.kind in ("host.leads", "agent.placed"):
                self._checking.wake()
            elif has_root and change.kind in ("capsule.created", "capsule.updated"):
                self._intake.wake()
                self._merging.wake()
            elif has_root and change.kind == "capsule.landed":
                self._publishing.wake()
