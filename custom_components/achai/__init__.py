"""Achai: a household agent that runs inside Home Assistant."""
