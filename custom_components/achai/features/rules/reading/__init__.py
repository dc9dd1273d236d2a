"""Reads rules, house rules and changes to them from sentences, with no model."""
