"""Who would run which CLI, with which settings and environment."""

import os
import shutil
from collections.abc import Iterable, Mapping

from msgspec import Struct

from bantou_tx.caps.state_file import RUNTIME
from bantou_tx.config import places
from bantou_tx.config.load import Loaded
from bantou_tx.config.of_runtimes import command_of
from bantou_tx.config.schema import AgentConfig, Settings
from bantou_tx.runtimes.registry import RUNTIMES, model_for
from bantou_tx.runtimes.runtime import Runtime, Setup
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
        return command_of(self.settings, self.runtime)[0]

    @property
    def path(self) -> str | None:
        return shutil.which(self.program, path=self.env.get("PATH", os.defpath))

    @property
    def kind(self) -> Runtime:
        return RUNTIMES[self.runtime]

    @property
    def model(self) -> str | None:
        if self.is_fallback or not isinstance(self.settings, AgentConfig):
            return None
        return model_for(self.runtime, self.settings.model, self.env)

    @property
    def setup(self) -> Setup:
        home = places.home(self.env)
        return Setup(self.settings, self.env, home, self.name == CAPS, model=self.model)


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
        for runtime in agent.runtimes:
            own = RUNTIMES[runtime].as_if_lent(own, places.home(env))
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
