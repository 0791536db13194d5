CREATE TABLE journal (
    seq INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    agent TEXT,
    turn INTEGER,
    detail TEXT NOT NULL
);

CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE requests (
    scope TEXT NOT NULL,
    key TEXT NOT NULL,
    answer TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (scope, key)
);
CREATE INDEX requests_by_age ON requests (at);

CREATE TABLE messages (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    mailbox TEXT NOT NULL,
    sender TEXT NOT NULL,
    kind TEXT NOT NULL,
    body TEXT NOT NULL,
    priority INTEGER NOT NULL,
    sent_at INTEGER NOT NULL,
    cause INTEGER,
    state TEXT NOT NULL DEFAULT 'waiting',
    turn INTEGER,
    attempts INTEGER NOT NULL DEFAULT 0,
    seen_in INTEGER,
    -- The number that the messenger's clients know a peer's message by.
    peer_number INTEGER
);
-- Settled mail leaves this index, so history costs a send or a poll nothing.
CREATE INDEX messages_open ON messages (mailbox, state, priority, seq) WHERE state <> 'settled';
CREATE INDEX messages_stuck ON messages (state, seq) WHERE state IN ('held', 'dead');
CREATE INDEX messages_of_notice ON messages (seq)
WHERE mailbox = 'human' AND sender = 'system' AND state = 'waiting';
CREATE INDEX messages_by_turn ON messages (turn) WHERE turn IS NOT NULL;
CREATE INDEX messages_by_cause ON messages (cause) WHERE cause IS NOT NULL;

-- How many messages wait in each mailbox, so that nothing has to count them.
CREATE TABLE mailboxes (address TEXT PRIMARY KEY, waiting INTEGER NOT NULL) WITHOUT ROWID;

CREATE TRIGGER messages_posted AFTER INSERT ON messages WHEN new.state = 'waiting' BEGIN
    INSERT INTO mailboxes VALUES (new.mailbox, 1)
    ON CONFLICT (address) DO UPDATE SET waiting = mailboxes.waiting + 1;
END;
CREATE TRIGGER messages_moved AFTER UPDATE OF state, mailbox ON messages BEGIN
    UPDATE mailboxes SET waiting = waiting - 1 WHERE address = old.mailbox AND old.state = 'waiting';
    INSERT INTO mailboxes SELECT new.mailbox, 1 WHERE new.state = 'waiting'
    ON CONFLICT (address) DO UPDATE SET waiting = mailboxes.waiting + 1;
END;
CREATE TRIGGER messages_deleted AFTER DELETE ON messages WHEN old.state = 'waiting' BEGIN
    UPDATE mailboxes SET waiting = waiting - 1 WHERE address = old.mailbox;
END;
