CREATE TABLE schedules (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL                     -- The whole entry, as JSON.
);
