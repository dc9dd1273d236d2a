-- Indexes that are filled in the background, as each would cost every command a page to write.

-- The words of chats, for their search: see store/chat_list.py. A row is a piece of a chat, which
-- is its messages among 128 consecutive ids. Its rowid is `(chat_id << 21) + (id >> 7)`.
CREATE VIRTUAL TABLE chat_words USING fts5(
    terms, columnsize = 0, detail = none, tokenize = ascii
);
INSERT INTO chat_words (chat_words, rank) VALUES ('secure-delete', 1);
CREATE TABLE chat_words_queue (piece INTEGER PRIMARY KEY);
CREATE TABLE chat_words_state (queued INTEGER NOT NULL);  -- The last message that was queued.
INSERT INTO chat_words_state VALUES (0);
CREATE TRIGGER words_of_edited AFTER UPDATE OF text ON messages WHEN new.text != old.text BEGIN
    DELETE FROM chat_words WHERE rowid = (old.chat_id << 21) + (old.id >> 7);
    INSERT OR IGNORE INTO chat_words_queue VALUES ((old.chat_id << 21) + (old.id >> 7));
END;
CREATE TRIGGER words_of_deleted AFTER DELETE ON messages BEGIN
    DELETE FROM chat_words WHERE rowid = (old.chat_id << 21) + (old.id >> 7);
    INSERT OR IGNORE INTO chat_words_queue VALUES ((old.chat_id << 21) + (old.id >> 7));
END;
CREATE INDEX chats_renamed ON chats (title) WHERE title NOTNULL;

-- Receipts are filed in the order of their rowids. Look them up in `indexed_receipts`, which adds
-- the few that are not filed yet.
ALTER TABLE receipts ADD COLUMN filed INTEGER;
CREATE INDEX receipts_by_chat ON receipts (chat_id) WHERE filed;
CREATE INDEX receipts_by_request ON receipts (request_id, chat_id) WHERE filed;
CREATE INDEX receipts_by_time ON receipts (time) WHERE filed;
CREATE VIEW indexed_receipts AS
    SELECT rowid, * FROM receipts WHERE filed
    UNION ALL SELECT rowid, * FROM receipts WHERE rowid > ifnull(
        (SELECT rowid FROM receipts NOT INDEXED WHERE filed ORDER BY rowid DESC LIMIT 1), 0);
CREATE INDEX receipts_of_memory ON receipts (caller) WHERE tool GLOB 'memory__*';
