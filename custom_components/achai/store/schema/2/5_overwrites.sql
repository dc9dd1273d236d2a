CREATE TABLE overwrites (                  -- A chat's last overwrite, if it waits for an approval.
    chat_id INTEGER PRIMARY KEY REFERENCES chats ON DELETE CASCADE,
    request_id TEXT NOT NULL,              -- Of the turn that asks,
    asking INTEGER NOT NULL,               -- and its first message, which is off the branch.
    head INTEGER NOT NULL,                 -- The chat's head then. If that moves, nothing is erased.
    turn_id INTEGER NOT NULL,              -- The version to erase,
    seen TEXT NOT NULL                     -- and the turns that the user knows to go with it.
);
