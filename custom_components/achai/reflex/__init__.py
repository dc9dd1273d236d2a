"""Sentences to tool calls, with no model."""
