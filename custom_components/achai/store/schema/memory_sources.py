"""How each memory came to be."""

SCRIPT = """
ALTER TABLE memories ADD COLUMN came_by TEXT NOT NULL DEFAULT 'told'; -- A `Source`.
UPDATE memories SET came_by = iif(chat_id ISNULL, 'imported', 'extracted') WHERE kind != 'fact'
"""
