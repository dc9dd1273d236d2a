"""What every feature builds on. Its files are named like those of a feature."""
