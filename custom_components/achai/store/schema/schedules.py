"""The tables of schedules."""

SCRIPT = """
SELECT 1
"""
