"""Runs git, off the reactor and with nobody to ask."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from twisted.internet.threads import deferToThread

from bantou_tx.errors import Refusal
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.times import MINUTE, Clock
from bantou_tx.workspace import commands

TIMEOUT_MS = 5 * MINUTE
CAP_FILES = ("state.json", "logs/")
REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
"""Set for a daemon started from a git hook, they would aim every command at that repository."""

_SETTINGS = ("protocol.ext.allow=never", "protocol.fd.allow=never", "core.quotePath=false")
_MOST_STDERR = 4000

Kind = Literal["failed", "timeout", "missing"]


class GitFailed(Refusal):
    reason = "git_failed"

    def __init__(self, command: str, kind: Kind, stderr: str = "") -> None:
        self.command = command
        self.kind = kind
        self.stderr = mask_credentials(stderr).strip()[-_MOST_STDERR:]
        texts = {
            "failed": f"git {command} failed: {self.stderr}",
            "timeout": f"git {command} took longer than {TIMEOUT_MS // MINUTE} minutes",
            "missing": "git is not on the daemon's PATH; install it",
        }
        super().__init__(texts[kind])


class Git:
    def __init__(self, reactor: Any, clock: Clock, env: Mapping[str, str]) -> None:
        self._reactor = reactor
        self._clock = clock
        self._env = {name: value for name, value in env.items() if name not in REPOSITORY_VARIABLES}
        self._env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}

    async def clone(self, repo: str, branch: str | None, directory: Path) -> None:
        """`directory`, which may exist if it is empty, appears whole or not at all."""
        try:
            drafts = await deferToThread(_fresh_drafts, directory)
            draft = drafts / directory.name
            try:
                options = [f"--branch={branch}"] if branch else []
                await self.run(Path(), "clone", "--quiet", *options, "--", repo, str(draft))
                await deferToThread(_exclude_cap_files, draft)
                draft.rename(directory)
            finally:
                await deferToThread(shutil.rmtree, drafts, ignore_errors=True)
        except OSError as error:
            raise GitFailed("clone", "failed", str(error)) from None

    async def fetch(self, directory: Path) -> None:
        await self.run(directory, "fetch", "--quiet", env=confined_to(directory))

    async def run(
        self,
        cwd: Path,
        command: str,
        *arguments: str,
        env: Mapping[str, str] | None = None,
        most_output: int = commands.MOST_OUTPUT,
    ) -> str:
        """Returns stdout."""
        program = shutil.which("git", path=self._env.get("PATH"))
        if program is None:
            raise GitFailed(command, "missing")
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        argv = [program, *settings, command, *arguments]
        whole_env = {**self._env, **(env or {})}
        try:
            done = await commands.run(
                self._reactor, self._clock, argv, cwd, whole_env, TIMEOUT_MS, most_output
            )
        except (OSError, UnicodeError) as error:
            raise GitFailed(command, "failed", str(error)) from None
        if done.timed_out or done.code:
            raise GitFailed(command, "timeout" if done.timed_out else "failed", done.stderr)
        return done.stdout


def confined_to(directory: Path) -> dict[str, str]:
    """Without this, a damaged `.git` sends git up to the user's own checkout."""
    return {"GIT_CEILING_DIRECTORIES": str(directory.parent)}


def with_settings(settings: Mapping[str, str]) -> dict[str, str]:
    """Variables that outrank git's config files."""
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def _fresh_drafts(directory: Path) -> Path:
    """Also removes those that a crash left behind, which nobody has worked in."""
    prefix = f".{directory.name[:200]}.cloning-"
    directory.parent.mkdir(parents=True, exist_ok=True)
    for sibling in directory.parent.iterdir():
        if sibling.name.startswith(prefix):
            shutil.rmtree(sibling, ignore_errors=True)
    return Path(tempfile.mkdtemp(prefix=prefix, dir=directory.parent))


def _exclude_cap_files(checkout: Path) -> None:
    info = checkout / ".git" / "info"
    info.mkdir(exist_ok=True)
    with open(info / "exclude", "a") as file:
        file.write("\n".join(("", *CAP_FILES, "")))
