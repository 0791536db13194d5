"""Tries the login, git and the check as an agent and the queue would, in a scratch workspace."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from msgspec import structs
from twisted.internet.threads import deferToThread

from bantou_tx import times
from bantou_tx.agents.role import fallback_of
from bantou_tx.agents.team_agent import launch_of
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.of_runtimes import command_of
from bantou_tx.config.schema import AgentConfig, Config
from bantou_tx.doctor.agent_environments import AgentEnvironment, names
from bantou_tx.doctor.findings import Finding, fail, ok, warn
from bantou_tx.errors import Refusal
from bantou_tx.git.repository import Repository
from bantou_tx.landing.check_tree import CheckTree
from bantou_tx.landing.checking import FreshChecks
from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes.registry import BorrowedLogins, Runtimes
from bantou_tx.runtimes.runtime import Setup
from bantou_tx.sandbox import advice
from bantou_tx.workspace.agent_directories import AgentDirectories, Prepared
from bantou_tx.workspace.files import delete
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.worktrees import open_worktrees

NO_DAEMON = "http://127.0.0.1:1"
GIT = "git status --porcelain >/dev/null && git var GIT_AUTHOR_IDENT"
CORRECT = "correct that in the config, or in the CLI's own settings"
MOST_SHOWN = 600


class Trial:
    """`close` removes the scratch workspace, and its worktree from the user's repository."""

    def __init__(self, runner: Runner, config: Config, environ: Mapping[str, str]) -> None:
        self._root = Path(tempfile.mkdtemp(prefix="bantou-doctor-")).resolve()
        scratch = structs.replace(
            config, workspace=str(self._root), workspace_root="", skill_snapshots=""
        )
        self._runner = runner
        self._config = live = LiveConfig(scratch, environ)
        self._layout = layout = Layout(scratch)
        runner.mask = live.mask
        git = Repository(runner, lambda: live.child_env, Path(config.git_root))
        self._worktrees = worktrees = open_worktrees(live, layout, git)
        self._provider = worktrees.private.provider
        self._directories = AgentDirectories(live, layout, self._provider)
        self._logins = BorrowedLogins(runner)
        self._tree = CheckTree(live, layout, worktrees.daemons_git, worktrees)
        self.confined: set[str] = set()
        """The agents that have a sandbox."""

    async def close(self) -> None:
        if self._tree.path.exists():
            await self._tree.remove()
        await deferToThread(delete, self._root)

    async def sandbox(self) -> list[Finding]:
        config, modes = self._config.current, self._provider.modes
        if not (config.agents or config.git_root or "on" in modes):
            return []
        if modes == {"off"}:
            return [ok("sandbox", "it is off, so agents and checks can do all that you can")]
        if lack := await self._provider.lack():
            what, _, how = lack.rpartition("; ")
            text = f"agents and checks have none: {what}"
            return [(fail if "on" in modes else warn)("sandbox", text, how)]
        self.confined = {each.name for each in config.agents if each.sandbox.mode != "off"}
        outside = [each.name for each in config.agents if each.name not in self.confined]
        outside += ["the checks"] * (config.sandbox.mode == "off")
        but = f", but is off for {', '.join(outside)}" if outside else ""
        findings = [ok("sandbox", f"it works{but}")]
        named = {
            path
            for each in (config.sandbox, *(a.sandbox for a in config.agents))
            for path in each.read + each.write
        }
        return findings + [
            warn("sandbox", f"it opens {path}, which does not exist", "create it, or take it out")
            for path in sorted(named)
            if not Path(path).exists()
        ]

    async def run(self, runnable: list[AgentEnvironment], with_check: bool) -> list[Finding]:
        config, git, findings = self._config.current, self._worktrees.daemons_git, []
        try:
            head = await git.head() if config.git_root else None
            if head:
                head = await git.commit_at(config.landing.base or head) or head
                await self._tree.start_at(head)
            tried: dict[object, list[AgentEnvironment]] = {}
            for agent in runnable:
                if isinstance(definition := agent.settings, AgentConfig):
                    alike = (
                        agent.runtime,
                        command_of(definition, agent.runtime),
                        # Where opening a session is the trial, it also tries the model's name.
                        agent.kind.check_login or (definition.model, definition.fallback),
                        ascii(
                            (
                                definition.env,
                                definition.sandbox,
                                definition.share,
                                definition.base_url,
                                definition.api_key,
                            )
                        ),
                    )
                    tried.setdefault(alike, []).append(agent)
            for group in tried.values():
                findings += await self._agents(group, has_repository=bool(head))
            if head and with_check and config.landing.check:
                findings.append(await self._check(head))
        except (Refusal, OSError) as error:
            findings.append(fail("trial", str(error), "mend that, and run this again"))
        return findings

    async def _agents(self, group: list[AgentEnvironment], has_repository: bool) -> list[Finding]:
        """The first stands for all."""
        agent, who = group[0], names(group)
        definition = agent.settings
        assert isinstance(definition, AgentConfig)
        own = await self._directories.prepare(definition.name, definition, NO_DAEMON, "")
        found = [await self._login(agent, definition, own, who)]
        if has_repository and not agent.is_fallback:
            found.append(await self._git(own, who))
        return [each for each in found if each]

    async def _login(
        self, agent: AgentEnvironment, definition: AgentConfig, own: Prepared, who: str
    ) -> Finding | None:
        launch = launch_of(definition.name, definition, self._config, self._layout, own, None)
        launch = await self._logins.lend(launch, self._config.child_env | definition.env)
        if agent.is_fallback:
            launch = fallback_of(launch)
        failure = await Runtimes(self._runner).session(launch, None).try_out()
        report, said = fail if agent.is_relied_on else warn, f"{who}: {agent.runtime}"
        if failure is None and not agent.kind.check_login:
            return ok("login", f"{said} starts and opens a session; only a turn can try its key")
        if failure is None:
            has_key = not agent.kind.payer(Setup.of(launch)).login_dir
            return ok("login", f"{said} starts, and has a {'key' if has_key else 'login'}")
        error = failure.error[-MOST_SHOWN:]
        if failure.ending == "unusable":
            return report("login", f"{said} cannot run a turn: {error}", CORRECT)
        if failure.ending != "logged_out":
            hints = await advice.about(launch.sandbox, failure.error)
            text = f"{said} does not run for an agent: {error}"
            return report("login", text, hints or "add the directory that it needs to sandbox.read")
        if agent.kind.may_need_no_login(agent.setup):
            return None
        text = f"{said} is not logged in where an agent runs{error and f' ({error})'}"
        return report("login", text, agent.kind.login_advice)

    async def _git(self, own: Prepared, who: str) -> Finding:
        tree, where = self._tree.path, own.surroundings
        sandbox = await self._worktrees.private.enclose(where.sandbox, tree)
        done = await self._runner.run(
            ["/bin/sh", "-c", GIT], tree, where.env, times.MINUTE, sandbox=sandbox
        )
        if done.has_failed:
            hints = await advice.about(sandbox, done.stderr)
            text = f"{who}: git fails in a worktree: {done.stderr[-MOST_SHOWN:]}"
            return fail("git", text, hints or "mend your git settings")
        return ok("git", f"{who}: commits are by {done.stdout.rpartition('> ')[0]}>")

    async def _check(self, commit: str) -> Finding:
        command = self._config.current.landing.check
        checks = FreshChecks(self._config, self._tree, self._worktrees, self._provider)
        if (failure := await checks.of_commit(command, commit)) is None:
            return ok("check", f"it passes on {commit[:7]}, in a fresh worktree")
        first, _, rest = failure.text.partition("\n")
        text = " ".join(f"{first} {rest[-MOST_SHOWN:]}".split())
        if failure.has_run:
            return warn("check", text, "until it passes, only a change that mends it can land")
        return fail("check", text, "set worktree.setup, worktree.virtualenv or sandbox.read")
