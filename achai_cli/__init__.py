"""The terminal client of Achai's WebSocket commands. It never imports the integration."""

from typing import Any

type Json = dict[str, Any]
