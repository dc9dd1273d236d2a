"""The `achai.` actions, one file a subject."""
