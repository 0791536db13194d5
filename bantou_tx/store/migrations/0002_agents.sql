CREATE TABLE agents (
    address TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    -- The configured agent whose definition it runs on: itself, unless it is a clone.
    template TEXT,
    position INTEGER NOT NULL,
    lifecycle TEXT NOT NULL,
    model TEXT NOT NULL,
    runtime TEXT NOT NULL,
    session_id TEXT,
    session_runtime TEXT,
    -- The turn that it is running now.
    turn INTEGER,
    -- Turns in a row that crashed or were refused by the model's API, and that changed nothing.
    setbacks INTEGER NOT NULL DEFAULT 0,
    idle_turns INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX agents_in_order ON agents (kind, position);

CREATE TABLE subscriptions (
    event TEXT NOT NULL,
    agent TEXT NOT NULL,
    PRIMARY KEY (event, agent)
) WITHOUT ROWID;
