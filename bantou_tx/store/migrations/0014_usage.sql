-- Running totals of `spends`, through the end of each day. See agents/guards/spend_sums.py.
CREATE TABLE spend_sums (
    dimension TEXT NOT NULL,
    scope TEXT NOT NULL,
    key TEXT NOT NULL,
    day TEXT NOT NULL,
    is_latest INTEGER NOT NULL,
    turns INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    -- A whole number, so that the difference of two totals is exact.
    nano_usd REAL NOT NULL,
    -- How many entries had a price, which tells "free" from "no price".
    priced INTEGER NOT NULL,
    unpriced_tokens INTEGER NOT NULL,
    PRIMARY KEY (dimension, scope, key, day)
) WITHOUT ROWID;
INSERT INTO spend_sums
WITH kinds (dimension, is_per_agent) AS (
    VALUES ('agent', 0), ('task', 0), ('task', 1), ('model', 0), ('model', 1), ('day', 0), ('day', 1)
), days AS (
    SELECT dimension,
        CASE is_per_agent WHEN 1 THEN agent ELSE '*' END AS scope,
        CASE dimension WHEN 'agent' THEN agent WHEN 'task' THEN coalesce(task, '')
            WHEN 'model' THEN model ELSE day END AS key,
        day,
        count(DISTINCT turn) FILTER (WHERE turn > 0 AND (dimension = 'day' OR NOT EXISTS (
            SELECT 1 FROM spends AS later WHERE later.turn = spends.turn AND later.day > spends.day
            AND (dimension <> 'model' OR later.model = spends.model)
        ))) AS turns,
        sum(input_tokens) AS input_tokens,
        sum(output_tokens) AS output_tokens,
        sum(cache_read_tokens) AS cache_read_tokens,
        sum(cache_write_tokens) AS cache_write_tokens,
        coalesce(sum(round(usd * 1e9)), 0) AS nano_usd,
        count(usd) AS priced,
        sum(CASE WHEN usd IS NULL THEN input_tokens + output_tokens ELSE 0 END) AS unpriced_tokens
    FROM spends CROSS JOIN kinds GROUP BY 1, 2, 3, 4
)
SELECT dimension, scope, key, day, CASE WHEN lead(day) OVER so_far IS NULL THEN 1 ELSE 0 END,
    sum(turns) OVER so_far, sum(input_tokens) OVER so_far, sum(output_tokens) OVER so_far,
    sum(cache_read_tokens) OVER so_far, sum(cache_write_tokens) OVER so_far,
    sum(nano_usd) OVER so_far, sum(priced) OVER so_far, sum(unpriced_tokens) OVER so_far
FROM days WINDOW so_far AS (PARTITION BY dimension, scope, key ORDER BY day);
CREATE INDEX spend_sums_latest ON spend_sums (dimension, scope, day) WHERE is_latest = 1;
CREATE TRIGGER spend_sums_opened AFTER INSERT ON spend_sums BEGIN
    UPDATE spend_sums SET is_latest = 0 WHERE dimension = new.dimension AND scope = new.scope
    AND key = new.key AND day = (
        SELECT max(day) FROM spend_sums WHERE dimension = new.dimension AND scope = new.scope
        AND key = new.key AND day < new.day
    );
END;
DROP INDEX spends_by_day;
DROP INDEX spends_by_agent;

-- Sums over the kept turns that finished since the fact `tallies.since`. See agents/tallies.py.
CREATE TABLE tallies (
    agent TEXT PRIMARY KEY,
    runs INTEGER NOT NULL,
    completed INTEGER NOT NULL,
    steered INTEGER NOT NULL,
    duration INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO tallies
SELECT agent, count(*), count(*) FILTER (WHERE outcome = 'completed'),
    count(*) FILTER (WHERE outcome = 'steered'), sum(finished_at - started_at)
FROM turns WHERE finished_at IS NOT NULL GROUP BY agent;
CREATE INDEX turns_by_finish ON turns (finished_at) WHERE finished_at IS NOT NULL;
CREATE TRIGGER turns_added AFTER INSERT ON turns WHEN new.finished_at IS NOT NULL BEGIN
    INSERT INTO tallies
    SELECT new.agent, 1, CASE new.outcome WHEN 'completed' THEN 1 ELSE 0 END,
        CASE new.outcome WHEN 'steered' THEN 1 ELSE 0 END, new.finished_at - new.started_at
    WHERE new.finished_at >=
        coalesce((SELECT CAST(value AS INTEGER) FROM facts WHERE name = 'tallies.since'), 0)
    ON CONFLICT (agent) DO UPDATE SET runs = tallies.runs + 1,
        completed = tallies.completed + excluded.completed,
        steered = tallies.steered + excluded.steered,
        duration = tallies.duration + excluded.duration;
END;
CREATE TRIGGER turns_saved AFTER UPDATE OF agent, started_at, finished_at, outcome ON turns WHEN coalesce(new.finished_at, old.finished_at) IS NOT NULL BEGIN
    UPDATE tallies SET runs = runs - 1,
        completed = completed - CASE old.outcome WHEN 'completed' THEN 1 ELSE 0 END,
        steered = steered - CASE old.outcome WHEN 'steered' THEN 1 ELSE 0 END,
        duration = duration - (old.finished_at - old.started_at)
    WHERE agent = old.agent AND old.finished_at >=
        coalesce((SELECT CAST(value AS INTEGER) FROM facts WHERE name = 'tallies.since'), 0);
    INSERT INTO tallies
    SELECT new.agent, 1, CASE new.outcome WHEN 'completed' THEN 1 ELSE 0 END,
        CASE new.outcome WHEN 'steered' THEN 1 ELSE 0 END, new.finished_at - new.started_at
    WHERE new.finished_at >=
        coalesce((SELECT CAST(value AS INTEGER) FROM facts WHERE name = 'tallies.since'), 0)
    ON CONFLICT (agent) DO UPDATE SET runs = tallies.runs + 1,
        completed = tallies.completed + excluded.completed,
        steered = tallies.steered + excluded.steered,
        duration = tallies.duration + excluded.duration;
END;
CREATE TRIGGER turns_deleted AFTER DELETE ON turns BEGIN
    UPDATE tallies SET runs = runs - 1,
        completed = completed - CASE old.outcome WHEN 'completed' THEN 1 ELSE 0 END,
        steered = steered - CASE old.outcome WHEN 'steered' THEN 1 ELSE 0 END,
        duration = duration - (old.finished_at - old.started_at)
    WHERE agent = old.agent AND old.finished_at >=
        coalesce((SELECT CAST(value AS INTEGER) FROM facts WHERE name = 'tallies.since'), 0);
END;

-- When each task last had a capsule land. A capsule's `updated_at` also moves when the user rebases.
CREATE TABLE task_landings (task TEXT PRIMARY KEY, landed_at INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO task_landings SELECT task_id, max(updated_at) FROM capsules
WHERE stage = 'landed' AND task_id IS NOT NULL GROUP BY task_id;
CREATE INDEX task_landings_in_order ON task_landings (landed_at);
CREATE TRIGGER capsules_landed AFTER UPDATE OF stage ON capsules WHEN new.stage = 'landed' BEGIN
    INSERT INTO task_landings SELECT new.task_id, new.updated_at
    WHERE new.task_id IS NOT NULL AND coalesce(old.stage, '') <> 'landed'
    ON CONFLICT (task) DO UPDATE SET landed_at = excluded.landed_at;
END;
