"""Cuts blocks into chunks, at sentences."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby

from ..store.chunks import Chunk
from .blocks import Block
from .causes import CAUSES
from .pace import Pace

MOST_CHARACTERS = 10_000_000
_LONGEST_BLOCK = 50_000

# Where to cut, from the best place to the worst: sentences, lines, clauses, words.
_CUTS = [
    re.compile(r"[。！？]+[”’」』）]*\s*|(?<!\b\d)(?<!\b\w\.\w)[.!?][\"'”’)]*\s+(?![a-z\s])|\n\n"),
    re.compile(r"\n"),
    re.compile(r"[，；：、]|[.,;:] "),
    re.compile(r"\s"),
]
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\0-\x08\x0e-\x1f\xad\u200b\ufeff\ud800-\udfff]")
_ODD_SPACE = re.compile("[\xa0\u202f\x0b\x0c]")


def tokens_in(text: str) -> float:
    """Estimate tokens: one for a Chinese character, and one for four ASCII characters."""
    wide = (len(text.encode()) - len(text)) / 2
    return wide + (len(text) - wide) / 4


def clean(text: str) -> str:
    """Remove what a reader does not see, and what SQLite cannot store."""
    return unicodedata.normalize("NFC", _ODD_SPACE.sub(" ", _UNSEEN.sub("", text)))


def chunks_of(blocks: Iterable[Block], size: int, overlap: int, pace: Pace) -> list[Chunk]:
    """Return chunks of at most `size` tokens, none of which crosses a page or a heading."""
    chunks: list[Chunk] = []
    for (page, heading), section in groupby(_limited(blocks, pace), lambda b: (b.page, b.heading)):
        # A title with nothing under it but subsections would only crowd them out of the results.
        if chunks and (last := chunks[-1]).heading.rpartition(" > ")[2] == last.text:
            del chunks[len(chunks) - heading.startswith(f"{last.heading} > ") :]
        pieces = (piece for block in section for piece in _pieces(block.text, size, pace))
        for text in _packed(pieces, size, min(overlap, size // 2), pace):
            chunks.append(Chunk(len(chunks), text, page, heading))
    return chunks


def _limited(blocks: Iterable[Block], pace: Pace) -> Iterator[Block]:
    total = 0
    for block in blocks:
        pace()
        if (total := total + len(block.text)) > MOST_CHARACTERS:
            raise CAUSES("too_long", limit=MOST_CHARACTERS // 1_000_000)
        for part in _slices(block.text):
            pace()
            if text := clean(part).rstrip():
                yield Block(f"{text}\n", block.page, clean(block.heading))


def _slices(text: str) -> Iterator[str]:
    """Cut a huge block, since one search through it would hold the GIL against the event loop."""
    start = 0
    while (end := start + _LONGEST_BLOCK) < len(text):
        cuts = (text.rfind(mark, start, end) + 1 for mark in ("。", ". ", "\n", " "))
        end = next(filter(None, cuts), end)
        yield text[start:end]
        start = end
    yield text[start:]


def _pieces(text: str, size: int, pace: Pace, depth: int = 0) -> Iterator[str]:
    """Yield parts that fit, which joined are the text. What fits, such as a row, stays whole."""
    pace()
    if tokens_in(text) <= size:
        yield text
    elif depth == len(_CUTS):
        step = max(1, int(size * len(text) / tokens_in(text) / 2))
        for start in range(0, len(text), step):
            yield from _pieces(text[start : start + step], size, pace, depth)
    else:
        for part in _split(text, _CUTS[depth]):
            yield from _pieces(part, size, pace, depth + 1)


def _split(text: str, cuts: re.Pattern[str]) -> Iterator[str]:
    start = 0
    for cut in cuts.finditer(text):
        yield text[start : cut.end()]
        start = cut.end()
    if start < len(text):
        yield text[start:]


def _packed(pieces: Iterable[str], size: int, overlap: int, pace: Pace) -> Iterator[str]:
    text, fresh = "", False
    for piece in pieces:
        pace()
        if (room := size - tokens_in(piece)) < tokens_in(text):
            if fresh:
                yield text.strip()
            text, fresh = _ending(text, min(overlap, room)), False
        text += piece
        fresh = fresh or not piece.isspace()
    if fresh:
        yield text.strip()


def _ending(text: str, tokens: float) -> str:
    """Return the last whole sentences or lines that fit."""
    for cuts in _CUTS[:2]:
        for cut in cuts.finditer(text):
            if (rest := text[cut.end() :]).strip() and tokens_in(rest) <= tokens:
                return rest
    return ""
