"""The tables of checkpoints."""

SCRIPT = """
CREATE TABLE checkpoints (                 -- A chat's newest is in force. Deleting one reverts it.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat_id INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
    time REAL NOT NULL,
    method TEXT NOT NULL,
    summary TEXT NOT NULL,
    summarised INTEGER NOT NULL,           -- The summary tells of the turns before this one.
    first_turn INTEGER NOT NULL,           -- Where the model's window starts.
    pruned_turn INTEGER NOT NULL,          -- Results before this turn,
    pruned_index INTEGER NOT NULL,         -- and before this message of it, are left out.
    tokens_before INTEGER NOT NULL,
    tokens_after INTEGER NOT NULL
);
CREATE INDEX checkpoints_by_chat ON checkpoints (chat_id);
-- Forgetting edits messages. A summary that was being written meanwhile must not be stored.
ALTER TABLE chats ADD COLUMN edits INTEGER NOT NULL DEFAULT 0;
CREATE TRIGGER message_edited AFTER UPDATE ON messages BEGIN
    UPDATE chats SET edits = edits + 1 WHERE id = new.chat_id;
END
"""
