CREATE TABLE context (
    seq INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    updated_by TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    version INTEGER NOT NULL,
    value TEXT NOT NULL
);

CREATE TABLE tasks (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    status TEXT NOT NULL,
    priority INTEGER NOT NULL,
    -- "Larger priority first, then oldest" as one number, so that a cursor is one index seek.
    place INTEGER GENERATED ALWAYS AS (seq - priority * 1099511627776) STORED,
    assignee TEXT,
    unmet_dependencies INTEGER NOT NULL,
    parent_id TEXT,
    initiative_id TEXT,
    capsule_id TEXT,
    subsystem TEXT,
    scope_type TEXT,
    execution_profile TEXT,
    created_by TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    version INTEGER NOT NULL,
    title TEXT NOT NULL,
    scope TEXT NOT NULL,
    depends_on TEXT NOT NULL,
    description TEXT NOT NULL,
    result TEXT
);
-- Here and below, each filter of a list and each pair of them has an index.
CREATE INDEX tasks_in_order ON tasks (place);
CREATE INDEX tasks_with_needs ON tasks (place) WHERE depends_on <> '[]' AND status <> 'done';
CREATE INDEX tasks_by_status ON tasks (status, place);
CREATE INDEX tasks_by_assignee ON tasks (assignee, place) WHERE assignee IS NOT NULL;
CREATE INDEX tasks_by_assignee_status ON tasks (assignee, status, place);
CREATE INDEX tasks_by_readiness ON tasks (assignee, status, unmet_dependencies, place);
CREATE INDEX tasks_by_initiative ON tasks (initiative_id, place) WHERE initiative_id IS NOT NULL;
CREATE INDEX tasks_by_initiative_status ON tasks (initiative_id, status, place)
    WHERE initiative_id IS NOT NULL;
CREATE INDEX tasks_by_initiative_assignee ON tasks (initiative_id, assignee, place)
    WHERE initiative_id IS NOT NULL;
CREATE INDEX tasks_by_capsule ON tasks (capsule_id, place) WHERE capsule_id IS NOT NULL;
CREATE INDEX tasks_by_capsule_status ON tasks (capsule_id, status, place)
    WHERE capsule_id IS NOT NULL;
CREATE INDEX tasks_by_capsule_assignee ON tasks (capsule_id, assignee, place)
    WHERE capsule_id IS NOT NULL;
CREATE INDEX tasks_by_capsule_initiative ON tasks (capsule_id, initiative_id, place)
    WHERE capsule_id IS NOT NULL;

CREATE TABLE initiatives (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    status TEXT NOT NULL,
    priority INTEGER NOT NULL,
    place INTEGER GENERATED ALWAYS AS (seq - priority * 1099511627776) STORED,
    created_by TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    version INTEGER NOT NULL,
    title TEXT NOT NULL,
    goal TEXT NOT NULL,
    summary TEXT NOT NULL,
    sources TEXT NOT NULL
);
CREATE INDEX initiatives_in_order ON initiatives (place);
CREATE INDEX initiatives_by_status ON initiatives (status, place);

CREATE TABLE capsules (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    status TEXT NOT NULL,
    owner_agent TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    branch TEXT NOT NULL,
    base_commit TEXT NOT NULL,
    initiative_id TEXT,
    task_id TEXT,
    subsystem TEXT,
    scope_type TEXT,
    supersedes TEXT,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    version INTEGER NOT NULL,
    allowed_paths TEXT NOT NULL,
    blocked_by TEXT NOT NULL,
    goal TEXT NOT NULL,
    acceptance TEXT NOT NULL
);
CREATE INDEX capsules_by_status ON capsules (status, seq);
CREATE INDEX capsules_by_owner ON capsules (owner_agent, seq);
CREATE INDEX capsules_by_owner_status ON capsules (owner_agent, status, seq);
CREATE INDEX capsules_by_reviewer ON capsules (reviewer, seq);
CREATE INDEX capsules_by_reviewer_status ON capsules (reviewer, status, seq);
CREATE INDEX capsules_by_owner_reviewer ON capsules (owner_agent, reviewer, seq);
CREATE INDEX capsules_by_initiative ON capsules (initiative_id, seq);
CREATE INDEX capsules_by_initiative_status ON capsules (initiative_id, status, seq);
CREATE INDEX capsules_by_initiative_owner ON capsules (initiative_id, owner_agent, seq);
CREATE INDEX capsules_by_initiative_reviewer ON capsules (initiative_id, reviewer, seq);

-- Tasks' `depends_on` and capsules' `blocked_by`, read from the other end.
CREATE TABLE dependencies (
    needed TEXT NOT NULL,
    dependant TEXT NOT NULL,
    PRIMARY KEY (needed, dependant)
) WITHOUT ROWID;

-- What the active tasks and capsules cover.
CREATE TABLE reservations (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    holder TEXT NOT NULL,
    PRIMARY KEY (kind, name, holder)
) WITHOUT ROWID;

CREATE TABLE board_counts (
    concept TEXT NOT NULL,
    status TEXT NOT NULL,
    records INTEGER NOT NULL,
    PRIMARY KEY (concept, status)
) WITHOUT ROWID;

CREATE TABLE artifacts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL,
    kind TEXT NOT NULL,
    path TEXT,
    task_id TEXT,
    verified INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    content_length INTEGER,
    metadata TEXT NOT NULL,
    -- Last, so that a list never reads through it.
    content TEXT
);
CREATE INDEX artifacts_by_agent ON artifacts (agent, id);
CREATE INDEX artifacts_by_kind ON artifacts (kind, id);
CREATE INDEX artifacts_by_verified ON artifacts (verified, id);
CREATE INDEX artifacts_by_agent_kind ON artifacts (agent, kind, id);
CREATE INDEX artifacts_by_agent_verified ON artifacts (agent, verified, id);
CREATE INDEX artifacts_by_kind_verified ON artifacts (kind, verified, id);

CREATE TABLE hypotheses (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    parent_id INTEGER,
    agent TEXT NOT NULL,
    status TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    resolved_at INTEGER,
    title TEXT NOT NULL,
    rationale TEXT,
    expected_value TEXT,
    estimated_cost TEXT,
    outcome TEXT,
    evidence TEXT NOT NULL
);
CREATE INDEX hypotheses_by_status ON hypotheses (status, id);
CREATE INDEX hypotheses_by_parent ON hypotheses (parent_id, id) WHERE parent_id IS NOT NULL;

CREATE TABLE guides (
    id INTEGER PRIMARY KEY,
    agent TEXT NOT NULL,
    version INTEGER NOT NULL,
    is_active INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    created_by TEXT NOT NULL,
    content TEXT NOT NULL,
    UNIQUE (agent, version)
);
CREATE UNIQUE INDEX guides_active ON guides (agent) WHERE is_active = 1;

-- The ids that imported messages had in wanman, so that none is imported twice.
CREATE TABLE imported_messages (id TEXT PRIMARY KEY) WITHOUT ROWID;
