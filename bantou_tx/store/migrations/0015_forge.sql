ALTER TABLE tasks ADD COLUMN issue TEXT;
ALTER TABLE tasks ADD COLUMN pull_request TEXT;
ALTER TABLE capsules ADD COLUMN pull_request TEXT;

-- `record` is JSON: see board/pulls.py.
CREATE TABLE pulls (
    capsule TEXT PRIMARY KEY,
    number INTEGER NOT NULL,
    is_open INTEGER NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX pulls_by_number ON pulls (number);
CREATE INDEX pulls_that_are_open ON pulls (capsule) WHERE is_open = 1;

-- See forge/issues.py. `ended_as` is the last status of its task that the issue has been told.
CREATE TABLE issues (
    id TEXT PRIMARY KEY,
    number INTEGER NOT NULL,
    task TEXT,
    ended_as TEXT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX issues_by_number ON issues (number);
CREATE INDEX issues_by_task ON issues (task);
