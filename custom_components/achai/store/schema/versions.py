"""What titles and versions of turns need."""

# A turn off its chat's current branch is numbered with minus the id of its first message. So a
# number still names one turn, and whatever reads a range of turns sees the current branch only.
SCRIPT = """
ALTER TABLE chats ADD COLUMN title TEXT;   -- NULL until the chat is renamed.
CREATE INDEX messages_set_aside ON messages (chat_id, parent) WHERE turn < 0;
CREATE TABLE redos (                       -- A chat's last redo, which a yes may carry on.
    chat_id INTEGER PRIMARY KEY REFERENCES chats ON DELETE CASCADE,
    request_id TEXT NOT NULL,
    receipts TEXT NOT NULL,                -- The ids of those that it must not silently repeat.
    edited INTEGER NOT NULL
)
"""
