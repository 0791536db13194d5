-- 1 once its turn has been interrupted, until the turn that carries on asks the same or ends.
ALTER TABLE approvals ADD COLUMN is_carried INTEGER NOT NULL DEFAULT 0;
CREATE INDEX approvals_carried ON approvals (agent) WHERE is_carried = 1;
