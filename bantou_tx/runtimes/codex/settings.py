"""Codex's keys in the config."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from msgspec import Meta

from bantou_tx.config.kinds import Argument, Text
from bantou_tx.config.runtime_settings import RuntimeSettings

if TYPE_CHECKING:
    from bantou_tx.config.schema import AgentConfig

USUAL_SANDBOX = "workspace-write"
"""It holds outside our sandbox, unless the config names another."""


class CodexSettings(RuntimeSettings, frozen=True):
    credentials = ("CODEX_API_KEY", "OPENAI_API_KEY")
    prefixes = ("OPENAI", "CODEX")
    harmless = ("CODEX_HOME",)
    certificates = ("CODEX_CA_CERTIFICATE",)
    libraries = ("codex-resources",)
    logins = (".codex",)
    model_variable = "WANMAN_CODEX_MODEL"
    overrides: ClassVar = {
        "WANMAN_CODEX_REASONING_EFFORT": "session.codexEffort",
        "WANMAN_CODEX_FAST": "session.codexFast",
    }

    codex: Annotated[Text, Meta(description="The Codex executable.")] = "codex"
    codex_sandbox: Annotated[
        Literal["read-only", "workspace-write", "danger-full-access"] | None,
        Meta(description="Codex's own sandbox. Default: `workspace-write`; in ours, none."),
    ] = None
    codex_network: Annotated[bool, Meta(description="Open Codex's sandbox to the network.")] = False
    codex_effort: Annotated[
        Literal["low", "medium", "high", "xhigh"] | None,
        Meta(description="Codex's reasoning effort."),
    ] = None
    codex_fast: Annotated[bool, Meta(description="Use Codex's fast service tier.")] = False
    codex_args: Annotated[
        tuple[Argument, ...], Meta(description="More arguments for `codex app-server`.")
    ] = ()

    @classmethod
    def check(cls, agent: "AgentConfig") -> None:
        for name, server in agent.mcp_servers.items():
            if server.type == "sse":
                raise ValueError(
                    f'mcpServers.{name}: Codex, which runs {agent.name}, has no "sse"; use "http"'
                )


SETTINGS = CodexSettings
