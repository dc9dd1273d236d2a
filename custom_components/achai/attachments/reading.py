"""To be written."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import probatio

from ..agent.messages import Document, Picture
from ..agent.request import Caller
from ..extension import Surroundings

ATTACHMENTS_SCHEMA = probatio.Schema(list)


class AttachmentReader:
    """Each method raises `CauseError` for what cannot be read."""

    def __init__(self, around: Surroundings) -> None:
        self._around = around

    async def named(
        self, items: Sequence[Mapping[str, Any]], caller: Caller
    ) -> tuple[Picture | Document, ...]:
        """Read the `attachments` field of an action, once it has passed `ATTACHMENTS_SCHEMA`."""
        return ()

    async def file(self, path: Path, media_type: str) -> Picture | Document:
        """Read a file that HA has already resolved."""
        raise NotImplementedError

    async def uploaded(self, name: str, data: bytes) -> Picture | Document:
        """Read what a channel received."""
        raise NotImplementedError
