ALTER TABLE turns ADD COLUMN template TEXT NOT NULL DEFAULT '';
ALTER TABLE turns ADD COLUMN is_billed INTEGER NOT NULL DEFAULT 0;

-- What budgets are checked against, in place of daily_spend. See agents/guards/ledger.py.
CREATE TABLE budget_use (
    period TEXT NOT NULL,
    scope TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    usd REAL NOT NULL,
    unpriced_tokens INTEGER NOT NULL,
    PRIMARY KEY (period, scope)
) WITHOUT ROWID;
INSERT INTO budget_use
SELECT day, coalesce(template, agent), sum(tokens), sum(usd),
    sum(CASE WHEN usd = 0 THEN tokens ELSE 0 END)
FROM daily_spend LEFT JOIN agents ON address = agent
WHERE day = 'total' OR day = (SELECT max(day) FROM daily_spend WHERE day < 'total')
GROUP BY day, coalesce(template, agent);
DELETE FROM daily_spend WHERE day = 'total';

-- How far the transcript of a cap's worker has been counted. In `spends`, its turn is minus its id.
CREATE TABLE worker_sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL UNIQUE,
    tally TEXT NOT NULL
);
