"""A real Home Assistant on 127.0.0.1, with a simulated home and Achai."""

from pathlib import Path
from typing import Any

import homeassistant  # noqa: F401  Installs its import aliases before anything else loads.

type Json = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
HOST = "127.0.0.1"


class DemoError(Exception):
    """A problem that the user can put right, told without a traceback."""
