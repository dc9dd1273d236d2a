-- A turn whose reply is being written, as it is stored if Home Assistant dies before its end.
CREATE TABLE unfinished_turns (
    chat_id INTEGER PRIMARY KEY REFERENCES chats ON DELETE CASCADE,
    request_id TEXT NOT NULL,
    messages TEXT NOT NULL  -- JSON: the role, text and data of each
);
