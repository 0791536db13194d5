"""Who would run which CLI, with which settings and environment."""

import os
import shutil
from collections.abc import Iterable, Mapping

from msgspec import Struct

from bantou_tx.caps.state_file import RUNTIME
from bantou_tx.config import places
from bantou_tx.config.load import Loaded
from bantou_tx.config.schema import AgentConfig, Settings
from bantou_tx.runtimes.claude import login
from bantou_tx.runtimes.codex.login import has_own_provider
from bantou_tx.workspace import environment
from bantou_tx.workspace.layout import Layout

CAPS = "caps"


class AgentEnvironment(Struct, frozen=True):
    name: str
    runtime: str
    settings: Settings
    env: dict[str, str]
    """With the user's own `HOME`, since an agent's may not exist yet."""
    is_relied_on: bool
    """A team's daemon offers caps too, but may never be asked for one."""
    is_fallback: bool = False

    @property
    def program(self) -> str:
        return str(getattr(self.settings, self.runtime))

    @property
    def path(self) -> str | None:
        return shutil.which(self.program, path=self.env.get("PATH", os.defpath))

    @property
    def has_own_endpoint(self) -> bool:
        agent = self.settings
        is_given = isinstance(agent, AgentConfig) and bool(agent.base_url or agent.api_key)
        return is_given and self.runtime == "claude"

    @property
    def has_own_provider(self) -> bool:
        home, arguments = places.home(self.env), self.settings.codex_args
        return self.runtime == "codex" and has_own_provider(self.env, home, arguments)


def of(loaded: Loaded, env: Mapping[str, str]) -> list[AgentEnvironment]:
    config = loaded.config
    layout, home = Layout(config), {"HOME": str(places.home(env))}
    agents = [
        AgentEnvironment(
            CAPS, RUNTIME, config.session, {**env, **config.session.env}, not loaded.is_team
        )
    ]
    for agent in config.agents:
        own = environment.for_agent(config, layout, env, agent.name, agent) | home
        stored = login.stored(*login.stored_in(own, places.home(env)))
        own = stored.completing(own, places.home(env))
        agents.append(AgentEnvironment(agent.name, agent.runtime, agent, own, not config.headless))
    return agents + [
        AgentEnvironment(
            f"{s.name} (fallback)", other, s.settings, s.env, s.is_relied_on, is_fallback=True
        )
        for s in agents
        if (other := s.settings.fallback and s.settings.fallback.runtime) and other != s.runtime
    ]


def names(agents: Iterable[AgentEnvironment]) -> str:
    return ", ".join(agent.name for agent in agents)
