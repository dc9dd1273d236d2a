"""The schema. Its version is the number of scripts applied, so only ever add to the end."""

import sqlite3

from ..agent.records import StoreError
from .schema import (
    approvals,
    checkpoints,
    documents,
    draft_places,
    ledger,
    memories,
    memory_sources,
    passages,
    schedules,
    traces,
    versions,
)

MIGRATIONS = [
    """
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
        first_turn INTEGER NOT NULL DEFAULT 0, -- Where the model's window starts.
        UNIQUE (conversation_id, agent, channel, caller)
    );
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY,
        chat_id INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
        parent INTEGER,
        turn INTEGER NOT NULL,
        request_id TEXT NOT NULL,
        time REAL NOT NULL,
        role TEXT NOT NULL,
        text TEXT NOT NULL,
        data TEXT NOT NULL                     -- The message's other fields, as JSON.
    );
    CREATE INDEX messages_by_chat ON messages (chat_id);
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
        error TEXT
    );
    CREATE INDEX receipts_waiting ON receipts (chat_id) WHERE status = 'waiting';
    CREATE INDEX receipts_started ON receipts (chat_id) WHERE status = 'started';
    CREATE TABLE requests (
        agent TEXT NOT NULL,
        caller TEXT NOT NULL,
        id TEXT NOT NULL,
        time REAL NOT NULL,
        digest TEXT NOT NULL,                  -- Of the text.
        conversation_id TEXT NOT NULL,
        response TEXT,                         -- NULL until the turn has ended.
        PRIMARY KEY (agent, caller, id)
    );
    """,
    """
    CREATE TABLE marks (
        kind TEXT NOT NULL,
        key TEXT NOT NULL,
        value TEXT NOT NULL,                   -- JSON.
        PRIMARY KEY (kind, key)
    ) WITHOUT ROWID;
    """,
    """
    CREATE TABLE readings (
        device TEXT NOT NULL,
        time REAL NOT NULL,
        value NOT NULL                         -- Untyped, so that "007" stays text.
    );
    CREATE INDEX readings_by_time ON readings (device, time);
    """,
    passages.SCRIPT,
    memories.SCRIPT,
    documents.SCRIPT,
    checkpoints.SCRIPT,
    approvals.SCRIPT,
    ledger.SCRIPT,
    schedules.SCRIPT,
    memory_sources.SCRIPT,
    draft_places.SCRIPT,
    versions.SCRIPT,
    traces.SCRIPT,
]


class NewerDatabaseError(StoreError):
    """The file was written by a later release."""

    def __init__(self, version: int) -> None:
        super().__init__(f"schema version {version} is newer than {len(MIGRATIONS)}")
        self.version = version


def version_of(connection: sqlite3.Connection) -> int:
    """Return the file's version, unless it is one that this release does not know."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > len(MIGRATIONS):
        raise NewerDatabaseError(version)
    return int(version)


def migrate(connection: sqlite3.Connection) -> None:
    """Bring the schema up to date. Each step is whole or not at all."""
    version = version_of(connection)
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        with connection:
            connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number};")
