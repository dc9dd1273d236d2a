"""The terminal client of Achai's WebSocket commands. It needs only aiohttp."""

from typing import Any

type Json = dict[str, Any]
