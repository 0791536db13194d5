"""Runs the operator's checks, which run what agents wrote and so get no secret."""

import hashlib
import re
import shutil
from pathlib import Path

from msgspec import Struct, json
from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread

from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import MB
from bantou_tx.errors import Refusal
from bantou_tx.landing.check_tree import CheckTree
from bantou_tx.store import Store, facts
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.work.workplaces import Workplaces
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import SetupFailed
from bantou_tx.workspace.surroundings import Provider, Surroundings
from bantou_tx.workspace.worktrees import Worktrees

MOST_OUTPUT = 8000
MOST_RECALLED = 20
PASSED = "landing.passed"
_NOT_RUN = re.compile(
    r"\A[^\n]* exited with 12[67]:$|\] Error 12[67]$|python[\d.]*: No module named \S+$", re.M
)
"""How a shell, make and Python say that they could not start the tests at all."""


class CannotCheck(Refusal):
    """The fault is the machine's or the config's, and no change's."""


class Failure(Struct, frozen=True):
    text: str
    has_run: bool
    """False if the setup failed, or the command could not be started."""


class FreshChecks:
    """Runs a check in the checks' own home and sandbox, within `landing.timeoutMs`."""

    def __init__(
        self, config: LiveConfig, tree: CheckTree, worktrees: Worktrees, provider: Provider
    ) -> None:
        self._config = config
        self._tree = tree
        self._worktrees = worktrees
        self._provider = provider

    async def surroundings(self) -> Surroundings:
        await self._tree.empty_home()
        return await self._provider.for_checks()

    async def of_commit(self, command: str, commit: str) -> Failure | None:
        tree, where = self._tree, await self.surroundings()
        try:
            await tree.start_at(commit)
            await self._worktrees.set_up(tree.path, where)
            failure = await self.run(command, await self._worktrees.folder_in(tree.path), where)
        except SetupFailed as error:
            failure = Failure(str(error), has_run=False)
        least = self._config.current.retention.min_free_disk_mb * MB
        if failure and (await deferToThread(shutil.disk_usage, tree.path)).free < least:
            raise CannotCheck(f"the check has failed on a disk that is nearly full. {failure.text}")
        return failure

    async def run(self, command: str, directory: Path, where: Surroundings) -> Failure | None:
        limit = self._config.current.landing.timeout_ms
        failure = await self._worktrees.failure_of(command, directory, where, limit, MOST_OUTPUT)
        if failure is None:
            return None
        # The command may hold a secret from `${NAME}`.
        shown = self._config.mask(command.encode()).decode()
        text = mask_credentials("The check `{}` {}:\n{}".format(shown, *failure))
        return Failure(text, has_run=not _NOT_RUN.search(" {}:\n{}".format(*failure)))


class Checker:
    """Runs one check at a time, and remembers the latest results."""

    def __init__(
        self, store: Store, config: LiveConfig, layout: Layout, workplaces: Workplaces
    ) -> None:
        worktrees = workplaces.worktrees
        self.lock = DeferredLock()
        self.tree = CheckTree(config, layout, workplaces.base.git, worktrees)
        self.fresh = FreshChecks(config, self.tree, worktrees, worktrees.private.provider)
        self._store = store
        self._config = config
        self._git = workplaces.base.git
        self._failures: dict[str, Failure] = {}

    async def of_commit(
        self, command: str, commit: str, may_recall: bool = False
    ) -> Failure | None:
        """With `may_recall`, files that have been checked lately are not checked again."""
        config = self._config.current
        settings = (config.landing, config.worktree, config.sandbox)
        key = hashlib.sha256(
            json.encode((await self._git.tree_of(commit), command, settings))
        ).hexdigest()
        async with self.lock:
            passed: list[str] = await self._store.read(facts.get, PASSED, [])
            if may_recall and (key in passed or key in self._failures):
                return self._failures.get(key)
            failure = await self.fresh.of_commit(command, commit)
            self._failures.pop(key, None)
            if failure:
                self._failures = dict([*self._failures.items(), (key, failure)][-MOST_RECALLED:])
            passed = [each for each in passed if each != key] + [key] * (failure is None)
            await self._store.write(facts.put, PASSED, passed[-MOST_RECALLED:])
            return failure

    async def of_directory(self, command: str, directory: Path) -> Failure | None:
        async with self.lock:
            return await self.fresh.run(command, directory, await self.fresh.surroundings())
