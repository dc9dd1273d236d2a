"""Parses bytes or a file into a picture or a document. The caller has checked the permission."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Iterable, Sized
from contextlib import aclosing, asynccontextmanager
from functools import lru_cache
from pathlib import Path

from ..agent.encoding import plain
from ..agent.messages import Document, Picture
from ..files.documents import child
from ..files.documents.parsing import file_text
from ..files.paths import open_real
from ..language import TranslatedError
from .scaling import SUFFIXES, is_picture, scaled

MOST_ATTACHMENTS = 10
MOST_MEGABYTES = 25
MOST_BYTES = MOST_MEGABYTES * 1_000_000
MOST_SECONDS = 60
MOST_CHARACTERS = 1_000_000

_PICTURE_MEGABYTES = 300  # A decoder holds all the pixels, and that of WebP four times over.
_AT_ONCE = 2
_LONGEST_NAME = 100


def check_count(attachments: Sized) -> None:
    """Raise `TranslatedError` if one turn cannot take so many."""
    if len(attachments) > MOST_ATTACHMENTS:
        raise TranslatedError("attachments", "too_many", limit=MOST_ATTACHMENTS)


@asynccontextmanager
async def reading(name: str) -> AsyncIterator[None]:
    """Limit the time for one attachment, and name it in any error."""
    try:
        async with asyncio.timeout(MOST_SECONDS):
            yield
    except TimeoutError as err:
        cause = TranslatedError("attachments", "too_slow", seconds=MOST_SECONDS)
        raise TranslatedError("attachments", "attachment", name=plain(name), cause=cause) from err
    except TranslatedError as err:
        raise TranslatedError("attachments", "attachment", name=plain(name), cause=err) from err


async def picture_of(name: str, data: bytes) -> Picture:
    """Return the bytes as a scaled JPEG, or raise `TranslatedError` if they are no picture."""
    _check_size(data)
    jpeg = await _parsed(scaled, data, megabytes=_PICTURE_MEGABYTES)
    return Picture(_display_name(name), "image/jpeg", jpeg)


async def content_of(name: str, data: bytes, media_type: str = "") -> Picture | Document:
    """Return the bytes as a picture or as a document's text, whichever they are."""
    declared_picture = media_type.startswith("image/") or name.lower().endswith(SUFFIXES)
    if is_picture(data) or declared_picture:
        return await picture_of(name, data)
    if media_type.startswith(("audio/", "video/")) and b"\0" in data[:1000]:
        raise TranslatedError("attachments", "recording")
    _check_size(data)
    found = re.search(r"\.\w{1,10}$", _display_name(name).lower(), re.ASCII)
    suffix = found[0] if found else ""
    if not (text := (await _parsed(file_text, data, suffix, MOST_CHARACTERS)).strip()):
        raise TranslatedError("knowledge", "empty")
    return Document(_display_name(name), text)


async def content_at(
    path: Path, media_type: str = "", *, follow_links: bool = True
) -> Picture | Document:
    """Return a file as a picture or as a document's text."""
    real = await asyncio.to_thread(path.resolve) if follow_links else path
    return await content_of(path.name, await asyncio.to_thread(bytes_at, real), media_type)


def bytes_at(path: Path) -> bytes:
    """Read a file, stopping just over the size limit. It follows no link, and blocks."""
    try:
        with open_real(path) as file:
            return file.read(MOST_BYTES + 1)
    except (OSError, ValueError) as err:
        raise TranslatedError("attachments", "no_file") from err


async def _parsed(
    parser: Callable[..., Iterable[str]],
    data: bytes,
    *arguments: object,
    megabytes: int = child.MOST_MEGABYTES,
) -> str:
    async with (
        _parser_slots(asyncio.get_running_loop()),
        child.as_file(data) as file,
        aclosing(child.run_in_child(parser, file, *arguments, megabytes=megabytes)) as pieces,
    ):
        return "".join([piece async for piece in pieces])


@lru_cache(maxsize=1)
def _parser_slots(_: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    """Limit how many parsers run at once, as each may use its whole memory cap."""
    return asyncio.Semaphore(_AT_ONCE)


def _check_size(data: bytes) -> None:
    if len(data) > MOST_BYTES:
        raise TranslatedError("attachments", "too_large", limit=MOST_MEGABYTES)


def _display_name(name: str) -> str:
    """Return the name on one line. A long one keeps its end, where the suffix is."""
    return " ".join(plain(name).split())[-_LONGEST_NAME:] or "attachment"
