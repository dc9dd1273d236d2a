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
    pruned INTEGER NOT NULL,               -- How many results, from there on, are left out.
    tokens_before INTEGER NOT NULL,
    tokens_after INTEGER NOT NULL
);
CREATE INDEX checkpoints_by_chat ON checkpoints (chat_id)
"""
