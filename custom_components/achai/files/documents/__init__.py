"""Extracts the text of documents, for knowledge bases and attachments.

`child.py` starts a process with a memory cap, in which `parsing.py` picks the format's reader.
Readers yield `Block`s and leave out what the author has hidden. `chunking.py` cuts the blocks up.
"""
