"""All that imports the `mcp` package. It is loaded only when a server is defined."""

from contextlib import suppress
from importlib import import_module

# anyio would import this on first use, in the event loop.
with suppress(ImportError):
    import_module("anyio._backends._asyncio")
