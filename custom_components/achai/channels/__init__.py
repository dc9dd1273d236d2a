"""Where requests come from. A channel only translates."""
