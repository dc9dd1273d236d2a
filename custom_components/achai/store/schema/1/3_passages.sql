-- Triggers keep these in step, whoever deletes a passage.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    shelf TEXT NOT NULL,
    source TEXT NOT NULL,
    position INTEGER NOT NULL,
    label TEXT NOT NULL,
    time REAL,
    text TEXT NOT NULL
);
CREATE INDEX passages_in_order ON passages (shelf, source, position);
CREATE TABLE shelves (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    passages INTEGER NOT NULL,
    length INTEGER NOT NULL,               -- Of all its passages, in terms.
    centre BLOB,                           -- NULL while it is too small to have its own.
    centred_on INTEGER NOT NULL DEFAULT 0, -- How many vectors gave the centre.
    version INTEGER NOT NULL DEFAULT 0     -- Rises when any of its bits are removed or rewritten.
);
CREATE TABLE passage_sizes (               -- Narrow, as a search reads it for every match.
    id INTEGER PRIMARY KEY,
    shelf INTEGER NOT NULL,
    length INTEGER NOT NULL
);
-- Each term starts with its shelf's id, so a shelf has its own postings and statistics.
CREATE VIRTUAL TABLE passage_words USING fts5(
    text, about, columnsize = 0, tokenize = "porter unicode61 remove_diacritics 2 tokenchars '.'"
);
INSERT INTO passage_words (passage_words, rank) VALUES ('secure-delete', 1);
CREATE VIRTUAL TABLE passage_terms USING fts5vocab(passage_words, row);
CREATE VIRTUAL TABLE passage_postings USING fts5vocab(passage_words, instance);
CREATE TABLE passage_vectors (
    id INTEGER PRIMARY KEY,
    vector BLOB NOT NULL                   -- Little-endian float16, as the model gave it.
);
CREATE TABLE passage_bits (
    shelf INTEGER NOT NULL,
    id INTEGER NOT NULL,
    bits BLOB NOT NULL,                    -- The signs of the centred vector.
    PRIMARY KEY (shelf, id)
) WITHOUT ROWID;
CREATE TABLE passage_queue (               -- Those that have no vector yet.
    shelf INTEGER NOT NULL,
    id INTEGER NOT NULL,
    PRIMARY KEY (shelf, id)
) WITHOUT ROWID;
CREATE TABLE search_state (
    model TEXT,                            -- What made the vectors.
    settings TEXT,                         -- A digest of the options that chose it.
    mean BLOB,
    erased INTEGER NOT NULL                -- Whether the write-ahead log holds deleted text.
);
INSERT INTO search_state VALUES (NULL, NULL, NULL, 0);
CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
    DELETE FROM passage_sizes WHERE id = old.id;
    DELETE FROM passage_words WHERE rowid = old.id;
    DELETE FROM passage_vectors WHERE id = old.id;
    UPDATE search_state SET erased = 1 WHERE NOT erased;
END;
CREATE TRIGGER passage_size_removed AFTER DELETE ON passage_sizes BEGIN
    DELETE FROM passage_bits WHERE shelf = old.shelf AND id = old.id;
    DELETE FROM passage_queue WHERE shelf = old.shelf AND id = old.id;
    UPDATE shelves SET passages = passages - 1, length = length - old.length, version = version + 1
        WHERE id = old.shelf;
    DELETE FROM shelves WHERE id = old.shelf AND passages = 0;
END;
