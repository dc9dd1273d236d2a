"""The tables of the search engine."""

SCRIPT = """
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
CREATE VIRTUAL TABLE passage_words USING fts5(words);
CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
    DELETE FROM passage_words WHERE rowid = old.id;
END
"""
