"""Gemini CLI's keys in the config."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from bantou_tx.config.kinds import Text
from bantou_tx.config.runtime_settings import RuntimeSettings
from bantou_tx.runtimes.acp.settings import refuse_endpoint, refuse_shares

if TYPE_CHECKING:
    from bantou_tx.config.schema import AgentConfig

DIRECTORY = ".gemini"
VERTEX = "GOOGLE_GENAI_USE_VERTEXAI"


class GeminiSettings(RuntimeSettings, frozen=True):
    credentials = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    prefixes = ("GEMINI",)
    harmless = ("GEMINI_CLI_HOME", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", VERTEX)

    gemini: Annotated[Text, Meta(description="The Gemini CLI executable.")] = "gemini"

    @classmethod
    def check(cls, agent: "AgentConfig") -> None:
        refuse_endpoint(agent, "set GOOGLE_GEMINI_BASE_URL and GEMINI_API_KEY in its env")
        refuse_shares(agent, DIRECTORY)


SETTINGS = GeminiSettings
