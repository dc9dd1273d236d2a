CREATE TABLE sent (                        -- The requests of the latest model turns.
    message_id INTEGER PRIMARY KEY,
    chat_id INTEGER NOT NULL,
    bodies BLOB NOT NULL                   -- Joined by zero bytes, and deflated.
);
CREATE INDEX sent_by_chat ON sent (chat_id);

CREATE TABLE sentences (
    key TEXT PRIMARY KEY,                  -- A digest of the normalised sentence.
    calls TEXT NOT NULL,                   -- A digest of the calls that it first led to.
    state TEXT NOT NULL DEFAULT 'open',    -- Or 'varied', 'undone' or 'dismissed'.
    times INTEGER NOT NULL DEFAULT 0,      -- How many of its sightings were harmless,
    alone INTEGER NOT NULL DEFAULT 0       -- and how many of those had no context to lean on.
);
CREATE INDEX sentences_ripe ON sentences (key) WHERE state = 'open' AND times >= 3 AND alone > 0;
CREATE TABLE sightings (
    message_id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    chat_id INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    request_id TEXT NOT NULL,
    alone INTEGER NOT NULL,
    offer TEXT                             -- JSON, if it was harmless.
);
CREATE INDEX sightings_by_key ON sightings (key);
CREATE INDEX sightings_by_turn ON sightings (chat_id, turn);
CREATE INDEX sightings_by_request ON sightings (request_id);
CREATE TRIGGER sighting_added AFTER INSERT ON sightings BEGIN
    UPDATE sentences SET times = times + (new.offer NOTNULL), alone = alone + new.alone
    WHERE key = new.key;
END;
CREATE TRIGGER sighting_removed AFTER DELETE ON sightings BEGIN
    UPDATE sentences SET times = times - (old.offer NOTNULL), alone = alone - old.alone
    WHERE key = old.key;
    DELETE FROM sentences WHERE key = old.key AND state != 'dismissed'
        AND NOT EXISTS (SELECT 1 FROM sightings WHERE key = old.key);
END;
-- An undo is mostly a reflex, which has no time for a job of its own.
CREATE TRIGGER sighting_undone AFTER INSERT ON receipts WHEN new.tool = 'home__undo' BEGIN
    UPDATE sentences SET state = 'undone' WHERE state = 'open' AND key IN (
        SELECT key FROM sightings WHERE request_id = ifnull(new.arguments ->> 'request_id', (
            SELECT request_id FROM receipts
            WHERE rowid > new.rowid - 10000 AND chat_id = new.chat_id AND tool != new.tool
                AND request_id != new.request_id
            ORDER BY rowid DESC LIMIT 1
        ))
    );
END;

-- A request repeats its chat's earlier turns, so a change to any of them takes all its requests.
CREATE TRIGGER copies_of_edited AFTER UPDATE OF text, data ON messages BEGIN
    DELETE FROM sent WHERE chat_id = old.chat_id;
    DELETE FROM sightings WHERE chat_id = old.chat_id AND turn = old.turn;
END;
CREATE TRIGGER copies_of_deleted AFTER DELETE ON messages BEGIN
    DELETE FROM sent WHERE chat_id = old.chat_id;
    DELETE FROM sightings WHERE message_id = old.id;
END;
CREATE TRIGGER copies_of_forgotten AFTER INSERT ON forgotten BEGIN
    DELETE FROM sent;
END;
