CREATE INDEX tasks_by_change ON tasks (status, updated_at);
