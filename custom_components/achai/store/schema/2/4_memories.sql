ALTER TABLE memories ADD COLUMN outside INTEGER NOT NULL DEFAULT 0;  -- Made from outside text.
UPDATE memories SET outside = 1
WHERE kind != 'fact' AND chat_id IN (SELECT id FROM chats WHERE caller = 'unattended');
-- Every turn after a chat's first with outside text is marked too.
UPDATE memories SET outside = 1 FROM (
    SELECT chat_id, min(turn) AS turn FROM messages
    WHERE role = 'user' AND turn >= 0 AND data ->> 'outside' GROUP BY chat_id
) AS first WHERE kind != 'fact' AND memories.chat_id = first.chat_id AND last_turn >= first.turn;

ALTER TABLE forgotten ADD COLUMN successor TEXT;  -- The fact that a correction put in its place.
CREATE INDEX forgotten_by_successor ON forgotten (successor) WHERE successor NOTNULL;
CREATE TABLE fact_versions (               -- Corrected facts, until their successor is forgotten.
    id TEXT PRIMARY KEY,
    scope TEXT NOT NULL,
    digest TEXT NOT NULL,
    replaced REAL NOT NULL,
    entry TEXT NOT NULL                    -- The whole fact, as JSON.
);

CREATE TABLE memory_uses (                 -- The turns that a memory was told in or shown to.
    memory_id TEXT NOT NULL,
    how TEXT NOT NULL,                     -- told, shown or read.
    chat_id INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
    request_id TEXT NOT NULL,
    turn_id INTEGER,                       -- The turn's first message. NULL until it is stored.
    mark INTEGER                           -- A checksum of its line in the turn's notes.
);
CREATE INDEX uses_by_memory ON memory_uses (memory_id);
CREATE INDEX uses_by_chat ON memory_uses (chat_id, turn_id, request_id);
INSERT INTO memory_uses
    SELECT f.id, 'told', m.chat_id, request_id, m.id, NULL FROM memories f CROSS JOIN (
        SELECT chat_id, turn, request_id, min(id) AS id FROM messages
        WHERE (+chat_id, turn) IN (SELECT chat_id, first_turn FROM memories WHERE kind = 'fact')
        GROUP BY chat_id, turn
    ) m ON m.chat_id = f.chat_id AND m.turn = f.first_turn WHERE kind = 'fact';
-- The rest of what older turns can tell is read from them later: see memory/backfill.py.
CREATE TABLE memory_backfill (done INTEGER NOT NULL, last INTEGER NOT NULL);  -- Ids of messages.
INSERT INTO memory_backfill SELECT 0, ifnull((SELECT max(id) FROM messages), 0)
    WHERE EXISTS (SELECT 1 FROM messages) OR EXISTS (SELECT 1 FROM receipts)
        OR EXISTS (SELECT 1 FROM requests);

CREATE TABLE lookalikes (                  -- What resembles a forgotten fact, and is not recalled.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,
    memory_id TEXT UNIQUE REFERENCES memories (id) ON DELETE CASCADE,
    turn_id INTEGER UNIQUE REFERENCES messages ON DELETE CASCADE
);
