CREATE TABLE rules (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL                     -- The rule, its owner, its runs and its waits, as JSON.
);
CREATE TABLE put_backs (                   -- Devices that were set for a while.
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL
);
