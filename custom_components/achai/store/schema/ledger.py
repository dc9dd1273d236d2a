"""The tables of ledger."""

SCRIPT = """
SELECT 1
"""
