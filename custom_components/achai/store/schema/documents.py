"""The tables of documents."""

SCRIPT = """
SELECT 1
"""
