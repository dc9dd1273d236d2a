"""Tries a rule before it is kept: on the past, and against other rules and automations."""
