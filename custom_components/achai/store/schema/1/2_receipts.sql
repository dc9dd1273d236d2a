CREATE TABLE receipts (
    id TEXT NOT NULL UNIQUE,
    time REAL NOT NULL,
    agent TEXT NOT NULL,
    caller TEXT NOT NULL,
    chat_id INTEGER NOT NULL,
    request_id TEXT NOT NULL,
    handled_by TEXT NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,
    effects TEXT NOT NULL,
    level TEXT NOT NULL,
    status TEXT NOT NULL,
    approval_id TEXT,
    expires REAL,
    error TEXT,
    sender TEXT                            -- In a group chat: the user who asked.
);
CREATE INDEX receipts_waiting ON receipts (chat_id) WHERE status = 'waiting';
CREATE INDEX receipts_started ON receipts (chat_id) WHERE status = 'started';
-- No index over all receipts, as each would cost every command another page to write.
CREATE INDEX receipts_unknown ON receipts (request_id) WHERE status = 'unknown';
CREATE TABLE requests (
    agent TEXT NOT NULL,
    caller TEXT NOT NULL,
    id TEXT NOT NULL,
    time REAL NOT NULL,
    digest TEXT NOT NULL,                  -- Of the text.
    conversation_id TEXT NOT NULL,
    response TEXT,                         -- NULL until the turn has ended.
    PRIMARY KEY (id, caller, agent)        -- In this order, as forgetting knows no agent.
);
CREATE INDEX requests_by_chat ON requests (conversation_id);
-- A row lasts until the chat has been told how the approval ended. The trigger makes it part of
-- the receipt's own commit.
CREATE TABLE approvals (id TEXT PRIMARY KEY, receipt_id TEXT NOT NULL) WITHOUT ROWID;
CREATE TRIGGER approval_requested AFTER INSERT ON receipts
WHEN new.status = 'waiting' AND new.level = 'admin'
BEGIN
    INSERT OR IGNORE INTO approvals VALUES (new.approval_id, new.id);
END;
