import subprocess
from types import SimpleNamespace

import msgspec
from twisted.internet.defer import Deferred
from twisted.trial.unittest import TestCase

from bantou_tx.agents.host import Host
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import AgentConfig, Config
from bantou_tx.daemon.core import open_workplaces
from bantou_tx.errors import Refusal
from bantou_tx.workspace.agent_directories import AgentDirectories
from bantou_tx.workspace.layout import Layout
from tests.config.files import agent
from tests.support.git import ISOLATED
from tests.support.runner import new_git, unannounced
from tests.support.store import open_store, scratch

URL = "http://127.0.0.1:1/agent/it's-secret"


def shell(place, script):
    """Runs as the agent would, and returns stdout."""
    done = subprocess.run(
        ["/bin/sh", "-ec", script], cwd=place.cwd, env=place.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class DirectoriesTestCase(TestCase):
    def setUp(self):
        self.user = scratch(self) / "the user's home"
        self.user.mkdir()
        self.env = ISOLATED | {"HOME": str(self.user)}
        self.keys = {"workspace": str(self.user / "work space")}
        self.start()

    def start(self, **keys):
        """As a new daemon would, with these keys added to the config."""
        self.keys |= keys
        config = msgspec.convert(self.keys, Config)
        self.layout = Layout(config)
        self.layout.create()
        live, git = LiveConfig(config, self.env), new_git(self, config.git_root, self.env)
        store = open_store(self, git.runner.clock, scratch(self) / "bantou.db")
        self.workplaces = open_workplaces(store, Host(), live, self.layout, git)
        provider = self.workplaces.worktrees.private.provider
        self.directories = AgentDirectories(live, self.layout, provider)

    def prepare(self, name="dev", template=None, url=URL, guide=None, **fields):
        definition = msgspec.convert(agent(template or name, **fields), AgentConfig)
        return Deferred.fromCoroutine(self._prepare(name, definition, url, guide))

    async def _prepare(self, name, definition, url, guide):
        own = await self.directories.prepare(name, definition, url, guide)
        place = await self.workplaces.provide(name, "", own.surroundings, unannounced)
        return SimpleNamespace(
            **msgspec.structs.asdict(own),
            env=own.surroundings.env,
            cwd=place.cwd if place else own.directory,
        )

    async def refusal(self, *args, **fields):
        return str(await self.assertFailure(self.prepare(*args, **fields), Refusal))
