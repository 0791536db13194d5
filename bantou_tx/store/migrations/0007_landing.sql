ALTER TABLE capsules ADD COLUMN stage TEXT;
ALTER TABLE capsules ADD COLUMN head_commit TEXT;
ALTER TABLE capsules ADD COLUMN approved_by TEXT;
ALTER TABLE capsules ADD COLUMN landed_commit TEXT;
ALTER TABLE capsules ADD COLUMN feedback TEXT;
CREATE INDEX capsules_by_stage ON capsules (stage, updated_at) WHERE stage IS NOT NULL;
CREATE INDEX capsules_by_task ON capsules (task_id) WHERE task_id IS NOT NULL;

ALTER TABLE tasks ADD COLUMN check_command TEXT;
ALTER TABLE tasks ADD COLUMN checking INTEGER;
CREATE INDEX tasks_being_checked ON tasks (checking) WHERE checking IS NOT NULL;
