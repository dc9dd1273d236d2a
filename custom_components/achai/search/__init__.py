"""One search engine for memories and documents."""
