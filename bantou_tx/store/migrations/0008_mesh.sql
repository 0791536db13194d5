-- The other brokers of the mesh. One of broker.peers that has never answered has its URL for an id.
CREATE TABLE brokers (
    id TEXT PRIMARY KEY,
    url TEXT NOT NULL,
    last_seen INTEGER,
    problem TEXT,
    -- The digest of its roster as we hold it, and its number of the last letter that we took.
    roster TEXT NOT NULL,
    received INTEGER NOT NULL
);

-- Mail from another broker, under that broker's number, until it and all before it are dealt with.
CREATE TABLE arrivals (
    broker TEXT NOT NULL,
    message INTEGER NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (broker, message)
);

-- The broker whose peer this is a copy of. It is empty for our own.
ALTER TABLE peers ADD COLUMN origin TEXT NOT NULL DEFAULT '';
ALTER TABLE former_peers ADD COLUMN origin TEXT NOT NULL DEFAULT '';
-- It stands for the team agent of that name, or for the operator.
ALTER TABLE peers ADD COLUMN team BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE former_peers ADD COLUMN team BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX peers_by_origin ON peers (origin);
DROP INDEX peers_by_silence;
CREATE INDEX peers_by_silence ON peers (origin, last_seen) WHERE NOT resident;
CREATE INDEX former_by_name ON former_peers (name);

-- For a letter to the team: its sender, whether a turn's closing text is owed to that sender, and
-- how many fruitless turns on other hosts led to it.
ALTER TABLE messages ADD COLUMN from_peer TEXT;
ALTER TABLE messages ADD COLUMN awaits_answer BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE messages ADD COLUMN chain INTEGER NOT NULL DEFAULT 0;

-- The operator's kicks for caps on other hosts.
CREATE TABLE remote_kicks (
    message INTEGER PRIMARY KEY,
    broker TEXT NOT NULL,
    cap TEXT NOT NULL,
    request TEXT NOT NULL,
    result TEXT
);
CREATE INDEX remote_kicks_open ON remote_kicks (broker, cap, message) WHERE result IS NULL;
