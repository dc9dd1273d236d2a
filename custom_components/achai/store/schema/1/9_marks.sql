CREATE TABLE marks (
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,                   -- JSON.
    PRIMARY KEY (kind, key)
) WITHOUT ROWID;
