CREATE TABLE memories (
    passage_id INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,                    -- fact, message or summary.
    chat TEXT NOT NULL,                    -- Where it was said, by a name that outlasts an export.
    chat_id INTEGER,                       -- NULL if it was imported, or came from an action.
    first_turn INTEGER,
    last_turn INTEGER,
    digest TEXT NOT NULL,                  -- Of a fact's words.
    subject TEXT NOT NULL,                 -- A digest of what a fact gives the one value of.
    came_by TEXT NOT NULL                  -- told, extracted or imported.
);
CREATE INDEX memories_by_chat ON memories (chat);
CREATE INDEX memories_by_chat_id ON memories (chat_id) WHERE chat_id IS NOT NULL;
CREATE INDEX facts ON memories (digest, subject) WHERE kind = 'fact';
CREATE TRIGGER memory_removed AFTER DELETE ON memories BEGIN
    DELETE FROM passages WHERE id = old.passage_id;
END;
CREATE TRIGGER archive_removed AFTER DELETE ON chats BEGIN
    DELETE FROM memories WHERE chat_id = old.id AND kind != 'fact';
END;
CREATE TABLE forgotten (
    id TEXT PRIMARY KEY,
    shelf TEXT NOT NULL,
    digest TEXT NOT NULL                   -- Empty where only the id is barred.
) WITHOUT ROWID;
CREATE INDEX forgotten_by_digest ON forgotten (digest);
CREATE TABLE archives (
    chat_id INTEGER PRIMARY KEY REFERENCES chats ON DELETE CASCADE,
    indexed INTEGER NOT NULL DEFAULT 0,    -- The first turn that is not yet searchable.
    distilled INTEGER NOT NULL DEFAULT 0   -- The first turn that no model has read.
);
