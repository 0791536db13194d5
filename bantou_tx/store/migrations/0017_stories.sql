-- What has happened to each task, besides its turns. See board/steps.py.
CREATE TABLE task_steps (
    seq INTEGER PRIMARY KEY,
    task TEXT NOT NULL,
    at INTEGER,
    turn INTEGER,
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    capsule TEXT,
    head TEXT,
    text TEXT NOT NULL
);
CREATE INDEX task_steps_by_task ON task_steps (task, seq);
-- 0.1.0 kept why a capsule was last sent back, and not when.
INSERT INTO task_steps (task, kind, actor, capsule, text)
SELECT task_id, 'returned', 'system', id, feedback FROM capsules
WHERE task_id IS NOT NULL AND feedback IS NOT NULL ORDER BY seq;

CREATE INDEX turns_by_task ON turns (task, id) WHERE task IS NOT NULL;
CREATE INDEX artifacts_by_task ON artifacts (task_id, id) WHERE task_id IS NOT NULL;
-- See agents/views/timeline.py.
CREATE INDEX turns_that_were_long ON turns (finished_at, started_at)
    WHERE finished_at - started_at > 3600000;

-- What has ended is listed by when it did.
CREATE INDEX tasks_ended ON tasks (status, updated_at, seq) WHERE status IN ('done', 'failed');
CREATE INDEX tasks_ended_by_assignee ON tasks (assignee, status, updated_at, seq)
    WHERE status IN ('done', 'failed');
CREATE INDEX tasks_ended_by_initiative ON tasks (initiative_id, status, updated_at, seq)
    WHERE status IN ('done', 'failed') AND initiative_id IS NOT NULL;
CREATE INDEX initiatives_by_change ON initiatives (status, updated_at, seq);

CREATE VIRTUAL TABLE search_tasks USING fts5 (text, marks, tokenize = 'trigram', columnsize = 0);
-- The tasks whose row in that index is out of date.
CREATE TABLE search_task_edits (edited INTEGER PRIMARY KEY);
CREATE TRIGGER search_task_edited AFTER UPDATE OF title, description, result, assignee ON tasks BEGIN
    INSERT INTO search_task_edits VALUES (new.seq) ON CONFLICT DO NOTHING;
END;
