"""What admins have set about levels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Policy:
    """For one agent."""

    options: Mapping[str, Any]
    read_only: bool
