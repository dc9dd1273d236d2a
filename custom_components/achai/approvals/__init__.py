"""Approvals that wait for an admin."""
