"""The tables of memories."""

SCRIPT = """
SELECT 1
"""
