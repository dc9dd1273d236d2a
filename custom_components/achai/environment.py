"""What every running part of Achai is given."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant

from .problems import Problems
from .store.database import Database


@dataclass(frozen=True, kw_only=True)
class Environment:
    """Home Assistant, the settings, and where to keep things."""

    hass: HomeAssistant
    entry: ConfigEntry
    folder: Path
    """`<config>/achai`."""
    database: Database
    problems: Problems
    kept: dict[str, Any]
    """Data that survives a reload, such as the last good contents of a file that is now broken."""
