"""The tables of schedules."""

SCRIPT = """
CREATE TABLE schedules (id TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT
"""
