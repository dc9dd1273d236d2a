"""Files, and commands that are confined to them."""
