CREATE TABLE readings (
    device TEXT NOT NULL,
    time REAL NOT NULL,
    value NOT NULL                         -- Untyped, so that "007" stays text.
);
CREATE INDEX readings_by_time ON readings (device, time);
