"""All SQL: one SQLite file, on one connection, on one thread."""
