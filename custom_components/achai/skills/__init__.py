"""Skills: instructions and exact phrases, in Markdown."""
