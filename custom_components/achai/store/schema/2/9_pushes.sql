-- Notifications with buttons that phones may be showing. Only a digest of each token is kept.
CREATE TABLE pushes (
    digest TEXT PRIMARY KEY,
    key TEXT NOT NULL,                     -- Of the message in `deliveries`.
    phone TEXT NOT NULL,                   -- The Companion app's config entry.
    user_id TEXT NOT NULL,
    time REAL NOT NULL,
    state TEXT NOT NULL
) WITHOUT ROWID;
-- An approval's notice and a snoozed message lose their words with what they were made from.
CREATE TRIGGER pushes_receipt_blanked AFTER UPDATE OF arguments ON receipts
WHEN new.arguments = '{}'
BEGIN
    UPDATE deliveries SET message = NULL WHERE message NOTNULL AND (
        instr(key, old.id || '~') = 1
        OR instr(key, 'approval_' || old.approval_id) = 1
        OR key = 'verdict_' || old.approval_id);
END;
CREATE TRIGGER pushes_turn_blanked AFTER UPDATE OF text ON messages
WHEN new.text != old.text AND old.request_id GLOB 'message:*'
BEGIN
    UPDATE deliveries SET message = NULL
        WHERE message NOTNULL AND instr(key, substr(old.request_id, 9) || '~') = 1;
END;
