"""Runs the operator's checks, which run what agents wrote and so get no secret."""

import hashlib
import re
import shutil
from pathlib import Path

from msgspec import Struct, json
from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread

from bantou_tx.agents.guards import alerts
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import MB
from bantou_tx.errors import Refusal
from bantou_tx.landing.check_tree import CheckTree
from bantou_tx.processes.runner import ScriptEnd
from bantou_tx.store import Store, Transaction, facts
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.work import check_commands
from bantou_tx.work.workplaces import Workplaces
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import SetupFailed
from bantou_tx.workspace.surroundings import Provider, Surroundings
from bantou_tx.workspace.worktrees import Worktrees

MOST_OUTPUT = 8000
MOST_RECALLED = 20
PASSED = "landing.passed"
TRIES = 2
"""A failure counts only if it comes again, so that a flaky check costs no agent a turn."""
NOT_RUN = re.compile(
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
            failure = await self.run(command, await self.check_out(commit, where), where)
        except SetupFailed as error:
            failure = Failure(str(error), has_run=False)
        least = self._config.current.retention.min_free_disk_mb * MB
        if failure and (await deferToThread(shutil.disk_usage, tree.path)).free < least:
            raise CannotCheck(f"the check has failed on a disk that is nearly full. {failure.text}")
        return failure

    async def check_out(self, commit: str, where: Surroundings) -> Path:
        """Gives the directory to run in, once that is set up. Raises SetupFailed."""
        await self._tree.start_at(commit)
        await self._worktrees.set_up(self._tree.path, where)
        return await self._worktrees.folder_in(self._tree.path)

    async def run(self, command: str, directory: Path, where: Surroundings) -> Failure | None:
        ended = await self.run_script(command, directory, where)
        if ended.code == 0:
            return None
        said = f" {ended.ending}:\n{ended.output}"
        text = mask_credentials(f"The check `{self.shown(command)}`{said}")
        return Failure(text, has_run=not NOT_RUN.search(said))

    async def run_script(self, command: str, directory: Path, where: Surroundings) -> ScriptEnd:
        limit = self._config.current.landing.timeout_ms
        return await self._worktrees.run_script(command, directory, where, limit, MOST_OUTPUT)

    def shown(self, command: str) -> str:
        return check_commands.shown(self._config, command)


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
        self._failures: dict[str, tuple[Failure, int]] = {}
        """The latest failure of each, and how many there have been in a row."""

    async def of_commit(
        self,
        command: str,
        commit: str,
        may_recall: bool = False,
        tries: int = TRIES,
        least: int = 0,
    ) -> Failure | None:
        """The check fails only if all `tries` do.

        With `may_recall`, recent runs on the same files count as tries, but `least` runs are made
        before it fails.
        """
        tree = await self._git.tree_of(commit)
        async with self.lock:
            key, sandbox = self._key(tree, command), self._config.current.sandbox
            failure, count = self._failures.get(key, (None, 0))
            if may_recall and key in await self._store.read(facts.get, PASSED, []):
                return None
            for _ in range(max(tries - count, least) if may_recall else tries):
                if not (failure := await self._run(self._key(tree, command), command, commit)):
                    break
        if failure and self._config.current.sandbox != sandbox:
            # The reload may have allowed what it failed for.
            return await self.of_commit(command, commit, may_recall, tries, least)
        return failure

    async def of_directory(self, command: str, directory: Path) -> Failure | None:
        async with self.lock:
            if not (first := await self._run_in(directory, command)):
                return None
            if not (again := await self._run_in(directory, command)):
                shown = self.fresh.shown(command)
                await self._store.write(_report_flaky, shown, f"in {directory}", first)
            return again

    def _key(self, tree: str, command: str) -> str:
        """Ask for each run: a reload may change the settings between two tries."""
        config = self._config.current
        settings = (config.landing, config.worktree, config.sandbox)
        return hashlib.sha256(json.encode((tree, command, settings))).hexdigest()

    async def _run_in(self, directory: Path, command: str) -> Failure | None:
        return await self.fresh.run(command, directory, await self.fresh.surroundings())

    async def _run(self, key: str, command: str, commit: str) -> Failure | None:
        failure = await self.fresh.of_commit(command, commit)
        earlier, count = self._failures.pop(key, (None, 0))
        if failure:
            latest = [*self._failures.items(), (key, (failure, count + 1))]
            self._failures = dict(latest[-MOST_RECALLED:])
        # One that could not be started time after time, and now can, has been mended.
        elif earlier and (earlier.has_run or count == 1):
            shown = self.fresh.shown(command)
            await self._store.write(_report_flaky, shown, f"at {commit[:12]}", earlier)
        await self._store.write(_remember, key, failure is None)
        return failure


def _remember(tx: Transaction, key: str, has_passed: bool) -> None:
    passed = [each for each in facts.get(tx, PASSED, []) if each != key] + [key] * has_passed
    facts.put(tx, PASSED, passed[-MOST_RECALLED:])


def _report_flaky(tx: Transaction, command: str, where: str, failure: Failure) -> None:
    """The inbox keeps only the latest report of each check."""
    text = f"A check is flaky: it failed and then passed on the same files, {where}."
    alerts.clear(tx, "flaky", check=command)
    alerts.alert(tx, "flaky", None, f"{text} {failure.text}", check=command)
