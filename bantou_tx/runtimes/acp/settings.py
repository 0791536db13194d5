"""The keys in the config for agents that speak ACP."""

import itertools
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from msgspec import Meta

from bantou_tx.config.kinds import Argument, Text
from bantou_tx.config.runtime_settings import RuntimeSettings

if TYPE_CHECKING:
    from bantou_tx.config.schema import AgentConfig


class AcpSettings(RuntimeSettings, frozen=True):
    overrides: ClassVar = {"BANTOU_ACP": "session.acp"}

    acp: Annotated[
        tuple[Text, ...],
        Meta(description='For the runtime `acp`: the command, such as `["goose", "acp"]`.'),
    ] = ()
    acp_auth: Annotated[
        Argument,
        Meta(description="The id of the method by which an ACP agent logs in when it asks to."),
    ] = ""
    acp_permissions: Annotated[
        Literal["ask", "allow"] | None,
        Meta(
            description="For what an ACP agent requests. Default: `ask`; in the sandbox, `allow`."
        ),
    ] = None

    @classmethod
    def check(cls, agent: "AgentConfig") -> None:
        if not cls.of(agent).acp:
            raise ValueError(
                f'{agent.name} has the runtime "acp", and so needs the key "acp": the command that'
                ' starts its agent, such as ["goose", "acp"]. `--acp` gives it too'
            )
        refuse_endpoint(agent, "give its agent the variables that it reads, in env")


def refuse_endpoint(agent: "AgentConfig", advice: str) -> None:
    """To ignore these would send the code to a model that the user did not mean."""
    if (agent.base_url or agent.api_key) and agent.runtime != "claude":
        raise ValueError(f"{agent.name}: baseUrl and apiKey are for claude alone; {advice}")


def refuse_shares(agent: "AgentConfig", *written: str) -> None:
    """The daemon writes these directories in the agent's home, so the user's cannot be there."""
    for entry, own in itertools.product(agent.share, written):
        if PurePath(own).is_relative_to(entry) or PurePath(entry).is_relative_to(own):
            raise ValueError(
                f'{agent.name}: share may not hold "{entry}": the daemon itself provides {own},'
                " with your login and model"
            )


SETTINGS = AcpSettings
