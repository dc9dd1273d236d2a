"""The SQLite file: its connection, schema and repair, and the core's chats and receipts."""
