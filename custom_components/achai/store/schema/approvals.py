"""The tables of approvals."""

SCRIPT = """
SELECT 1
"""
