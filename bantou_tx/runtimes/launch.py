"""All that a CLI is started with."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import urlencode

from msgspec import Struct, structs

from bantou_tx.config.schema import McpServer, Settings
from bantou_tx.sandbox.mounts import Mount
from bantou_tx.sandbox.network import Target
from bantou_tx.sandbox.sandbox import Sandbox

# The same for every role: tools come first in a request, so any difference forfeits its cache.
USUAL_TOOLS = ("agent_send",)


class Team(Struct, frozen=True):
    """What a team agent gets and a cap does not."""

    home: Path
    """Its `$HOME`, which exists. The runtime decides where the CLI's config and login are."""
    user_home: Path
    mcp_url: str
    """Holds the agent's credential, so it stays out of argv and logs."""
    skills: Path
    """A read-only directory of `<name>/SKILL.md`."""
    commands: tuple[str, ...]
    """Command prefixes, such as `git commit`, that run unasked and can reach the daemon."""
    writable: tuple[Path, ...] = ()
    """Where it may edit, beside its cwd."""
    mcp_servers: dict[str, McpServer] = {}
    loaded_tools: tuple[str, ...] = ()
    """Those of the daemon's that each request describes, beside the usual. It can find the rest."""
    shared: Path | None = None
    """Where the agents in sandboxes keep the locks of a login that they share."""

    def tools_url(self, how: Literal["load", "only"]) -> str:
        """For a CLI that can search for the other tools, or for one that cannot."""
        return f"{self.mcp_url}?{urlencode([(how, ','.join(USUAL_TOOLS + self.loaded_tools))])}"


class Launch(Struct, frozen=True, kw_only=True):
    """A warm process serves a turn only if it was started from an equal launch."""

    runtime: str
    settings: Settings
    owner: str
    """Names the agent among all on this machine."""
    cwd: Path
    log_dir: Path
    """Stdout goes to `<log_dir>/<session id>.jsonl`."""
    env: dict[str, str]
    """The whole environment, with `settings.env` already laid over it."""
    system_prompt: str
    """Added to the CLI's own."""
    role: str = ""
    """What follows that, and differs from one agent to the next."""
    model: str | None = None
    team: Team | None = None
    sandbox: Sandbox | None = None
    keeps_workers: bool = False
    """Spare, on stopping, the processes that it has detached."""

    @property
    def instructions(self) -> str:
        return "\n\n".join(filter(None, (self.system_prompt, self.role)))


class Needs(Struct, frozen=True):
    """What a CLI must have in a sandbox to reach its model."""

    variables: frozenset[str] = frozenset()
    services: tuple[Target, ...] = ()
    mounts: tuple[Mount, ...] = ()

    def added_to(self, sandbox: Sandbox) -> Sandbox:
        assert sandbox.network
        services = sandbox.network.services + self.services
        return structs.replace(
            sandbox.with_mounts(*self.mounts),
            withheld=sandbox.withheld - self.variables,
            network=structs.replace(sandbox.network, services=services),
        )


def services_at(urls: Iterable[str]) -> tuple[Target, ...]:
    """One that is malformed is left for the CLI to complain of."""
    found = []
    for url in urls:
        with suppress(ValueError):
            found.append(Target.of(url))
    return tuple(found)
