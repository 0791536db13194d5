CREATE TABLE peers (
    arrival INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    pid INTEGER NOT NULL,
    hostname TEXT NOT NULL,
    cwd TEXT NOT NULL,
    git_root TEXT,
    tty TEXT,
    summary TEXT NOT NULL,
    registered_at INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    resident BOOLEAN NOT NULL
);
CREATE INDEX peers_by_name ON peers (name);
CREATE INDEX peers_by_process ON peers (pid, hostname);
CREATE INDEX peers_by_silence ON peers (last_seen) WHERE NOT resident;

-- Removed peers that had a name, so that a reply to one finds its heir however late it comes.
CREATE TABLE former_peers (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    hostname TEXT NOT NULL,
    resident BOOLEAN NOT NULL
) WITHOUT ROWID;
CREATE INDEX former_residents ON former_peers (name, hostname) WHERE resident;

-- Mail that waits for a peer with this name and host name. An empty host name in relayed mail
-- stands for any.
CREATE TABLE unclaimed (
    message INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    hostname TEXT NOT NULL,
    kind TEXT NOT NULL,
    since INTEGER NOT NULL
);
CREATE INDEX unclaimed_by_name ON unclaimed (name, kind, hostname);
CREATE INDEX unclaimed_by_age ON unclaimed (kind, since);

CREATE INDEX messages_by_number ON messages (peer_number)
WHERE peer_number IS NOT NULL AND state <> 'settled';

CREATE TABLE declarations (
    position INTEGER PRIMARY KEY,
    peer TEXT NOT NULL,
    name TEXT NOT NULL,
    version TEXT NOT NULL,
    hash TEXT NOT NULL,
    UNIQUE (peer, name)
);
CREATE INDEX declarations_by_protocol ON declarations (name, version, hash);

CREATE TABLE definitions (
    name TEXT NOT NULL,
    version TEXT NOT NULL,
    hash TEXT NOT NULL,
    registered_at INTEGER NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (name, version)
);

CREATE TRIGGER peers_deleted AFTER DELETE ON peers BEGIN
    DELETE FROM declarations WHERE peer = old.id;
END;
CREATE TRIGGER declarations_deleted AFTER DELETE ON declarations BEGIN
    DELETE FROM definitions
    WHERE name = old.name AND version = old.version AND hash = old.hash AND NOT EXISTS (
        SELECT 1 FROM declarations
        WHERE name = old.name AND version = old.version AND hash = old.hash
    );
END;
