"""Putting back what a request changed."""
