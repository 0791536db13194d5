CREATE TABLE agents (
    address TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    -- The configured agent whose definition it runs on: itself, unless it is a clone.
    template TEXT,
    position INTEGER NOT NULL,
    lifecycle TEXT NOT NULL,
    model TEXT NOT NULL,
    runtime TEXT NOT NULL,
    -- The turn that it is running now.
    turn INTEGER,
    finished_turns INTEGER NOT NULL DEFAULT 0,
    -- Turns in a row that went wrong, and self-started turns in a row that changed nothing.
    setbacks INTEGER NOT NULL DEFAULT 0,
    idle_turns INTEGER NOT NULL DEFAULT 0,
    -- A digest of its files after the last turn that used a tool.
    fingerprint TEXT,
    -- The account whose hold kept it from its last turn.
    waiting_on TEXT
) WITHOUT ROWID;
CREATE INDEX agents_in_order ON agents (kind DESC, position);
CREATE INDEX agents_by_lower_name ON agents (lower(address));

CREATE TABLE sessions (
    agent TEXT NOT NULL,
    runtime TEXT NOT NULL,
    id TEXT NOT NULL,
    PRIMARY KEY (agent, runtime)
) WITHOUT ROWID;

CREATE TABLE subscriptions (
    event TEXT NOT NULL,
    agent TEXT NOT NULL,
    PRIMARY KEY (event, agent)
) WITHOUT ROWID;

CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL,
    runtime TEXT NOT NULL,
    model TEXT,
    account TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    parent INTEGER,
    chain INTEGER NOT NULL,
    retries INTEGER NOT NULL,
    resumed INTEGER NOT NULL,
    session_id TEXT,
    task TEXT,
    snapshot TEXT,
    log TEXT,
    log_start INTEGER,
    log_end INTEGER,
    stop_reason TEXT,
    finished_at INTEGER,
    outcome TEXT,
    reason TEXT,
    result TEXT NOT NULL,
    error TEXT NOT NULL,
    exit_code INTEGER,
    progress INTEGER NOT NULL,
    used_tools INTEGER NOT NULL,
    denied TEXT NOT NULL
);
CREATE INDEX turns_by_agent ON turns (agent, id);
CREATE INDEX turns_running ON turns (id) WHERE finished_at IS NULL;

-- Which messages each turn had, kept although a message may pass through several.
CREATE TABLE deliveries (
    turn INTEGER NOT NULL,
    message INTEGER NOT NULL,
    PRIMARY KEY (turn, message)
) WITHOUT ROWID;

CREATE TABLE processes (
    mark TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    identity TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE holds (
    scope TEXT NOT NULL,
    reason TEXT NOT NULL,
    detail TEXT NOT NULL,
    until INTEGER,
    PRIMARY KEY (scope, reason)
) WITHOUT ROWID;

CREATE TABLE spends (
    turn INTEGER NOT NULL,
    model TEXT NOT NULL,
    day TEXT NOT NULL,
    agent TEXT NOT NULL,
    task TEXT,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    usd REAL,
    PRIMARY KEY (turn, model, day)
) WITHOUT ROWID;
CREATE INDEX spends_by_day ON spends (day);
CREATE INDEX spends_by_agent ON spends (agent, day);

-- What budgets are checked against. The agent '*' is everyone.
CREATE TABLE daily_spend (
    day TEXT NOT NULL,
    agent TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    usd REAL NOT NULL,
    PRIMARY KEY (day, agent)
) WITHOUT ROWID;

CREATE TABLE approvals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL,
    turn INTEGER NOT NULL,
    tool TEXT NOT NULL,
    input TEXT NOT NULL,
    asked_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    status TEXT NOT NULL,
    message TEXT NOT NULL
);
CREATE INDEX approvals_by_status ON approvals (status, id);

CREATE TABLE approval_rules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL,
    tool TEXT NOT NULL,
    subject TEXT NOT NULL,
    decision TEXT NOT NULL,
    UNIQUE (agent, tool, subject)
);

CREATE TABLE caps (
    id TEXT PRIMARY KEY,
    center TEXT,
    -- The text that the daemon last wrote to state.json, or accepted from it.
    state TEXT
) WITHOUT ROWID;
