"""Files that users write, read however they were saved."""
