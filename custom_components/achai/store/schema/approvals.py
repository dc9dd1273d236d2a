"""The tables of approvals."""

# A row lasts until the chat has been told how the approval ended. The trigger makes it part of
# the receipt's own commit.
SCRIPT = """
CREATE TABLE approvals (id TEXT PRIMARY KEY, receipt_id TEXT NOT NULL) WITHOUT ROWID;
CREATE TRIGGER approval_requested AFTER INSERT ON receipts
WHEN new.status = 'waiting' AND new.level = 'admin'
BEGIN
    INSERT OR IGNORE INTO approvals VALUES (new.approval_id, new.id);
END
"""
