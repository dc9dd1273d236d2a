"""Pictures and documents that come with a turn."""
