"""The tools, one file a subject. Each is reached only through the gate."""
