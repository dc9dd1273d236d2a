-- Messages to people and rooms. A row keeps its words only while it is being delivered or its
-- buttons work, and loses them sooner with the chat, turn or receipt that they came from.
CREATE TABLE deliveries (
    key TEXT PRIMARY KEY,
    time REAL NOT NULL,
    caller TEXT NOT NULL,                  -- With conversation_id, the chat that asked for it.
    conversation_id TEXT NOT NULL,
    chat_id INTEGER,                       -- The chat in which the panel shows it.
    seen REAL,
    progress TEXT NOT NULL,                -- JSON, with no words.
    message TEXT                           -- JSON
);
CREATE INDEX deliveries_by_time ON deliveries (time);
CREATE INDEX deliveries_open ON deliveries (key) WHERE message NOTNULL;
CREATE INDEX deliveries_unseen ON deliveries (chat_id) WHERE seen ISNULL;
CREATE TRIGGER deliveries_chat_deleted AFTER DELETE ON chats
BEGIN
    UPDATE deliveries SET message = NULL WHERE message NOTNULL
        AND (chat_id = old.id OR (caller, conversation_id) = (old.caller, old.conversation_id));
END;
CREATE TRIGGER deliveries_turn_blanked AFTER UPDATE OF text ON messages
WHEN new.text != old.text AND old.request_id GLOB 'message:*'
BEGIN
    UPDATE deliveries SET message = NULL WHERE key = substr(old.request_id, 9);
END;
CREATE TRIGGER deliveries_receipt_blanked AFTER UPDATE OF arguments ON receipts
WHEN new.arguments = '{}'
BEGIN
    UPDATE deliveries SET message = NULL WHERE key = old.id;
END;
