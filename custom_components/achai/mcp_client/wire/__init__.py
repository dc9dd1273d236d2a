"""All that imports the `mcp` package. It is loaded only when a server is defined."""
