-- What undo needs beyond a receipt, such as a cancelled reminder. It holds people's words, so it
-- goes when its receipt is deleted or blanked, or its chat is deleted.
CREATE TABLE undo_data (
    receipt_id TEXT PRIMARY KEY,
    chat_id INTEGER NOT NULL,
    body TEXT NOT NULL                     -- JSON
);
CREATE INDEX undo_data_by_chat ON undo_data (chat_id);
CREATE TRIGGER undo_data_receipt_deleted AFTER DELETE ON receipts
BEGIN
    DELETE FROM undo_data WHERE receipt_id = old.id;
END;
CREATE TRIGGER undo_data_receipt_blanked AFTER UPDATE OF arguments ON receipts
BEGIN
    DELETE FROM undo_data WHERE receipt_id = old.id;
END;
CREATE TRIGGER undo_data_chat_deleted AFTER DELETE ON chats
BEGIN
    DELETE FROM undo_data WHERE chat_id = old.id;
END;
