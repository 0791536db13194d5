"""What a config must satisfy beyond its types. Each check raises ValueError, naming the key."""

import ipaddress
import re
import time
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from bantou_tx.config import cron, of_runtimes
from bantou_tx.config.schema import (
    FORGE_BRANCH,
    AgentConfig,
    Brain,
    BrokerConfig,
    Config,
    ForgeConfig,
    SandboxConfig,
)
from bantou_tx.config.shape import quoted
from bantou_tx.errors import did_you_mean
from bantou_tx.times import SECOND

RESERVED_NAMES = ("human", "system")
UNSHAREABLE = (*of_runtimes.LOGINS, ".gitconfig", "bin")
"""The first hold logins that rotate, and the daemon writes the last two."""


def check(config: Config, home: Path) -> None:
    for section in ("broker", "mcp", "rpc"):
        for entry in getattr(config, section).allow:
            _check_network(entry, f"{section}.allow")
    if config.brain:
        _check_brain(config.brain)
    _check_landing(config)
    if config.forge:
        _check_forge(config, config.forge)
    _check_mesh(config.broker)
    _check_sandbox(config, config.sandbox, home, "sandbox")
    # Names become directories and branches, which macOS compares without case.
    taken: set[str] = set()
    for agent in config.agents:
        where = f"agents[{quoted(agent.name)}]"
        name = agent.name.lower()
        if name in RESERVED_NAMES:
            raise ValueError(f"{where}.name is reserved; it may not be human or system")
        if name in taken:
            raise ValueError(f"{where}.name is used twice; names must differ in more than case")
        taken.add(name)
        lines = {line: "crons" if line in agent.crons else "cron" for line in agent.cron_lines}
        _check_crons(lines, agent.timezone, where)
        _check_shares(agent, where)
        _check_sandbox(config, agent.sandbox, home, f"{where}.sandbox")
        _check_mcp_servers(agent)
        for runtime in sorted(agent.runtimes):
            of_runtimes.DECLARED[runtime].check(agent)
    _check_jobs(config)
    _check_fleet(config)


def _check_jobs(config: Config) -> None:
    team, names = [agent.name for agent in config.agents], [job.name for job in config.jobs]
    for job in config.jobs:
        where = f"jobs[{quoted(job.name)}]"
        if names.count(job.name) > 1:
            raise ValueError(f"{where}.name is used twice; give each job its own")
        if not team:
            raise ValueError(f"{where} has nobody to do its tasks; add an agent under `agents`")
        if job.agent not in (None, *team):
            raise ValueError(
                f"{where}.agent {quoted(job.agent)} is not in `agents`; use one of"
                f" {', '.join(team)}"
            )
        _check_crons({job.cron: "cron"} if job.cron else {}, job.timezone, where)


def _check_sandbox(config: Config, sandbox: SandboxConfig, home: Path, where: str) -> None:
    for key in ("read", "write"):
        if {Path(entry).resolve() for entry in getattr(sandbox, key)} & {home.resolve(), Path("/")}:
            raise ValueError(
                f"{where}.{key} may not hold your whole home, or /; name what is in it"
            )
    for port in {config.broker.port, config.mcp.port, config.rpc.port}.intersection(sandbox.ports):
        raise ValueError(f"{where}.ports may not hold {port}: there, an agent would pass for you")


def _check_mcp_servers(agent: AgentConfig) -> None:
    for name, server in agent.mcp_servers.items():
        where = f"mcpServers.{name}"
        if name == "bantou":
            raise ValueError(f"{where} is the daemon's own; choose another name")
        if bool(server.command) == bool(server.url):
            raise ValueError(f"{where} needs either a command or a url")
        if server.url and not _names_a_host(server.url):
            raise ValueError(f"{where}.url must name a host, as https://tools.example/mcp does")
        if server.type and (server.type == "stdio") != bool(server.command):
            raise ValueError(f'{where}.type must be "stdio" with a command, and not with a url')


def _names_a_host(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _check_fleet(config: Config) -> None:
    """These texts may hold a password, so no error quotes them."""
    if config.store and not config.store.startswith(("postgresql://", "postgres://")):
        raise ValueError("store must be a postgresql:// URL; leave it out for SQLite")
    if config.store and config.broker.mesh == "on" and not config.broker.id:
        raise ValueError("a fleet is one broker to the mesh: give all its daemons one broker.id")
    if config.git_remote and not (config.store and config.git_root):
        raise ValueError("gitRemote needs store and gitRoot: it carries worktrees between hosts")
    if re.match(r"-|https?://[^/]*@|\w+://[^/@]*:[^/@]*@", config.git_remote):
        raise ValueError(
            "gitRemote must be a remote's name, or a URL without a password or token;"
            " give git those through a credential helper"
        )


def _check_landing(config: Config) -> None:
    landing, prefix = config.landing, config.worktree.branch_prefix
    if landing.branch.startswith(prefix):
        raise ValueError(f"landing.branch may not start with {quoted(prefix)}, as agents' do")
    if landing.output_branch in (landing.branch, landing.base):
        raise ValueError("landing.outputBranch must be a branch of its own: it holds only output/")
    if landing.pull_request and not landing.push:
        raise ValueError('landing.pullRequest needs landing.push, such as "origin"')


def _check_forge(config: Config, forge: ForgeConfig) -> None:
    names = [agent.name for agent in config.agents]
    if not (config.git_root and (names or config.store)):
        raise ValueError("forge needs gitRoot and agents, who work on its issues there")
    if config.landing.push or config.landing.branch != FORGE_BRANCH:
        raise ValueError(
            "with forge, each task becomes a pull request of its own: remove landing.branch,"
            " landing.push and landing.pullRequest. landing.base names the branch that they go to"
        )
    # In a fleet, another host's config may have that agent.
    if forge.assignee and forge.assignee not in names and not config.store:
        hint = did_you_mean(forge.assignee, names)
        raise ValueError(f"forge.assignee {quoted(forge.assignee)} is none of the agents{hint}")
    if forge.url and not (_names_a_host(forge.url) and set("@?#").isdisjoint(forge.url)):
        raise ValueError("forge.url must be its front page, such as https://git.example.org")


def _check_mesh(broker: BrokerConfig) -> None:
    if broker.mesh == "on" and not broker.token:
        raise ValueError("broker.mesh needs broker.token: a long random one, the same on each host")
    if broker.peers and broker.mesh == "off":
        raise ValueError('broker.peers needs "mesh": "on"')
    try:
        _ = broker.peer_urls
    except ValueError as entry:
        raise ValueError(
            'broker.peers must hold hosts or URLs, such as "desk:7901" or "https://desk",'
            f" not {quoted(str(entry))}"
        ) from None


def _check_network(entry: str, where: str) -> None:
    try:
        ipaddress.ip_network(entry, strict=False)
    except ValueError:
        raise ValueError(
            f'{where} must hold addresses or networks, such as "192.168.1.0/24",'
            f" not {quoted(entry)}"
        ) from None


def _check_brain(brain: Brain) -> None:
    if brain.url and brain.token:
        raise ValueError("brain takes a url or db9's token, not both; remove one")
    # A stray @ or / would turn a part of the password into a host, which errors name.
    if brain.url and not re.fullmatch(r"postgres(ql)?://([^/@]*@)?[^@?]*(\?[^@]*)?", brain.url):
        raise ValueError(
            "brain.url must look like postgresql://user:password@host/database,"
            " with %40 for any other @ and %2F for a / in the password"
        )


def _check_crons(lines: dict[str, str], timezone: str | None, where: str) -> None:
    """`lines` gives the key that has each."""
    try:
        cron.zone(timezone)
    except ValueError as error:
        raise ValueError(f"{where}.timezone {quoted(timezone)}: {error}") from None
    for line, key in lines.items():
        field = f"{where}.{key} {quoted(line)}"
        try:
            firing = cron.next_after(line, timezone, int(time.time()) * SECOND)
        except ValueError as error:
            raise ValueError(f"{field}: {error}") from None
        if firing is None:
            raise ValueError(f"{field}: no date matches, so it would never fire")


def _check_shares(agent: AgentConfig, where: str) -> None:
    for entry in agent.share:
        parts = PurePosixPath(entry).parts
        if not parts or parts[0] in ("/", "~") or ".." in parts:
            raise ValueError(
                f'{where}.share must hold paths relative to your home, such as ".npmrc",'
                f" not {quoted(entry)}"
            )
        if parts[0].lower() in UNSHAREABLE:
            raise ValueError(
                f"{where}.share may not hold {quoted(entry)}:"
                f" the daemon itself provides {', '.join(UNSHAREABLE)}"
            )
