"""The folder and title that a document takes once its new version is whole."""

SCRIPT = """
ALTER TABLE drafts ADD COLUMN folder TEXT;
ALTER TABLE drafts ADD COLUMN title TEXT
"""
