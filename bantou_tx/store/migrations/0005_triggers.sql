CREATE TABLE crons (
    agent TEXT NOT NULL,
    line TEXT NOT NULL,
    timezone TEXT,
    -- NULL once no date is left that matches.
    due INTEGER,
    -- The last firing, and the last message that one posted.
    fired_at INTEGER,
    message INTEGER,
    PRIMARY KEY (agent, line)
) WITHOUT ROWID;
CREATE INDEX crons_by_due ON crons (due);

CREATE TABLE hook_deliveries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    received_at INTEGER NOT NULL,
    type TEXT NOT NULL,
    sender TEXT,
    summary TEXT NOT NULL,
    body TEXT NOT NULL
);

-- The deliveries of one hook that one message tells one agent of.
CREATE TABLE bursts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hook TEXT NOT NULL,
    agent TEXT NOT NULL,
    opened_at INTEGER NOT NULL,
    due INTEGER NOT NULL,
    -- NULL while it is open.
    message INTEGER
);
CREATE UNIQUE INDEX bursts_open ON bursts (hook, agent) WHERE message IS NULL;

CREATE TABLE burst_deliveries (
    burst INTEGER NOT NULL,
    delivery INTEGER NOT NULL,
    PRIMARY KEY (burst, delivery)
) WITHOUT ROWID;
CREATE INDEX burst_deliveries_by_delivery ON burst_deliveries (delivery);

-- Notifications read only these rows, however busy the journal is.
CREATE INDEX journal_for_operator ON journal (seq)
WHERE (kind = 'approval.asked' OR (kind = 'message.posted' AND agent = 'human'));

-- When pruning first saw it.
ALTER TABLE former_peers ADD COLUMN noticed_at INTEGER;
