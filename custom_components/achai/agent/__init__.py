"""The agent: its types, loop, context and gate. Start with `loop.py`."""
