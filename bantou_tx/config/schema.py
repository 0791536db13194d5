"""Every key of the config file. The reference in docs/ is written from these descriptions."""

import re
from typing import Annotated, Literal
from urllib.parse import SplitResult, urlsplit

from msgspec import Meta, field

from bantou_tx.config.kinds import (
    Amount,
    Argument,
    Count,
    Name,
    Port,
    Positive,
    Section,
    Text,
    Url,
    Variable,
    matching,
)
from bantou_tx.config.of_runtimes import DEFAULT_RUNTIME, RuntimeKeys, RuntimeName
from bantou_tx.times import DAY, HOUR, MINUTE

MB = 1024 * 1024
"""The unit of the keys that end in `Mb`."""
COMMAND_PATTERN = r"^[\w./][\w./@:=+ -]*\Z"
BROKER_PATTERN = r"(https?://)?(\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::(\d{1,5}))?/?"
BROKER_PORT = 7901
FORGE_BRANCH = "bantou-base"
"""With a forge this is the integration branch, and is only a copy of the base there."""

Branch = Annotated[
    str, matching(r"^(?!.*(\.\.|//|/\.))\w[\w./-]*\Z", "a name of a branch, such as team/main")
]
CommandPrefix = Annotated[
    str,
    matching(COMMAND_PATTERN, "a command's first words, with no quote or shell syntax"),
]
HostPattern = Annotated[
    str,
    matching(
        r"^(\*|(\*\.)?[\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*)\Z",
        "a host such as pypi.org, *.example.com or 10.0.0.5, with no scheme or port, or *",
    ),
]

Lifecycle = Literal["24/7", "on-demand", "idle_cached"]
ForgeKind = Literal["github", "gitea", "forgejo"]


class TlsConfig(Section, frozen=True):
    cert: Annotated[Text, Meta(description="PEM file of the certificate, then its chain.")]
    key: Annotated[Text, Meta(description="PEM file of its private key.")]


class ListenerConfig(Section, frozen=True):
    port: Annotated[Port | None, Meta(description="TCP port; 0 takes a free one.")] = None
    bind: Annotated[Text, Meta(description="Address to listen on.")] = "127.0.0.1"
    allow: Annotated[
        tuple[Text, ...], Meta(description="Addresses and networks that need no token.")
    ] = ()
    hosts: Annotated[
        tuple[Text, ...], Meta(description="More host names that those callers may use.")
    ] = ()
    tls: TlsConfig | None = None


class BrokerConfig(ListenerConfig, frozen=True):
    discovery: Annotated[
        Literal["on", "off"], Meta(description="Answer UDP searches for a broker.")
    ] = "on"
    discovery_port: Annotated[Port, Meta(description="UDP port for those searches.")] = 7902
    token: Annotated[str, Meta(description="Bearer token that every POST must carry.")] = ""
    id: Annotated[str, Meta(description="The broker's name; the host name if empty.")] = ""
    keep_mail_ms: Annotated[
        Positive, Meta(description="How long mail waits for a removed peer or a host to come back.")
    ] = DAY
    mesh: Annotated[
        Literal["on", "off"],
        Meta(description="Share peers and mail with other brokers; `bind` then defaults to all."),
    ] = "off"
    peers: Annotated[
        tuple[Text, ...],
        Meta(description="Brokers to trust with the token, as `host[:port]` or a URL."),
    ] = ()
    ca: Annotated[
        str, Meta(description="PEM file that signs other brokers' certificates; else the system's.")
    ] = ""

    @property
    def peer_urls(self) -> list[str]:
        """Raises ValueError with an entry that is malformed."""
        urls = []
        for entry in self.peers:
            parts = re.fullmatch(BROKER_PATTERN, entry, re.ASCII)
            if not parts or not 0 < int(parts[3] or BROKER_PORT) < 65536:
                raise ValueError(entry)
            urls.append(f"{parts[1] or 'http://'}{parts[2]}:{parts[3] or BROKER_PORT}")
        return list(dict.fromkeys(urls))


class Fallback(Section, frozen=True):
    model: Annotated[Text | None, Meta(description="Model to use during a usage limit.")] = None
    runtime: Annotated[
        RuntimeName | None, Meta(description="Runtime to use during a usage limit.")
    ] = None


class Settings(RuntimeKeys, frozen=True):
    """How an agent runs. `session` sets these for all, and a team agent may repeat any of them."""

    timeout_ms: Annotated[Positive, Meta(description="Time limit of a turn.")] = 30 * MINUTE
    silence_ms: Annotated[
        Positive, Meta(description="A turn that prints nothing for this long is timed out.")
    ] = 15 * MINUTE
    max_retries: Annotated[
        Count, Meta(description="Further tries after a timeout or a failure to start.")
    ] = 1
    env: Annotated[
        dict[Variable, Argument],
        Meta(description="Environment variables to add for the agent."),
    ] = {}
    fallback: Fallback | None = None


class Warm(Section, frozen=True):
    max: Annotated[Count, Meta(description="Most idle CLIs kept running for a quick start.")] = 8
    idle_ms: Annotated[Positive, Meta(description="How long an idle process is kept.")] = (
        30 * MINUTE
    )
    min_free_mb: Annotated[
        Count, Meta(description="Idle processes are ended while less memory than this is free.")
    ] = 512


class SessionConfig(Settings, frozen=True):
    warm: Warm = Warm()
    max_concurrent: Annotated[Positive, Meta(description="Most turns running at once.")] = 8
    resume_within_ms: Annotated[
        Count, Meta(description="A cap's turn that was cut off longer ago than this fails.")
    ] = 35 * MINUTE


class Limit(Section, frozen=True):
    usd: Annotated[
        Amount | None,
        Meta(
            description="Dollars. Without `tokens`, 250,000 tokens that have no price count as one."
        ),
    ] = None
    tokens: Annotated[
        Positive | None, Meta(description="Input, output and cache writes; not cache reads.")
    ] = None


class Budget(Section, frozen=True):
    """Unless it has a limit per day or in all, work that is billed to a key stops at $50 a day.

    `"budget": "none"` lifts that.
    """

    per_turn: Limit = Limit()
    per_agent_per_day: Limit = Limit()
    per_day: Limit = Limit()
    total: Limit = Limit()


def limits_of(budget: Budget | Literal["none"]) -> Budget:
    return Budget() if budget == "none" else budget


class SandboxConfig(Section, frozen=True):
    """An agent's `read`, `write` and `ports` add to those at the top. Its others replace them."""

    mode: Annotated[
        Literal["auto", "on", "off"],
        Meta(description="`auto`: use the sandbox where it works. `on`: do not start without it."),
    ] = "auto"
    read: Annotated[tuple[Text, ...], Meta(description="More paths that may be read.")] = ()
    write: Annotated[tuple[Text, ...], Meta(description="More paths that may be written.")] = ()
    ports: Annotated[
        tuple[Annotated[int, Meta(ge=1024, le=65535)], ...],
        Meta(description="TCP ports of this machine that may be reached."),
    ] = ()
    hosts: Annotated[
        tuple[HostPattern, ...],
        Meta(description="If not empty, the only hosts that may be reached. `*` is the internet."),
    ] = ()


class McpServer(Section, frozen=True):
    type: Annotated[
        Literal["stdio", "http", "sse"] | None,
        Meta(description="Default: `stdio` with a `command`, `http` with a `url`."),
    ] = None
    command: Annotated[Argument, Meta(description="The MCP server's program.")] = ""
    args: Annotated[tuple[Argument, ...], Meta(description="That program's arguments.")] = ()
    env: Annotated[dict[Variable, Argument], Meta(description="Its environment variables.")] = {}
    url: Annotated[Url | None, Meta(description="Its address, if it has no `command`.")] = None
    headers: Annotated[dict[Text, Argument], Meta(description="Sent with each request.")] = {}


class AgentConfig(Settings, frozen=True, kw_only=True):
    name: Annotated[Name, Meta(description="What commands and messages call it.")]
    system_prompt: Annotated[str, Meta(description="Tells the agent its role.")]
    starter_guide: Annotated[
        Literal["lead", "dev", "reviewer", "writer", "ops"] | None,
        Meta(description="The bundled guide that it starts with, if `roleGuides` has none for it."),
    ] = None
    lifecycle: Annotated[
        Lifecycle,
        Meta(
            description="`on-demand` runs for mail, in a new session each time. `idle_cached`"
            " keeps its session. `24/7` also starts by itself."
        ),
    ]
    model: Annotated[Text, Meta(description="`high`, `standard` or a model's name.")]
    runtime: Annotated[RuntimeName, Meta(description="The CLI that runs it.")] = DEFAULT_RUNTIME
    crons: Annotated[tuple[Text, ...], Meta(description="Cron lines that wake it.")] = ()
    cron: Annotated[Text | None, Meta(description="One more cron line.")] = None
    timezone: Annotated[
        Text | None, Meta(description="Time zone of its cron lines; the machine's if unset.")
    ] = None
    events: Annotated[tuple[Text, ...], Meta(description="Event types that wake it.")] = ()
    base_url: Annotated[str, Meta(description="Becomes its `ANTHROPIC_BASE_URL`.")] = ""
    api_key: Annotated[str, Meta(description="Becomes its `ANTHROPIC_AUTH_TOKEN`.")] = ""
    share: Annotated[
        tuple[Text, ...],
        Meta(description="Paths in your home, such as `.npmrc`, that it may use and change."),
    ] = ()
    commands: Annotated[
        tuple[CommandPrefix, ...],
        Meta(description="More commands that it may run unasked, such as `npm test`."),
    ] = ()
    sandbox: SandboxConfig = SandboxConfig()
    mcp_servers: dict[Name, McpServer] = {}
    load_tools: Annotated[
        tuple[Text, ...],
        Meta(description="More of the daemon's tools to describe in each request, or `*` for all."),
    ] = ()
    compact_at_tokens: Annotated[
        Count,
        Meta(
            description="With `idle_cached`, summarize a session this large. 0: leave"
            " it to the CLI."
        ),
    ] = 60_000
    label: Annotated[
        str, Meta(description="In a fleet, it runs only on a host with this label or name.")
    ] = ""

    @property
    def runtimes(self) -> set[str]:
        return {self.runtime, (self.fallback and self.fallback.runtime) or self.runtime}

    @property
    def cron_lines(self) -> tuple[str, ...]:
        return (*self.crons, self.cron) if self.cron else self.crons


class Worktree(Section, frozen=True):
    virtualenv: Annotated[
        str, Meta(description="Your Python virtualenv. Each worktree gets its own on top of it.")
    ] = ""
    copy: Annotated[
        tuple[Text, ...],
        Meta(
            description="`.gitignore` patterns of files to copy into a new worktree,"
            " such as `.env`."
        ),
    ] = ()
    setup: Annotated[
        Text | tuple[Text, ...],
        Meta(description="Shell commands to run in a worktree when it is new or gets a new task."),
    ] = ()
    branch_prefix: Annotated[
        Branch, Meta(description="What the branches of agents and tasks start with.")
    ] = "bantou/"


class LandingConfig(Section, frozen=True):
    branch: Annotated[Branch, Meta(description="The branch that approved changes go to.")] = (
        "bantou-integration"
    )
    base: Annotated[
        Branch | None,
        Meta(
            description="Where work starts, such as `origin/main`."
            " Default: the branch that you had checked out."
        ),
    ] = None
    keep: Annotated[
        tuple[Text, ...], Meta(description="`.gitignore` patterns of files kept between checks.")
    ] = ()
    check: Annotated[
        Argument, Meta(description="A shell command that must pass before a change lands.")
    ] = ""
    timeout_ms: Annotated[Positive, Meta(description="Time limit of a check, also a task's.")] = (
        15 * MINUTE
    )
    env: Annotated[
        dict[Variable, Argument],
        Meta(description="Variables for checks, which otherwise get no secret."),
    ] = {}
    reviewer: Annotated[
        Name | None,
        Meta(
            description="The agent that reviews changes. Default: `cto`, `reviewer`, or else you."
        ),
    ] = None
    push: Annotated[
        Argument, Meta(description="A remote to push the branch to after each landing.")
    ] = ""
    pull_request: Annotated[
        bool, Meta(description="After a push, open a pull request with `gh`.")
    ] = False
    output_branch: Annotated[
        Branch, Meta(description="The branch on which the agents' `output/` is committed.")
    ] = "bantou-output"


class ForgeConfig(Section, frozen=True):
    kind: Annotated[ForgeKind, Meta(description="`github` includes Enterprise.")]
    url: Annotated[
        Url | None, Meta(description="The forge's front page. Default: the git remote's host.")
    ] = None
    repo: Annotated[
        Annotated[str, matching(r"^[\w.-]+/[\w.-]+\Z", "owner/name")] | None,
        Meta(description="The repository. Default: that of the git remote."),
    ] = None
    token: Annotated[
        str, Meta(description="Default: `GH_TOKEN`. For GitHub, the token that `gh` would use.")
    ] = ""
    label: Annotated[Text, Meta(description="An open issue with this label becomes a task.")] = (
        "bantou"
    )
    assignee: Annotated[
        Name | None, Meta(description="Who gets those tasks. Default: the first agent.")
    ] = None
    senders: Annotated[
        tuple[Text, ...],
        Meta(description="Users whose word counts, besides those with write access."),
    ] = ()
    poll_ms: Annotated[int, Meta(ge=100, description="How often the forge is polled.")] = MINUTE
    merge: Annotated[
        Literal["squash", "merge", "rebase"] | None,
        Meta(description="Merge each pull request in this way, once its CI has passed."),
    ] = None


class Hook(Section, frozen=True):
    secret: Annotated[Text, Meta(description="Key of the HMAC-SHA256 that signs each delivery.")]
    preset: Annotated[
        Literal["github"] | None, Meta(description="Read the sender's own headers and fields.")
    ] = None
    senders: Annotated[
        tuple[Text, ...], Meta(description="Accept only these senders; all if empty.")
    ] = ()
    where: Annotated[
        dict[str, str | int | bool | tuple[str | int | bool, ...]],
        Meta(description="Accept only bodies whose dotted fields have one of these values."),
    ] = {}
    merge_ms: Annotated[
        Count, Meta(description="A delivery this soon after another shares its turn.")
    ] = 2000


class JobConfig(Section, frozen=True):
    """With neither `cron` nor `event`, only `bantou jobs run` starts it."""

    name: Annotated[Name, Meta(description="What `bantou jobs` calls it.")]
    prompt: Annotated[
        Annotated[str, matching(r"^\s*[^\s\x00][^\x00]*\Z", "a text that is not blank")],
        Meta(description="What its task asks for."),
    ]
    cron: Annotated[Text | None, Meta(description="A cron line on which it fires.")] = None
    timezone: Annotated[
        Text | None, Meta(description="Time zone of that line. Default: its agent's.")
    ] = None
    event: Annotated[Text | None, Meta(description="An event type on which it fires.")] = None
    agent: Annotated[
        Name | None, Meta(description="Who gets its tasks. Default: the first agent.")
    ] = None
    when: Annotated[
        Argument, Meta(description="A shell command: exit 0 if there is work, and 1 if not.")
    ] = ""
    title: Annotated[
        Argument, Meta(description="Its tasks' title. Default: the name and the prompt's start.")
    ] = ""
    check: Annotated[
        Argument, Meta(description="A shell command that must pass before its task is done.")
    ] = ""


class ApprovalsConfig(Section, frozen=True):
    timeout_ms: Annotated[Positive, Meta(description="How long a turn waits for an answer.")] = HOUR
    unattended: Annotated[
        Literal["deny", "wait"],
        Meta(description="What happens to a request while nobody watches or is notified."),
    ] = "deny"


class Notify(Section, frozen=True):
    url: Annotated[Url, Meta(description="Where alerts and requests are posted.")]
    format: Annotated[
        Literal["json", "slack", "ntfy"], Meta(description="The format of each post.")
    ] = "json"
    secret: Annotated[str, Meta(description="Key of the HMAC-SHA256 that signs each post.")] = ""
    report_at: Annotated[
        Annotated[str, matching(r"^([01]?\d|2[0-3]):[0-5]\d\Z", "a time such as 07:30")] | None,
        Meta(description="Post `bantou report` each day at this time."),
    ] = None
    answers: Annotated[
        bool | str,
        Meta(
            description="With ntfy, the topic to which a request's Allow and Deny buttons"
            " publish. `true` means `<topic>-answers`."
        ),
    ] = False

    def __post_init__(self) -> None:
        if self.answers and self.format != "ntfy":
            raise ValueError('`answers` needs "format": "ntfy"')
        if self.answers and not re.search(r"/[\w-]{1,64}\Z", self.answers_at.path, re.ASCII):
            raise ValueError("`answers` must name a topic of 1 to 64 letters, digits, _ and -")
        if self.answers and self.answers_at[1:3] == urlsplit(self.url)[1:3]:
            raise ValueError("`answers` must be another topic than that of `url`")

    @property
    def answers_at(self) -> SplitResult:
        """A topic that is given by name shares the server and the login of `url`."""
        if "://" in str(self.answers):
            return urlsplit(str(self.answers))
        ours = urlsplit(self.url)
        above, _, topic = ours.path.rstrip("/").rpartition("/")
        name = f"{topic}-answers" if self.answers is True else self.answers
        return ours._replace(path=f"{above}/{name}")


class RetentionConfig(Section, frozen=True):
    days: Annotated[
        Amount, Meta(description="Age at which settled mail, journal rows and logs are pruned.")
    ] = 30
    store_mb: Annotated[
        Positive, Meta(description="Past this size the store's oldest history goes sooner.")
    ] = 2048
    logs_mb: Annotated[
        Positive,
        Meta(
            description="Past this size the oldest session logs go sooner, and so do"
            " the CLIs' files."
        ),
    ] = 4096
    min_free_disk_mb: Annotated[
        Count, Meta(description="No turn starts while less disk than this is free.")
    ] = 200


class Brain(Section, frozen=True):
    url: Annotated[
        str, Meta(description="A PostgreSQL in which workspaces share artifacts and context.")
    ] = ""
    token: Annotated[str, Meta(description="In place of `url`: a token for db9's API.")] = ""
    db_name: Annotated[str, Meta(description="The db9 database; created if it is missing.")] = (
        "wanman-brain-local"
    )
    base_url: Annotated[Url, Meta(description="db9's API.")] = "https://api.db9.ai"


class Fleet(Section, frozen=True):
    host: Annotated[
        Annotated[
            str,
            matching(
                r"^([A-Za-z0-9_][A-Za-z0-9_.-]{0,63})?\Z",
                "a name of up to 64 letters, digits, _, . and -",
            ),
        ],
        Meta(description="This daemon's name in its fleet; the machine's if empty."),
    ] = ""
    labels: Annotated[
        tuple[Text, ...],
        Meta(description="An agent with one of these as its `label` may run here."),
    ] = ()
    lease_ms: Annotated[
        int, Meta(ge=2000, le=HOUR, description="A host that is silent for this long is lost.")
    ] = 30_000


class LogConfig(Section, frozen=True):
    format: Annotated[Literal["text", "json"], Meta(description="The format of each line.")] = (
        "text"
    )
    level: Annotated[
        Literal["debug", "info", "warn", "error"], Meta(description="Lowest level that is logged.")
    ] = "info"


class Config(Section, frozen=True):
    """Once loaded, `workspace` is set and every path is absolute."""

    workspace: Annotated[str, Meta(description="Absolute path of the daemon's directory.")] = ""
    broker: BrokerConfig = BrokerConfig()
    mcp: ListenerConfig = ListenerConfig()
    rpc: ListenerConfig = ListenerConfig()
    session: SessionConfig = field(default_factory=SessionConfig)
    agents: tuple[AgentConfig, ...] = ()
    goal: Annotated[str, Meta(description="What the team works towards.")] = ""
    goal_language: Annotated[
        bool, Meta(description="Tell agents to write in the language of the goal.")
    ] = False
    git_root: Annotated[
        str, Meta(description="A repository, or a folder of one, for the team to work in.")
    ] = ""
    workspace_root: Annotated[
        str, Meta(description="Where each agent's directory goes. Default: `<workspace>/agents`.")
    ] = ""
    db_path: Annotated[str, Meta(description="A wanman database to import once.")] = ""
    role_guides: Annotated[
        str,
        Meta(description="A directory of `<agent>/AGENT.md`, copied to agents that have none yet."),
    ] = ""
    skills: Annotated[
        str,
        Meta(
            description="A directory of `<name>/SKILL.md`, which add to or replace the"
            " bundled skills."
        ),
    ] = ""
    skill_snapshots: Annotated[
        str,
        Meta(
            description="Where the skills that each turn had are kept."
            " Default: `<workspace>/skill-snapshots`."
        ),
    ] = ""
    headless: Annotated[bool, Meta(description="Serve requests, but run no team turn or cron.")] = (
        False
    )
    worktree: Worktree = Worktree()
    sandbox: SandboxConfig = SandboxConfig()
    mcp_servers: dict[Name, McpServer] = {}
    landing: LandingConfig = field(default_factory=LandingConfig)
    forge: ForgeConfig | None = None
    hooks: dict[Name, Hook] = {}
    jobs: tuple[JobConfig, ...] = ()
    budget: Budget | Literal["none"] = Budget()
    approvals: ApprovalsConfig = ApprovalsConfig()
    notify: Notify | None = None
    retention: RetentionConfig = RetentionConfig()
    brain: Brain | None = None
    log: LogConfig = LogConfig()
    store: Annotated[
        str, Meta(description="A `postgresql://` URL, for a store that several daemons share.")
    ] = ""
    fleet: Fleet = Fleet()
    git_remote: Annotated[
        Argument, Meta(description="A remote's name or URL, where a fleet keeps its agents' work.")
    ] = ""

    def agent_of(self, job: JobConfig) -> AgentConfig:
        return next(each for each in self.agents if job.agent in (None, each.name))
