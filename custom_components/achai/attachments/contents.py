"""Read bytes or a file as a picture or a document. Whoever calls has checked the right to."""

import asyncio
import stat
from collections.abc import AsyncIterator, Sized
from contextlib import asynccontextmanager
from pathlib import Path

from ..agent.encoding import plain
from ..agent.messages import Document, Picture
from ..problems import CauseError
from .causes import CAUSES
from .extracting import extracted
from .scaling import SUFFIXES, is_picture, scaled

MOST_ATTACHMENTS = 10
MOST_MEGABYTES = 25
MOST_BYTES = MOST_MEGABYTES * 1_000_000
MOST_SECONDS = 60

_LONGEST_NAME = 100


def check_count(attachments: Sized) -> None:
    """Raise `CauseError` if one turn cannot take so many."""
    if len(attachments) > MOST_ATTACHMENTS:
        raise CAUSES("too_many", limit=MOST_ATTACHMENTS)


@asynccontextmanager
async def reading(name: str) -> AsyncIterator[None]:
    """Limit the time for one attachment, and name it in any error."""
    try:
        async with asyncio.timeout(MOST_SECONDS):
            yield
    except TimeoutError as err:
        cause = CAUSES("too_slow", seconds=MOST_SECONDS)
        raise CAUSES("attachment", name=plain(name), cause=cause) from err
    except CauseError as err:
        raise CAUSES("attachment", name=plain(name), cause=err) from err


async def picture_of(name: str, data: bytes) -> Picture:
    """Read what must be a picture."""
    _check_size(data)
    return await asyncio.to_thread(scaled, _tidy(name), data)


async def content_of(name: str, data: bytes, media_type: str = "") -> Picture | Document:
    """Read what may be either."""
    said_to_be = media_type.startswith("image/") or name.lower().endswith(SUFFIXES)
    if is_picture(data) or said_to_be:
        return await picture_of(name, data)
    if media_type.startswith(("audio/", "video/")) and b"\0" in data[:1000]:
        raise CAUSES("recording")
    _check_size(data)
    return await extracted(_tidy(name), data)


async def content_at(path: Path, media_type: str = "") -> Picture | Document:
    """Read a file that may be either."""
    return await content_of(path.name, await asyncio.to_thread(bytes_at, path), media_type)


def bytes_at(path: Path) -> bytes:
    """Return a file's bytes, up to one more than may be attached. It blocks."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # Opening a pipe would hang.
            raise CAUSES("no_file")
        with path.open("rb") as file:
            return file.read(MOST_BYTES + 1)
    except (OSError, ValueError) as err:
        raise CAUSES("no_file") from err


def _check_size(data: bytes) -> None:
    if len(data) > MOST_BYTES:
        raise CAUSES("too_large", limit=MOST_MEGABYTES)


def _tidy(name: str) -> str:
    """Keep a long name's end, which tells the format."""
    return " ".join(plain(name).split())[-_LONGEST_NAME:] or "attachment"
