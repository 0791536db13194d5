"""What the operations take and return. `make generated` writes this file."""

from typing import Any, Literal, NotRequired, TypedDict


class Limit(TypedDict):
    usd: NotRequired[float | None]
    tokens: NotRequired[int | None]


class GivenScope(TypedDict):
    paths: NotRequired[list[str] | None]
    patterns: NotRequired[list[str] | None]


class Editable(TypedDict):
    title: NotRequired[str | None]
    description: NotRequired[str | None]
    status: NotRequired[
        Literal["assigned", "blocked", "done", "failed", "in_progress", "pending", "review"] | None
    ]
    assignee: NotRequired[str | None]
    priority: NotRequired[int | None]
    dependsOn: NotRequired[list[str] | None]
    initiativeId: NotRequired[str | None]
    check: NotRequired[str | None]
    result: NotRequired[str | None]


class Destroyed(TypedDict):
    destroyed: bool


class Diff(TypedDict):
    diff: str
    nextOffset: NotRequired[int | None]


class ChangedFile(TypedDict):
    path: str
    status: Literal["added", "deleted", "modified", "renamed"]
    kind: Literal["executable", "file", "link", "submodule"]
    added: int | None
    removed: int | None
    oldPath: NotRequired[str | None]
    oldKind: NotRequired[Literal["executable", "file", "link", "submodule"] | None]


class ChangedFiles(TypedDict):
    files: list[ChangedFile]
    count: int
    commit: NotRequired[str | None]
    branches: NotRequired[list[str]]


class ToolCall(TypedDict):
    type: Literal["tool_call"]
    id: str
    tool: str
    input: dict[str, Any]


class Agent(TypedDict):
    name: str
    kind: Literal["cap", "clone", "member"]
    state: Literal["error", "idle", "paused", "preparing", "running", "stopped"]
    lifecycle: str
    model: str
    runtime: str
    why: str
    queued: int
    tokensToday: int
    usdToday: float
    waitsFor: NotRequired[str | None]
    until: NotRequired[int | None]
    turn: NotRequired[int | None]
    tool: NotRequired[ToolCall | None]
    host: NotRequired[str]


class Agents(TypedDict):
    agents: list[Agent]
    nextCursor: NotRequired[str | None]


class Status(TypedDict):
    status: str


Mail = TypedDict(
    "Mail",
    {
        "id": str,
        "number": int,
        "from": str,
        "to": str,
        "type": str,
        "payload": Any,
        "priority": Literal["normal", "steer"],
        "timestamp": int,
        "delivered": bool,
        "state": Literal["dead", "held", "leased", "settled", "waiting"],
        "attempts": NotRequired[int],
        "cause": NotRequired[int | None],
        "turn": NotRequired[int | None],
        "task": NotRequired[str | None],
    },
)


class Mails(TypedDict):
    messages: list[Mail]
    nextCursor: NotRequired[str | None]


class Reset(TypedDict):
    sessions: int


class Queued(TypedDict):
    id: str
    status: str
    number: int


class Spawned(TypedDict):
    name: str


class Approval(TypedDict):
    id: int
    agent: str
    turn: int
    tool: str
    input: dict[str, Any]
    askedAt: int
    expiresAt: int
    status: Literal["allowed", "deferred", "denied", "expired", "pending", "withdrawn"]
    message: str
    covers: str


class Approvals(TypedDict):
    approvals: list[Approval]
    nextCursor: NotRequired[str | None]


class Rule(TypedDict):
    id: int
    agent: str
    tool: str
    subject: str
    decision: Literal["allow", "deny"]


class Rules(TypedDict):
    rules: list[Rule]


class Artifact(TypedDict):
    id: int
    agent: str
    kind: str
    path: str | None
    task_id: str | None
    content_length: int | None
    metadata: dict[str, Any]
    created_at: str
    content: str | None


class ArtifactsSummary(TypedDict):
    id: int
    agent: str
    kind: str
    path: str | None
    task_id: str | None
    content_length: int | None
    metadata: dict[str, Any]
    created_at: str


class Login(TypedDict):
    name: str
    status: Literal["authenticated", "error", "pending", "unauthenticated"]
    loginUrl: NotRequired[str | None]
    loginCode: NotRequired[str | None]
    error: NotRequired[str | None]


class Providers(TypedDict):
    providers: list[Login]


class PooledArtifact(TypedDict):
    id: int
    agent: str
    kind: str
    path: str | None
    task_id: str | None
    content_length: int | None
    metadata: dict[str, Any]
    created_at: str
    origin: str
    local_id: int
    content: str | None


class PooledSummary(TypedDict):
    id: int
    agent: str
    kind: str
    path: str | None
    task_id: str | None
    content_length: int | None
    metadata: dict[str, Any]
    created_at: str
    origin: str
    local_id: int


class PooledEntry(TypedDict):
    key: str
    value: str
    updatedBy: str
    updatedAt: int
    version: int
    origin: str


class PooledEntries(TypedDict):
    entries: list[PooledEntry]
    nextCursor: NotRequired[str | None]


class MirrorStatus(TypedDict):
    state: Literal["catching_up", "current", "off", "unavailable"]
    origin: str
    trouble: NotRequired[str | None]


class Budget(TypedDict):
    perTurn: Limit
    perAgentPerDay: Limit
    perDay: Limit
    total: Limit


class Spent(TypedDict):
    tokens: int
    usd: float
    unpricedTokens: int


class Budgets(TypedDict):
    budget: Budget
    text: str
    today: Spent
    isDefault: bool
    usedToday: float | None


class Worker(TypedDict):
    cap: str
    pid: int
    command: str


class CapStatus(TypedDict):
    caps: list[dict[str, Any]]
    workers: list[dict[str, Any]]
    detached: list[Worker]


class Stopped(TypedDict):
    stopped: bool
    workers: int


class Started(TypedDict):
    type: Literal["started"]
    sessionId: str
    model: str


class Text(TypedDict):
    type: Literal["text"]
    text: str


class ToolResult(TypedDict):
    type: Literal["tool_result"]
    id: str
    text: str
    isError: bool


class PermissionRequest(TypedDict):
    type: Literal["permission_request"]
    id: str
    tool: str
    input: dict[str, Any]


class Notice(TypedDict):
    type: Literal["notice"]
    text: str


class Spend(TypedDict):
    model: str
    inputTokens: int
    outputTokens: int
    cacheReadTokens: int
    cacheWriteTokens: int
    usd: float | None


class EventsUsage(TypedDict):
    type: Literal["usage"]
    spends: list[Spend]


class Finished(TypedDict):
    type: Literal["finished"]
    ending: Literal[
        "account_refused",
        "cannot_start",
        "completed",
        "crashed",
        "exhausted",
        "exited",
        "failed",
        "interrupted",
        "logged_out",
        "overloaded",
        "rejected",
        "session_lost",
        "unusable",
        "usage_limit",
    ]
    text: str
    error: str
    exitCode: int | None
    resetsAt: int | None
    denied: list[ToolCall]


class Progress(TypedDict):
    turn: int
    cursor: int
    events: list[
        Started | Text | ToolCall | ToolResult | PermissionRequest | Notice | EventsUsage | Finished
    ]
    approvals: list[Approval]
    why: str
    waitsFor: NotRequired[str | None]
    result: NotRequired[dict[str, Any] | None]


class Neighbour(TypedDict):
    capsuleId: str
    level: str
    reason: str


class Created(TypedDict):
    id: str
    status: str
    createdAt: int
    updatedAt: int
    version: int
    goal: str
    ownerAgent: str
    branch: str
    baseCommit: str
    allowedPaths: list[str]
    acceptance: str
    reviewer: str
    blockedBy: list[str]
    initiativeId: NotRequired[str | None]
    taskId: NotRequired[str | None]
    subsystem: NotRequired[str | None]
    scopeType: NotRequired[Literal["code", "docs", "mixed", "ops", "tests"] | None]
    supersedes: NotRequired[str | None]
    stage: NotRequired[
        Literal[
            "approved",
            "draft",
            "dropped",
            "landed",
            "landing",
            "new",
            "proposed",
            "review",
            "submitted",
        ]
        | None
    ]
    headCommit: NotRequired[str | None]
    approvedBy: NotRequired[str | None]
    landedCommit: NotRequired[str | None]
    feedback: NotRequired[str | None]
    pathsFrom: NotRequired[Literal["diff"] | None]
    landedChange: NotRequired[str | None]
    pullRequest: NotRequired[str | None]
    conflicts: list[Neighbour]


class Capsule(TypedDict):
    id: str
    status: str
    createdAt: int
    updatedAt: int
    version: int
    goal: str
    ownerAgent: str
    branch: str
    baseCommit: str
    allowedPaths: list[str]
    acceptance: str
    reviewer: str
    blockedBy: list[str]
    initiativeId: NotRequired[str | None]
    taskId: NotRequired[str | None]
    subsystem: NotRequired[str | None]
    scopeType: NotRequired[Literal["code", "docs", "mixed", "ops", "tests"] | None]
    supersedes: NotRequired[str | None]
    stage: NotRequired[
        Literal[
            "approved",
            "draft",
            "dropped",
            "landed",
            "landing",
            "new",
            "proposed",
            "review",
            "submitted",
        ]
        | None
    ]
    headCommit: NotRequired[str | None]
    approvedBy: NotRequired[str | None]
    landedCommit: NotRequired[str | None]
    feedback: NotRequired[str | None]
    pathsFrom: NotRequired[Literal["diff"] | None]
    landedChange: NotRequired[str | None]
    pullRequest: NotRequired[str | None]


class Latest(TypedDict):
    capsules: list[Capsule]
    hasMore: bool


class Capsules(TypedDict):
    capsules: list[Capsule]
    nextCursor: NotRequired[str | None]


class Reloaded(TypedDict):
    changed: list[str]
    needRestart: list[str]
    warnings: list[str]


class Entry(TypedDict):
    key: str
    value: str
    updatedBy: str
    updatedAt: int
    version: int


class Entries(TypedDict):
    entries: list[Entry]
    nextCursor: NotRequired[str | None]


class Stored(TypedDict):
    status: str
    version: int


class Link(TypedDict):
    path: str
    expiresAt: int
    addresses: list[str]
    scheme: str


class Trees(TypedDict):
    trees: list[list[Any] | None]


class Health(TypedDict):
    status: str
    agents: list[dict[str, str]]
    timestamp: str
    loop: dict[str, Any]
    runtime: dict[str, Any]
    problems: list[str]


class Body(TypedDict):
    body: Any


class BurstsSummary(TypedDict):
    id: int
    type: str
    summary: Any
    sender: NotRequired[str | None]


class Deliveries(TypedDict):
    deliveries: list[BurstsSummary]
    nextCursor: NotRequired[str | None]


class Forgotten(TypedDict):
    agents: int


class Host(TypedDict):
    id: str
    kind: Literal["fleet", "local", "mesh"]
    url: str
    self: bool
    state: Literal["down", "up"]
    lastSeen: int | None
    peers: int
    waiting: int
    agents: list[str]
    problem: NotRequired[str | None]
    labels: NotRequired[list[str]]


class Hosts(TypedDict):
    hosts: list[Host]


class Hypothesis(TypedDict):
    id: int
    parent_id: int | None
    agent: str
    title: str
    rationale: str | None
    expected_value: str | None
    estimated_cost: str | None
    status: Literal["abandoned", "active", "proposed", "rejected", "validated"]
    outcome: str | None
    evidence_artifact_ids: list[int]
    created_at: str
    resolved_at: str | None


class InboxGroup(TypedDict):
    numbers: list[int]
    messages: list[Mail]


class Inbox(TypedDict):
    groups: dict[str, InboxGroup]
    reasons: dict[str, str]
    reviews: list[Capsule]
    reviewCount: int


class Initiative(TypedDict):
    id: str
    status: str
    createdAt: int
    updatedAt: int
    version: int
    title: str
    goal: str
    summary: str
    priority: int
    sources: list[str]
    createdBy: str


class InitiativeBoard(TypedDict):
    initiatives: list[Initiative]
    more: bool


class Initiatives(TypedDict):
    initiatives: list[Initiative]
    nextCursor: NotRequired[str | None]


class Scope(TypedDict):
    paths: list[str]
    patterns: NotRequired[list[str]]


class Task(TypedDict):
    id: str
    status: str
    createdAt: int
    updatedAt: int
    version: int
    title: str
    description: str
    scope: Scope
    priority: int
    dependsOn: list[str]
    createdBy: str
    unmetDependencies: NotRequired[int]
    assignee: NotRequired[str | None]
    parentId: NotRequired[str | None]
    result: NotRequired[str | None]
    initiativeId: NotRequired[str | None]
    capsuleId: NotRequired[str | None]
    subsystem: NotRequired[str | None]
    scopeType: NotRequired[Literal["code", "docs", "mixed", "ops", "tests"] | None]
    executionProfile: NotRequired[str | None]
    job: NotRequired[str | None]
    check: NotRequired[str | None]
    checking: NotRequired[int | None]
    issue: NotRequired[str | None]
    pullRequest: NotRequired[str | None]


class JobsTask(TypedDict):
    id: str
    status: str
    result: NotRequired[str | None]


class JobState(TypedDict):
    name: str
    agent: str
    cron: NotRequired[str | None]
    event: NotRequired[str | None]
    nextAt: NotRequired[int | None]
    waiting: NotRequired[int]
    outcome: NotRequired[Literal["failed", "nothing", "skipped", "task"] | None]
    why: NotRequired[str | None]
    outcomeAt: NotRequired[int | None]
    task: NotRequired[JobsTask | None]
    trouble: NotRequired[str | None]


class JobStates(TypedDict):
    jobs: list[JobState]


class Change(TypedDict):
    at: int
    kind: str
    agent: str | None
    turn: int | None
    detail: dict[str, Any]
    seq: int


class Changes(TypedDict):
    changes: list[Change]
    cursor: int
    missed: int
    more: bool


class Retried(TypedDict):
    retried: int


class Hold(TypedDict):
    scope: str
    reason: Literal[
        "backoff",
        "budget",
        "disk",
        "host_lost",
        "logged_out",
        "paused",
        "turn_budget",
        "usage_limit",
    ]
    detail: str
    until: int | None


class Overview(TypedDict):
    now: int
    members: int
    caps: int
    running: int
    queued: int
    needs: int
    inbox: int
    approvals: int
    today: Spent
    dailyBudget: Limit
    isDefaultBudget: bool
    budgetUsed: float | None
    tasks: dict[str, int]
    holds: list[Hold]
    problems: list[str]
    held: list[Agent]
    heldCount: int
    agents: list[Agent]
    matched: int


class ReportItem(TypedDict):
    text: str
    task: NotRequired[str | None]
    capsule: NotRequired[str | None]
    turn: NotRequired[int | None]
    message: NotRequired[int | None]


class ReportSection(TypedDict):
    part: Literal["cost", "denied", "done", "failed", "landed", "waiting"]
    title: str
    count: int
    items: list[ReportItem]


class Report(TypedDict):
    since: int
    summary: str
    sections: list[ReportSection]
    spent: Spent
    text: str


class Hit(TypedDict):
    kind: Literal["artifact", "message", "task", "turn"]
    id: int | str
    at: int
    agent: str
    label: str | None
    sender: NotRequired[str | None]
    title: NotRequired[str | None]
    snippet: NotRequired[str]


class Hits(TypedDict):
    hits: list[Hit]
    nextCursor: NotRequired[str | None]


class Version(TypedDict):
    id: int
    agent: str
    version: int
    content: str
    createdBy: str
    isActive: bool
    createdAt: str
    evalPassRate: None


class Guide(TypedDict):
    agent: str
    content: str | None
    versions: list[Version]
    nextCursor: NotRequired[str | None]


class Metric(TypedDict):
    agent: str
    runs: int
    successRate: float
    avgDurationMs: float
    avgSteerCount: float
    interventionRate: float


class Metrics(TypedDict):
    metrics: list[Metric]
    underperformers: list[Metric]


class Success(TypedDict):
    success: bool


class Skills(TypedDict):
    files: list[str]
    text: NotRequired[str]


class Copy(TypedDict):
    path: str
    bytes: int


class Imported(TypedDict):
    context: int
    initiatives: int
    tasks: int
    capsules: int
    messages: int
    undelivered: int
    droppedReferences: int


class Supervision(TypedDict):
    status: str
    agents: int
    stillPaused: NotRequired[list[str]]


class Card(TypedDict):
    id: str
    title: str
    status: str
    priority: int
    assignee: str | None
    unmetDependencies: int
    dependsOn: list[str]


class Column(TypedDict):
    status: str
    tasks: list[Card]
    more: bool
    total: NotRequired[int | None]


class Board(TypedDict):
    columns: list[Column]


class StartedTask(TypedDict):
    id: str
    status: str
    createdAt: int
    updatedAt: int
    version: int
    title: str
    description: str
    scope: Scope
    priority: int
    dependsOn: list[str]
    createdBy: str
    unmetDependencies: NotRequired[int]
    assignee: NotRequired[str | None]
    parentId: NotRequired[str | None]
    result: NotRequired[str | None]
    initiativeId: NotRequired[str | None]
    capsuleId: NotRequired[str | None]
    subsystem: NotRequired[str | None]
    scopeType: NotRequired[Literal["code", "docs", "mixed", "ops", "tests"] | None]
    executionProfile: NotRequired[str | None]
    job: NotRequired[str | None]
    check: NotRequired[str | None]
    checking: NotRequired[int | None]
    issue: NotRequired[str | None]
    pullRequest: NotRequired[str | None]
    note: NotRequired[str | None]


class Graph(TypedDict):
    tasks: list[Card]
    more: bool


class Tasks(TypedDict):
    tasks: list[Task]
    nextCursor: NotRequired[str | None]


class TurnsSummary(TypedDict):
    id: int
    agent: str
    runtime: str
    startedAt: int
    story: str
    result: str
    tokens: int
    usd: NotRequired[float | None]
    model: NotRequired[str | None]
    finishedAt: NotRequired[int | None]
    outcome: NotRequired[str | None]
    sessionId: NotRequired[str | None]
    task: NotRequired[str | None]
    snapshot: NotRequired[str | None]
    denied: NotRequired[list[Any]]
    host: NotRequired[str]


class Remark(TypedDict):
    number: int
    by: str
    text: str


class Step(TypedDict):
    kind: Literal[
        "abandoned",
        "approved",
        "assigned",
        "blocked",
        "check_failed",
        "check_passed",
        "done",
        "dropped",
        "edited",
        "failed",
        "landed",
        "proposed",
        "rejected",
        "released",
        "reopened",
        "returned",
        "submitted",
    ]
    by: str
    at: NotRequired[int | None]
    turn: NotRequired[int | None]
    capsule: NotRequired[str | None]
    commit: NotRequired[str | None]
    text: NotRequired[str]


class Episode(TypedDict):
    turn: NotRequired[TurnsSummary | None]
    remarks: NotRequired[list[Remark]]
    step: NotRequired[Step | None]


class Line(TypedDict):
    key: str | None
    turns: int
    inputTokens: int
    outputTokens: int
    cacheReadTokens: int
    cacheWriteTokens: int
    usd: float | None
    unpricedTokens: int


class Output(TypedDict):
    id: int
    name: str


class Story(TypedDict):
    task: Task
    episodes: list[Episode]
    more: bool
    capsules: list[Capsule]
    spent: Line
    needs: list[Card]
    dependants: list[Card]
    parts: list[Card]
    artifacts: list[Output]
    isAssigneeKnown: bool
    parent: NotRequired[Card | None]
    initiative: NotRequired[str | None]
    pullRequestWaitsFor: NotRequired[str | None]


class OpenedTerminal(TypedDict):
    agent: str
    id: str
    task: NotRequired[str | None]


class TerminalOutput(TypedDict):
    output: str
    ended: bool
    trouble: NotRequired[str]


class Events(TypedDict):
    events: list[
        Started | Text | ToolCall | ToolResult | PermissionRequest | Notice | EventsUsage | Finished
    ]
    cursor: int
    skipped: bool
    ended: bool
    more: NotRequired[bool]


class Detail(TypedDict):
    id: int
    agent: str
    runtime: str
    startedAt: int
    story: str
    result: str
    tokens: int
    usd: NotRequired[float | None]
    model: NotRequired[str | None]
    finishedAt: NotRequired[int | None]
    outcome: NotRequired[str | None]
    sessionId: NotRequired[str | None]
    task: NotRequired[str | None]
    snapshot: NotRequired[str | None]
    denied: NotRequired[list[Any]]
    host: NotRequired[str]
    error: str
    account: str
    spends: list[Spend]
    messages: list[Mail]
    sent: list[Mail]
    log: NotRequired[str | None]


class Turns(TypedDict):
    turns: list[TurnsSummary]
    nextCursor: NotRequired[str | None]


class NextTurn(TypedDict):
    id: NotRequired[int | None]


class Span(TypedDict):
    id: int
    agent: str
    startedAt: int
    finishedAt: int | None
    outcome: str | None


class Timeline(TypedDict):
    since: int
    until: int
    now: int
    turns: list[Span]
    earlier: NotRequired[int | None]


class Share(TypedDict):
    key: str
    tokens: int
    usd: float
    cacheReadTokens: int
    cacheWriteTokens: int


class Daily(TypedDict):
    days: list[Share]
    agents: list[Share]


class LandedTask(TypedDict):
    id: str
    title: str
    landedAt: int
    spent: Line


class LandedUsage(TypedDict):
    count: int
    own: Line
    shared: Line
    overall: Line
    tasks: list[LandedTask]


class SpendingUsage(TypedDict):
    by: str
    lines: list[Line]
    note: str


class KeptWork(TypedDict):
    what: str
    why: str


class Cleaned(TypedDict):
    removed: list[str]
    kept: list[KeptWork]
