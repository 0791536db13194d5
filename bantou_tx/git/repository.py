"""A directory to run git in, with nobody to ask, and the questions that are put to it."""

import os
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct, structs

from bantou_tx.errors import Conflict, Refusal
from bantou_tx.git import locks
from bantou_tx.processes.runner import Runner
from bantou_tx.processes.spawning import SETSID, Bare, Enclosure
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.times import MINUTE

TIMEOUT_MS = 5 * MINUTE
MOST_OUTPUT = 256 * 1024 * 1024
REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
"""Set for a daemon started from a git hook, they would aim every command at that repository."""

LEFT = "refs/bantou-left"
"""Below this are the commits that no branch needs any more, but that hold someone's work."""

_SETTINGS = (
    *("protocol.ext.allow=never", "protocol.fd.allow=never", "core.quotePath=false"),
    # These start a process that is meant to outlive the command.
    *("gc.auto=0", "maintenance.auto=false", "core.fsmonitor="),
)
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
_MOST_STDERR = 4000


class GitFailed(Refusal):
    reason = "git_failed"

    def __init__(
        self, command: str, kind: Literal["failed", "timeout", "missing"], stderr: str = ""
    ) -> None:
        self.command = command
        self.kind = kind
        self.stderr = mask_credentials(stderr).strip()[-_MOST_STDERR:]
        texts = {
            "failed": f"git {command} failed: {self.stderr}",
            "timeout": f"git {command} took longer than {TIMEOUT_MS // MINUTE} minutes",
            "missing": "git is not on the PATH; install it",
        }
        super().__init__(texts[kind])


class CheckedOut(Conflict):
    """Moving the branch would change what a checkout's index and files are compared with."""


class Router(Protocol):
    """Sends the commands for an agent's worktree to a sandbox: see `workspace/private/`."""

    async def run(self, git: "Repository", words: tuple[str, ...], run: "Run") -> bytes: ...

    async def state_of(self, git: "Repository") -> Path | None: ...


Run = Callable[["Repository"], Awaitable[bytes]]


class Repository(Struct, frozen=True):
    runner: Runner
    environment: Callable[[], Mapping[str, str]]
    """Asked before each command, since a reload may add a secret to keep from git's hooks."""
    path: Path
    variables: dict[str, str] = {}
    settings: dict[str, str] = {}
    """They outrank git's config files."""
    router: "Router | None" = None
    sandbox: Enclosure | None = None
    readable: tuple[Path, ...] = ()
    """What a command in a sandbox must see besides its worktree."""

    def at(self, path: Path) -> "Repository":
        """From there, a damaged `.git` does not send git up to the user's own checkout."""
        confined = self.with_variables(GIT_CEILING_DIRECTORIES=str(path.parent))
        return structs.replace(confined, path=path)

    def with_variables(self, **variables: object) -> "Repository":
        given = {name: str(value) for name, value in variables.items()}
        return structs.replace(self, variables=self.variables | given)

    def with_settings(self, settings: dict[str, str]) -> "Repository":
        return structs.replace(self, settings=self.settings | settings)

    def reading(self, path: Path) -> "Repository":
        return structs.replace(self, readable=(*self.readable, path))

    def committing_as(self, name: str, email: str, *roles: str) -> "Repository":
        parts = (("NAME", name), ("EMAIL", email))
        return self.with_variables(**{f"GIT_{r}_{key}": text for r in roles for key, text in parts})

    async def as_author_of(self, commit: str) -> "Repository":
        name, email = (await self.ask("log", "-1", "--format=%an%x00%ae", commit)).split("\0")
        return self.committing_as(name, email, "AUTHOR") if name else self

    def as_daemon(self) -> "Repository":
        """For the daemon's own commits. It runs no hook, since an agent may have written one."""
        off = ("commit.gpgSign", "merge.autoStash", "merge.verifySignatures", "rerere.enabled")
        settings = dict.fromkeys((*off, "submodule.recurse", "log.showSignature"), "false")
        plain = self.with_settings({"core.hooksPath": os.devnull, **settings})
        return plain.committing_as("bantou", "bantou@bantou.invalid", "AUTHOR", "COMMITTER")

    async def run(
        self,
        command: str,
        *arguments: str,
        most_output: int = MOST_OUTPUT,
        may_say_no: bool = False,
    ) -> bytes:
        """Returns stdout, or raises GitFailed. Some commands say no by exiting with 1."""
        if self.router:
            return await self.router.run(
                structs.replace(self, router=None),
                (command, *arguments),
                lambda git: git.run(
                    command, *arguments, most_output=most_output, may_say_no=may_say_no
                ),
            )
        env = {k: v for k, v in self.environment().items() if k not in REPOSITORY_VARIABLES}
        env |= _UNATTENDED | self.variables
        # A relative entry would find a program in the worktree.
        env["PATH"] = ":".join(filter(os.path.isabs, env.get("PATH", os.defpath).split(":")))
        for number, (key, value) in enumerate(self.settings.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
            env["GIT_CONFIG_COUNT"] = str(number + 1)
        options, around = [word for each in _SETTINGS for word in ("-c", each)], self.sandbox
        if SETSID and not around:
            options, around = ["-C", str(self.path), *options], Bare()
        argv = ["git", *options, command, *arguments]
        done = await self.runner.run(argv, self.path, env, TIMEOUT_MS, most_output, around)
        if done.code == 127 and done.stderr.startswith("git: No such file"):
            raise GitFailed(command, "missing")
        if done.has_failed and not (may_say_no and done.code == 1):
            said = done.stderr or (f"killed by signal {done.code - 128}" if done.code > 128 else "")
            raise GitFailed(command, "timeout" if done.timed_out else "failed", said)
        return done.output

    async def ask(self, *arguments: str, most_output: int = MOST_OUTPUT) -> str:
        """Stdout as text, without its last line end."""
        output = await self.run(*arguments, most_output=most_output)
        return output.decode(errors="replace").removesuffix("\n")

    async def place(self, option: str) -> Path:
        """`option` is `--show-toplevel`, `--show-cdup`, `--git-dir` or `--git-common-dir`."""
        return (self.path / os.fsdecode(await self.run("rev-parse", option))[:-1]).resolve()

    async def state(self) -> Path:
        """The directory with this worktree's index. An agent may have written what is in it."""
        private = self.router and await self.router.state_of(self)
        return private or await self.place("--git-dir")

    async def is_merging(self) -> bool:
        return (await self.state() / "MERGE_HEAD").exists()

    async def head(self) -> str | None:
        """None without a repository or a commit."""
        try:
            in_english = self.with_variables(LANGUAGE="C")
            return await in_english.ask("rev-parse", "--quiet", "--verify", "HEAD^{commit}")
        except GitFailed as error:
            is_absent = "not a git repository" in error.stderr or not self.path.is_dir()
            if error.kind == "failed" and (is_absent or not error.stderr):
                return None
            raise

    async def current_branch(self) -> str:
        return await self.ask("branch", "--show-current")

    async def tip_of(self, branch: str) -> str | None:
        """Unlike a revision, a branch's name cannot mean another commit: `main~2` is no branch."""
        try:
            return await self.ask("show-ref", "--verify", "--hash", f"refs/heads/{branch}")
        except GitFailed as error:
            if error.kind != "failed":
                raise
            return None

    async def contains(self, commit: str, ancestor: str) -> bool:
        return not await self.ask("rev-list", "-1", ancestor, f"^{commit}", "--")

    async def merge_base(self, one: str, other: str) -> str | None:
        return (await self.run("merge-base", one, other, may_say_no=True)).decode().strip() or None

    async def tree_of(self, commit: str) -> str:
        return await self.ask("rev-parse", "--verify", f"{commit}^{{tree}}")

    async def commit_at(self, revision: str) -> str | None:
        return await self.ask("rev-list", "-1", "--ignore-missing", revision, "--") or None

    async def has(self, commit: str) -> bool:
        return await self.commit_at(commit) is not None

    async def commit(self, tree: str, message: str, *parents: str) -> str:
        """It is on no branch. `tree` may be a commit."""
        options = [word for parent in parents for word in ("-p", parent)]
        text = message.replace("\0", "")[:30_000]
        return await self.ask("commit-tree", *options, "-m", text, f"{tree}^{{tree}}")

    async def changed_paths(self, *revisions: str) -> list[str]:
        options = ("--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none", "-z")
        return (await self.ask("diff", *options, *revisions, "--")).split("\0")[:-1]

    async def fetch(self, remote: str, refspec: str, *more_options: str) -> None:
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        await self.run("fetch", *options, *more_options, remote, refspec)

    async def require_not_checked_out(self, branch: str) -> None:
        for record in (await self.ask("worktree", "list", "--porcelain")).split("\n\n"):
            first, *lines = record.split("\n")
            if f"branch refs/heads/{branch}" in lines:
                raise CheckedOut(
                    f"{branch} is checked out in {first.removeprefix('worktree ')}, so it cannot"
                    " move; switch to another branch there, or run `git switch --detach`"
                )
        shared = await self.place("--git-common-dir")
        for name in (
            *shared.glob("rebase-*/head-name"),
            *shared.glob("worktrees/*/rebase-*/head-name"),
        ):
            with suppress(FileNotFoundError):
                if name.read_bytes().strip() == os.fsencode(f"refs/heads/{branch}"):
                    raise CheckedOut(f"{branch} is being rebased, so it cannot move; finish that")

    async def move(
        self, branch: str, old: str | None, new: str, is_checked_out_here: bool = False
    ) -> None:
        """In one step, and only if the branch is still at `old`."""
        if not is_checked_out_here:
            await self.require_not_checked_out(branch)
        update = ("-m", "bantou", f"refs/heads/{branch}", new, old or "")
        try:
            await self.run("update-ref", *update)
        except GitFailed:
            await locks.clear_stale_ref(await self.place("--git-common-dir"), branch)
            await self.run("update-ref", *update)

    async def has_been_at(self, branch: str, commit: str) -> bool:
        """As far as its reflog tells."""
        return commit in await self.ask("rev-list", "--walk-reflogs", f"refs/heads/{branch}", "--")
