"""OpenCode's keys in the config."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from bantou_tx.config.kinds import Text
from bantou_tx.config.runtime_settings import RuntimeSettings
from bantou_tx.runtimes.acp.settings import refuse_endpoint

if TYPE_CHECKING:
    from bantou_tx.config.schema import AgentConfig

PROVIDERS = {
    "anthropic": ("ANTHROPIC_API_KEY", "api.anthropic.com"),
    "openai": ("OPENAI_API_KEY", "api.openai.com"),
    "google": ("GEMINI_API_KEY", "generativelanguage.googleapis.com"),
    "opencode": ("OPENCODE_API_KEY", "opencode.ai"),
    "openrouter": ("OPENROUTER_API_KEY", "openrouter.ai"),
    "cerebras": ("CEREBRAS_API_KEY", "api.cerebras.ai"),
    "deepseek": ("DEEPSEEK_API_KEY", "api.deepseek.com"),
    "groq": ("GROQ_API_KEY", "api.groq.com"),
    "mistral": ("MISTRAL_API_KEY", "api.mistral.ai"),
    "xai": ("XAI_API_KEY", "api.x.ai"),
}
"""The usual ones, with the variable of each one's key and the host of its API."""


class OpenCodeSettings(RuntimeSettings, frozen=True):
    credentials = (*(key for key, _ in PROVIDERS.values()), "GOOGLE_GENERATIVE_AI_API_KEY")
    prefixes = ("OPENCODE",)
    harmless = ("OPENCODE_CONFIG",)

    opencode: Annotated[Text, Meta(description="The OpenCode executable.")] = "opencode"

    @classmethod
    def check(cls, agent: "AgentConfig") -> None:
        refuse_endpoint(agent, "name the provider in your opencode.json, and its model here")


SETTINGS = OpenCodeSettings
