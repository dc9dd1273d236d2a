"""Chat bots: each reaches out to its platform, so a home needs no public address."""
