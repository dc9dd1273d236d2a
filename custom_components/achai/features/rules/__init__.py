"""Rules: what the home is told once, and keeps to."""
