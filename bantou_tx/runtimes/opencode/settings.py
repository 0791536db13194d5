"""OpenCode's keys in the config."""

from typing import TYPE_CHECKING, Annotated, NamedTuple

from msgspec import Meta

from bantou_tx.config.kinds import Text
from bantou_tx.config.runtime_settings import RuntimeSettings
from bantou_tx.runtimes.acp.settings import refuse_endpoint, refuse_shares

if TYPE_CHECKING:
    from bantou_tx.config.schema import AgentConfig


class Provider(NamedTuple):
    host: str
    keys: tuple[str, ...]
    """The variables that may hold its key."""


PROVIDERS = {
    "anthropic": Provider("api.anthropic.com", ("ANTHROPIC_API_KEY",)),
    "openai": Provider("api.openai.com", ("OPENAI_API_KEY",)),
    "google": Provider(
        "generativelanguage.googleapis.com", ("GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY")
    ),
    "opencode": Provider("opencode.ai", ("OPENCODE_API_KEY",)),
    "openrouter": Provider("openrouter.ai", ("OPENROUTER_API_KEY",)),
    "cerebras": Provider("api.cerebras.ai", ("CEREBRAS_API_KEY",)),
    "deepseek": Provider("api.deepseek.com", ("DEEPSEEK_API_KEY",)),
    "groq": Provider("api.groq.com", ("GROQ_API_KEY",)),
    "mistral": Provider("api.mistral.ai", ("MISTRAL_API_KEY",)),
    "xai": Provider("api.x.ai", ("XAI_API_KEY",)),
}
"""The usual ones."""
CONFIG = ".config/opencode"
DATA = ".local/share/opencode"


class OpenCodeSettings(RuntimeSettings, frozen=True):
    credentials = tuple(key for provider in PROVIDERS.values() for key in provider.keys)
    prefixes = ("OPENCODE",)
    harmless = ("OPENCODE_CONFIG",)

    opencode: Annotated[Text, Meta(description="The OpenCode executable.")] = "opencode"

    @classmethod
    def check(cls, agent: "AgentConfig") -> None:
        refuse_endpoint(agent, "name the provider in your opencode.json, and its model here")
        refuse_shares(agent, CONFIG, DATA)


SETTINGS = OpenCodeSettings
