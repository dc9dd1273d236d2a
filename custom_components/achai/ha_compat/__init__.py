"""Every use of the private or fast-changing parts of Home Assistant, one subject a file."""
