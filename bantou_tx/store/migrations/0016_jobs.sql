-- The job that made it.
ALTER TABLE tasks ADD COLUMN job TEXT;
CREATE INDEX tasks_by_job ON tasks (job, seq) WHERE job IS NOT NULL;

-- board/jobs.py describes the columns.
CREATE TABLE jobs (
    name TEXT PRIMARY KEY,
    cron TEXT,
    timezone TEXT,
    event TEXT,
    fired INTEGER NOT NULL DEFAULT 0,
    handled INTEGER NOT NULL DEFAULT 0,
    task TEXT,
    depth INTEGER NOT NULL DEFAULT 0,
    outcome TEXT,
    why TEXT,
    outcome_at INTEGER,
    failures INTEGER NOT NULL DEFAULT 0,
    retry_at INTEGER
) WITHOUT ROWID;

-- The hosts whose config has a job.
CREATE TABLE job_offers (
    job TEXT NOT NULL,
    host TEXT NOT NULL,
    can_run INTEGER NOT NULL,
    PRIMARY KEY (job, host)
) WITHOUT ROWID;

-- The newest firings that are not handled yet.
CREATE TABLE job_firings (
    job TEXT NOT NULL,
    number INTEGER NOT NULL,
    -- JSON, or NULL for a firing of the cron line.
    event TEXT,
    depth INTEGER NOT NULL,
    PRIMARY KEY (job, number)
) WITHOUT ROWID;
