"""Claude's keys in the config."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from bantou_tx.config.kinds import Argument, Text
from bantou_tx.config.runtime_settings import RuntimeSettings

if TYPE_CHECKING:
    from bantou_tx.config.schema import AgentConfig

USUAL_PERMISSION_MODE = "auto"
"""It holds outside our sandbox, unless the config names another."""
NO_KEY = "none"
"""What an endpoint that needs no key is sent in place of one."""
LASTING_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"

PermissionMode = Literal["auto", "acceptEdits", "bypassPermissions", "manual", "dontAsk", "plan"]


class ClaudeSettings(RuntimeSettings, frozen=True):
    credentials = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", LASTING_TOKEN)
    prefixes = ("ANTHROPIC", "CLAUDE")
    harmless = (
        *("CLAUDE_CONFIG_DIR", "CLOUD_ML_REGION", "ANTHROPIC_VERTEX_PROJECT_ID"),
        *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"),
    )
    logins = (".claude", ".claude.json")

    claude: Annotated[Text, Meta(description="The Claude Code executable.")] = "claude"
    permission_mode: Annotated[
        PermissionMode | None,
        Meta(
            description="Claude's `--permission-mode`. Default: `auto`; in the sandbox, no check."
        ),
    ] = None
    allowed_tools: Annotated[
        tuple[Argument, ...], Meta(description="Claude's `--allowedTools`.")
    ] = ()
    disallowed_tools: Annotated[
        tuple[Argument, ...], Meta(description="Claude's `--disallowedTools`.")
    ] = ()
    extra_args: Annotated[
        tuple[Argument, ...], Meta(description="More arguments for Claude; they come last and win.")
    ] = ()
    cap_bash_sandbox: Annotated[
        bool, Meta(description="Leave Claude's Bash sandbox as it is set; it ends a cap's workers.")
    ] = False

    @classmethod
    def adapt(cls, env: dict[str, str], agent: "AgentConfig", for_all: Mapping[str, str]) -> None:
        env.setdefault("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
        if not (agent.base_url or agent.api_key):
            return
        for name in (*cls.credentials, "ANTHROPIC_CUSTOM_HEADERS"):
            if agent.env.get(name) in (None, for_all.get(name)):
                env.pop(name, None)
        if agent.base_url:
            env["ANTHROPIC_BASE_URL"] = agent.base_url
        # With no key at all, claude would send the user's subscription login there.
        if agent.api_key or not any(env.get(name) for name in cls.credentials):
            env["ANTHROPIC_AUTH_TOKEN"] = agent.api_key or NO_KEY


SETTINGS = ClaudeSettings
