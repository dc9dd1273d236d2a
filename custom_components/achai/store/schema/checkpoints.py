"""The tables of checkpoints."""

SCRIPT = """
SELECT 1
"""
