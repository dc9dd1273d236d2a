CREATE TABLE folders (
    base TEXT NOT NULL,
    path TEXT NOT NULL,                    -- Empty for the knowledge base itself.
    PRIMARY KEY (base, path)
) WITHOUT ROWID;
CREATE TABLE documents (
    id TEXT PRIMARY KEY,
    base TEXT NOT NULL,
    folder TEXT NOT NULL,
    title TEXT NOT NULL,
    path TEXT,                             -- NULL if it was given as text.
    source TEXT,                           -- Of the passages that are searched.
    pending TEXT,                          -- Of the passages that will replace them.
    chunks INTEGER NOT NULL,
    error TEXT                             -- JSON, by language.
);
CREATE TABLE drafts (                      -- What it takes to go on indexing after a restart.
    document_id TEXT PRIMARY KEY REFERENCES documents ON DELETE CASCADE,
    digest TEXT,                           -- Of the chunks that are being written.
    text TEXT,
    folder TEXT,                           -- With the title, what the document takes
    title TEXT                             -- once its new version is whole.
);
CREATE TABLE chunks (
    passage_id INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE,
    page INTEGER,
    heading TEXT NOT NULL
);
