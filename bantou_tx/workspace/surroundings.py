"""The home, the environment and the sandbox in which an agent's or a check's commands run."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct, structs
from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread

from bantou_tx.config import places
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.of_runtimes import DECLARED, command_of
from bantou_tx.config.projects import checkout_of
from bantou_tx.config.schema import AgentConfig, SandboxConfig
from bantou_tx.git import settings
from bantou_tx.git.repository import Repository
from bantou_tx.sandbox import probe
from bantou_tx.sandbox.mounts import Mount, in_place
from bantou_tx.sandbox.network import Network, Target
from bantou_tx.sandbox.sandbox import Programs, Sandbox
from bantou_tx.sandbox.wall import Origin, Wall
from bantou_tx.workspace import environment, tools, wrappers
from bantou_tx.workspace.files import Stamp, are_unchanged, stamp
from bantou_tx.workspace.homes import Home
from bantou_tx.workspace.layout import CHECK_TREE, Layout
from bantou_tx.workspace.problems import NotPrepared
from bantou_tx.workspace.tools import Tools


class Surroundings(Struct, frozen=True):
    env: dict[str, str]
    """As it is without a sandbox, which takes the secrets out."""
    sandbox: Sandbox | None = None


class UsersHome(Struct, frozen=True):
    tools: Tools
    git: settings.Settings
    stamps: dict[str, Stamp | None]

    @property
    def is_current(self) -> bool:
        return are_unchanged(self.stamps)


class Provider:
    """Makes `Surroundings`, with one policy for every runtime, the setup and the checks."""

    def __init__(self, config: LiveConfig, layout: Layout, git: Repository) -> None:
        self.wall = Wall(git.runner.reactor, layout.root)
        self.wall.is_outdated = self._is_outdated
        self.config_file: Path | None = None
        self._config = config
        self._layout = layout
        self._git = git
        self._found: Programs | str | None = None
        self._lock = DeferredLock()
        self._users: dict[object, UsersHome] = {}

    async def lack(self) -> str | None:
        """Why there can be no sandbox here. It is tried once."""
        if self._found is None:
            async with self._lock:
                runner = self._git.runner
                self._found = self._found or await probe.find(
                    runner, self.wall, self._config.environ
                )
        return self._found if isinstance(self._found, str) else None

    @property
    def modes(self) -> set[str]:
        config = self._config.current
        return {config.sandbox.mode, *(each.sandbox.mode for each in config.agents)}

    async def confines(self, *modes: str) -> bool:
        """Whether any of these gives a sandbox. Raises NotPrepared if `on` cannot have one."""
        if not set(modes) - {"off"}:
            return False
        if (lack := await self.lack()) and "on" in modes:
            raise NotPrepared(f'sandbox.mode is "on", but there is no sandbox: {lack}')
        return not lack

    async def users_home(self, env: Mapping[str, str], *programs: str) -> UsersHome:
        """While nothing there has changed, this gives the same object and starts no process."""
        key = tuple(env.items()), programs
        if not (key in self._users and self._users[key].is_current):
            config, git = self._config.current, self._git
            cwd = git.path if config.git_root and git.path.is_dir() else Path("/")
            found = await settings.read(Repository(git.runner, lambda: env, cwd))
            virtualenv = config.worktree.virtualenv and f"{config.worktree.virtualenv}/bin/python"
            needed = filter(None, (*programs, *found.programs, sys.executable, virtualenv))
            files = (*found.files, *wrappers.imported())
            theirs = await deferToThread(tools.find, env, needed, files)
            stamps = {str(each): stamp(each) for each in (*found.origins, *theirs.landmarks)}
            self._users[key] = UsersHome(theirs, found, stamps)
        return self._users[key]

    async def users_home_for(self, definition: AgentConfig) -> UsersHome:
        servers = (
            word for each in definition.mcp_servers.values() for word in (each.command, *each.args)
        )
        env = self._config.child_env | definition.env
        clis = (word for each in DECLARED for word in command_of(definition, each))
        return await self.users_home(env, *clis, *servers)

    async def for_agent(
        self, name: str, definition: AgentConfig, url: str
    ) -> tuple[Surroundings, Home]:
        """Also makes its home. `PrivateRepositories.enclose` adds a worktree to its sandbox."""
        config, layout, base = self._config.current, self._layout, self._config.child_env
        env = environment.for_agent(config, layout, base, name, definition)
        scripts = wrappers.scripts(name, url, (base | definition.env).get("PATH", os.defpath))
        users = await self.users_home_for(definition)
        home = await self._home(name, scripts, definition.share, users, definition.sandbox)
        if not home.in_sandbox:
            return Surroundings(env), home
        mounts = mounts_of_own_directory(layout.agent_dir(name))
        urls = filter(None, (each.url for each in definition.mcp_servers.values()))
        origin = Origin(definition.name, definition.sandbox)
        sandbox = self._sandbox(home, origin, definition.env, mounts, urls)
        return Surroundings(env, structs.replace(sandbox, agent=name)), home

    async def for_checks(self) -> Surroundings:
        config = self._config.current
        users = await self.users_home(self._config.child_env | config.landing.env)
        home = await self._home(CHECK_TREE, {}, (), users, config.sandbox)
        env = environment.for_checks(self._config, self._layout, home.in_sandbox)
        if not home.in_sandbox:
            return Surroundings(env)
        origin = Origin(None, config.sandbox)
        return Surroundings(env, self._sandbox(home, origin, config.landing.env))

    async def for_git(self) -> Sandbox:
        """For the daemon's own commands in a worktree. It has no network, and keeps no home."""
        theirs = (await self.users_home(self._config.child_env)).tools
        home = theirs.home if _can_be_covered(theirs.home) else Path("/tmp")
        opened = _opened_by(self._config.current.sandbox)
        return self._bare(
            home,
            (
                *in_place("empty", home),
                *self._shown(theirs),
                *opened,
                *in_place("hide", self._layout.root),
            ),
        )

    async def _home(
        self,
        name: str,
        scripts: Mapping[str, str],
        share: tuple[str, ...],
        users: UsersHome,
        wanted: SandboxConfig,
    ) -> Home:
        is_confined = await self.confines(wanted.mode)
        home = Home(
            self._layout.home(name), name, scripts, share, users.tools, users.git, is_confined
        )
        await deferToThread(home.make)
        return home

    def _sandbox(
        self,
        home: Home,
        origin: Origin,
        passed: Iterable[str],
        own: tuple[Mount, ...] = (),
        urls: Iterable[str] = (),
    ) -> Sandbox:
        real, theirs, layout = home.path.resolve(), home.tools.home, self._layout
        wanted = origin.settings
        inside = theirs if _can_be_covered(theirs) else home.path
        # At the user's path, `~` and absolute paths agree. At its own, the daemon's paths do.
        views = dict.fromkeys(each.at for each in in_place("own", inside, home.path))
        cached = (each for each in home.tools.readable if each.is_relative_to(theirs / ".cache"))
        mounts = (
            *(Mount(view / "bin", "read", real / "bin") for view in views),
            *self._shown(home.tools),
            *(Mount(real / each.relative_to(theirs), "read", each) for each in cached),
            *in_place("read", layout.snapshots),
            *in_place("read", *{layout.agents} - {theirs, *theirs.parents}),
            *own,
            *_opened_by(wanted),
            *in_place("write", *(theirs / each for each in home.share)),
            *in_place("hide", layout.root),
            *(Mount(view, "own", real) for view in views),
        )
        base = self._config.child_env.keys()
        # In a git directory of its own, an install may set up whatever hooks it likes.
        needless = environment.NO_HOOK_INSTALLS.keys() - base
        return structs.replace(
            self._bare(inside, mounts),
            network=Network(wanted.ports, wanted.hosts, tuple(map(Target.of, urls))),
            withheld=frozenset(base - self._config.harmless_env().keys() | needless),
            passed=frozenset(passed),
            origin=origin,
        )

    def _is_outdated(self, origin: Origin | None) -> bool:
        config = self._config.current
        of_agents = (Origin(each.name, each.sandbox) for each in config.agents)
        return origin not in (Origin(None, config.sandbox), *of_agents)

    def _bare(self, home: Path, mounts: tuple[Mount, ...]) -> Sandbox:
        assert isinstance(self._found, Programs)
        return Sandbox(self._found, self.wall, home, mounts)

    def _shown(self, theirs: Tools) -> tuple[Mount, ...]:
        """The user's tools, and none of what may lie among them."""
        config = self._config.current
        keys = (Path(each.tls.key) for each in (config.broker, config.mcp, config.rpc) if each.tls)
        hidden = {self._layout.root, places.data_directory(self._config.environ)}
        hidden |= {
            *filter(None, [self.config_file]),
            *keys,
            *[checkout_of(Path(config.git_root))] * bool(config.git_root),
        }
        hidden -= {theirs.home, *theirs.home.parents}
        return (*in_place("read", *theirs.readable), *in_place("hide", *sorted(hidden)))


def mounts_of_own_directory(path: Path) -> tuple[Mount, ...]:
    """As a mount of its own, an agent's `output` cannot be swapped for a link."""
    output = path / "output"
    return (*in_place("own", path), *in_place("write", *[output] * (not output.is_symlink())))


def _opened_by(wanted: SandboxConfig) -> tuple[Mount, ...]:
    return (
        *in_place("read", *map(Path, wanted.read)),
        *in_place("write", *map(Path, wanted.write)),
    )


def _can_be_covered(home: Path) -> bool:
    return home.is_dir() and home != home.parent
