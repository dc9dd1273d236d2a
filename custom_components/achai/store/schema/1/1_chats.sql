CREATE TABLE chats (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- Never reused: receipts outlive their chat.
    conversation_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    channel TEXT NOT NULL,
    caller TEXT NOT NULL,
    created REAL NOT NULL,
    updated REAL NOT NULL,
    head INTEGER,                          -- The newest message.
    turns INTEGER NOT NULL DEFAULT 0,
    edits INTEGER NOT NULL DEFAULT 0,      -- How often its messages were edited.
    title TEXT,                            -- NULL until the chat is renamed.
    UNIQUE (conversation_id, agent, channel, caller)
);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- Never reused: a client may still hold an erased one.
    chat_id INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
    parent INTEGER,
    turn INTEGER NOT NULL,
    request_id TEXT NOT NULL,
    time REAL NOT NULL,
    role TEXT NOT NULL,
    text TEXT NOT NULL,
    data TEXT NOT NULL,                    -- The message's other fields, as JSON.
    trace TEXT                             -- On a turn's first, where it costs no further write.
);
CREATE INDEX messages_by_chat ON messages (chat_id);
-- A turn off its chat's current branch is numbered with minus the id of its first message. So a
-- number still names one turn, and whatever reads a range of turns sees the current branch only.
CREATE INDEX messages_set_aside ON messages (chat_id, parent) WHERE turn < 0;
CREATE TABLE redos (                       -- A chat's last redo, which a yes may carry on.
    chat_id INTEGER PRIMARY KEY REFERENCES chats ON DELETE CASCADE,
    request_id TEXT NOT NULL,
    receipts TEXT NOT NULL,                -- The ids of those that it must not silently repeat.
    edited INTEGER NOT NULL
);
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
CREATE TRIGGER message_edited AFTER UPDATE ON messages BEGIN
    UPDATE chats SET edits = edits + 1 WHERE id = new.chat_id;
END;
