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
from bantou_tx.config.secrets import MODEL_CREDENTIALS
from bantou_tx.errors import Refusal
from bantou_tx.landing.check_tree import CheckTree
from bantou_tx.store import Store, facts
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.work.workplaces import Workplaces
from bantou_tx.workspace import environment
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import SetupFailed

MOST_OUTPUT = 8000
MOST_RECALLED = 20
PASSED = "landing.passed"
_NOT_RUN = re.compile(
    r"\A[^\n]* exited with 12[67]:$|\] Error 12[67]$|python[\d.]*: No module named \S+$", re.M
)
"""How a shell, make and Python say that they could not start the tests at all."""

_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|(^|_)AUTH(_|$)"
    r"|^(ANTHROPIC|CLAUDE|OPENAI|CODEX|AWS|AZURE|WANMAN|BANTOU|GIT_CONFIG_(COUNT|VALUE))",
    re.IGNORECASE,
)


def without_secrets(config: LiveConfig) -> dict[str, str]:
    """Beside the daemon's own secrets: the model keys, and whatever looks like a secret."""
    agents = (config.current.session, *config.current.agents)
    sources = (config.environ, *(agent.env for agent in agents))
    keys = {source.get(name) for source in sources for name in MODEL_CREDENTIALS}
    return {
        name: value
        for name, value in config.child_env.items()
        if not (_SECRET_NAME.search(name) or value in keys or mask_credentials(value) != value)
    }


class CannotCheck(Refusal):
    """The fault is the machine's or the config's, and no change's."""


class Failure(Struct, frozen=True):
    text: str
    has_run: bool
    """False if the setup failed, or the command could not be started."""


class Checker:
    """Runs one check at a time, in the checks' own home, within `landing.timeoutMs`."""

    def __init__(
        self, store: Store, config: LiveConfig, layout: Layout, workplaces: Workplaces
    ) -> None:
        self.lock = DeferredLock()
        self.tree = CheckTree(config, layout, workplaces.base.git, workplaces.worktrees)
        self._store = store
        self._config = config
        self._layout = layout
        self._git = workplaces.base.git
        self._worktrees = workplaces.worktrees
        self._failures: dict[str, Failure] = {}

    async def of_commit(
        self, command: str, commit: str, may_recall: bool = False
    ) -> Failure | None:
        """With `may_recall`, files that have been checked lately are not checked again."""
        settings = (self._config.current.landing, self._config.current.worktree)
        key = hashlib.sha256(
            json.encode((await self._git.tree_of(commit), command, settings))
        ).hexdigest()
        async with self.lock:
            passed: list[str] = await self._store.read(facts.get, PASSED, [])
            if may_recall and (key in passed or key in self._failures):
                return self._failures.get(key)
            failure = await self._in_a_fresh_tree(command, commit)
            self._failures.pop(key, None)
            if failure:
                self._failures = dict([*self._failures.items(), (key, failure)][-MOST_RECALLED:])
            passed = [each for each in passed if each != key] + [key] * (failure is None)
            await self._store.write(facts.put, PASSED, passed[-MOST_RECALLED:])
            return failure

    async def of_directory(self, command: str, directory: Path) -> Failure | None:
        async with self.lock:
            await self.tree.empty_home()
            return await self._run(command, directory)

    async def _in_a_fresh_tree(self, command: str, commit: str) -> Failure | None:
        tree = self.tree
        await tree.empty_home()
        try:
            await tree.start_at(commit)
            await self._worktrees.set_up(tree.path, self._environment())
            failure = await self._run(command, await self._worktrees.folder_in(tree.path))
        except SetupFailed as error:
            failure = Failure(str(error), has_run=False)
        least = self._config.current.retention.min_free_disk_mb * MB
        if failure and (await deferToThread(shutil.disk_usage, tree.path)).free < least:
            raise CannotCheck(f"the check has failed on a disk that is nearly full. {failure.text}")
        return failure

    async def _run(self, command: str, directory: Path) -> Failure | None:
        limit, env = self._config.current.landing.timeout_ms, self._environment()
        failure = await self._git.runner.failure_of(command, directory, env, limit, MOST_OUTPUT)
        if failure is None:
            return None
        text = mask_credentials("The check `{}` {}:\n{}".format(command, *failure))
        return Failure(text, has_run=not _NOT_RUN.search(" {}:\n{}".format(*failure)))

    def _environment(self) -> dict[str, str]:
        ceilings = f"{environment.ceilings(self._layout)}:{self.tree.path.parent}"
        own = {"HOME": str(self.tree.home), "CI": "1", "GIT_CEILING_DIRECTORIES": ceilings}
        base = environment.away_from_home(without_secrets(self._config))
        return base | own | self._config.current.landing.env
