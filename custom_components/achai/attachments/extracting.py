"""From a document's bytes to its text, through the readers of knowledge bases."""

import asyncio
import re
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from ..agent.messages import Document
from ..knowledge.blocks import Block
from ..knowledge.causes import CAUSES
from ..knowledge.chunking import clean
from ..knowledge.formats.pdf import pdf_blocks
from ..knowledge.pace import Pace
from ..knowledge.reading import blocks_of

MOST_CHARACTERS = 1_000_000


async def extracted(name: str, data: bytes) -> Document:
    """Return the text, or raise `CauseError`."""
    found = re.search(r"\.\w{1,10}$", name.lower(), re.ASCII)
    suffix, pace = found[0] if found else "", Pace()
    folder = await asyncio.to_thread(TemporaryDirectory, prefix="achai-")
    try:
        file = Path(folder.name, f"document{suffix}")  # The readers take files.
        await asyncio.to_thread(file.write_bytes, data)
        if data.startswith(b"%PDF-") or suffix == ".pdf":
            pages = await pdf_blocks(file, lambda _: None)
            text = await asyncio.to_thread(_joined, pages, pace)
        else:
            text = await asyncio.to_thread(lambda: _joined(blocks_of(file, pace), pace))
    finally:
        pace.abandoned = True
        await asyncio.to_thread(folder.cleanup)
    if not text:
        raise CAUSES("empty")
    return Document(name, text)


def _joined(blocks: Iterable[Block], pace: Pace) -> str:
    lines: list[str] = []
    page, left = None, MOST_CHARACTERS
    for block in blocks:
        pace()
        if not (text := clean(block.text[: MOST_CHARACTERS + 1]).strip()):
            continue
        if block.page not in (None, page):
            lines.append(f"[Page {(page := block.page)}]")
        lines.append(text[:left])
        if (left := left - len(text)) < 0:
            lines.append("[Cut: the rest was not read.]")
            break
    return "\n".join(lines)
