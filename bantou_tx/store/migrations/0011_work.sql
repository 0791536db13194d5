-- A task's id, or a review. See agents/subjects.py.
ALTER TABLE messages ADD COLUMN about TEXT;
ALTER TABLE turns ADD COLUMN subject TEXT NOT NULL DEFAULT '';
CREATE INDEX turns_by_subject ON turns (subject) WHERE subject <> '';

CREATE TABLE kept_sessions (
    agent TEXT NOT NULL,
    runtime TEXT NOT NULL,
    subject TEXT NOT NULL,
    id TEXT NOT NULL,
    PRIMARY KEY (agent, runtime, subject)
) WITHOUT ROWID;
INSERT INTO kept_sessions SELECT agent, runtime, '', id FROM sessions;
DROP TABLE sessions;
ALTER TABLE kept_sessions RENAME TO sessions;
CREATE INDEX sessions_by_subject ON sessions (subject);

ALTER TABLE capsules ADD COLUMN paths_from TEXT;
ALTER TABLE capsules ADD COLUMN landed_change TEXT;
CREATE INDEX tasks_by_parent ON tasks (parent_id, status) WHERE parent_id IS NOT NULL;

-- How often a task or a review has stood still.
CREATE TABLE stalls (
    subject TEXT PRIMARY KEY,
    reminders INTEGER NOT NULL,
    hand_ups INTEGER NOT NULL
) WITHOUT ROWID;

-- The tasks that an agent has begun in its own worktree and session, and goes on with there.
CREATE TABLE begun_in_place (task TEXT PRIMARY KEY, agent TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO begun_in_place SELECT id, assignee FROM tasks
WHERE assignee IS NOT NULL AND status NOT IN ('done', 'failed') AND (
    status NOT IN ('pending', 'assigned') OR capsule_id IS NOT NULL
    OR id IN (SELECT task FROM turns WHERE task IS NOT NULL)
);

-- Each time that work was sent back. `work` is the task, or else the capsule.
CREATE TABLE returns (
    seq INTEGER PRIMARY KEY,
    work TEXT NOT NULL,
    reason TEXT NOT NULL,
    why TEXT NOT NULL,
    capsule TEXT,
    head TEXT,
    approved_by TEXT,
    basis TEXT NOT NULL
);
CREATE INDEX returns_by_work ON returns (work, seq);

-- Commits that are no part of a new change: past tips of the integration branch, and what landed.
CREATE TABLE accounted_commits (id TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO accounted_commits
SELECT landed_commit FROM capsules WHERE landed_commit IS NOT NULL
UNION SELECT head_commit FROM capsules WHERE stage = 'landed' AND head_commit IS NOT NULL;
