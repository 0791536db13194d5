-- A daemon that has its store to itself is the host ''. In a fleet, '' means not placed yet.
ALTER TABLE agents ADD COLUMN host TEXT NOT NULL DEFAULT '';
-- What it is told with its next prompt.
ALTER TABLE agents ADD COLUMN note TEXT NOT NULL DEFAULT '';
ALTER TABLE turns ADD COLUMN host TEXT NOT NULL DEFAULT '';
ALTER TABLE processes ADD COLUMN host TEXT NOT NULL DEFAULT '';

CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    -- Tells a daemon that has restarted from another that uses its name.
    workspace TEXT NOT NULL,
    url TEXT NOT NULL,
    labels TEXT NOT NULL,
    -- By the database's clock. Since `steady_since` it has renewed its lease without a gap.
    renewed_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    steady_since INTEGER NOT NULL,
    is_lost INTEGER NOT NULL,
    -- The agents whose requests someone there can answer.
    attended TEXT NOT NULL
) WITHOUT ROWID;

-- The agents in each host's config.
CREATE TABLE offers (
    agent TEXT NOT NULL,
    host TEXT NOT NULL,
    position INTEGER NOT NULL,
    can_run INTEGER NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (agent, host)
) WITHOUT ROWID;

-- Which host has an agent's files, and the copy of them on the git remote.
CREATE TABLE belongings (
    agent TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    parcel TEXT,
    -- The parcel has the work of every turn that its host has ended.
    is_current INTEGER NOT NULL
) WITHOUT ROWID;
