"""The blocks of text that every reader yields, and how they are cut into chunks for search."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from ...language import TranslatedError

_LONGEST_HEADING = 100


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, a row, or a run of lines."""

    text: str
    page: int | None = None
    heading: str = ""


class Outline:
    """Tracks the open headings, so that each block gets a path such as `Care > Filter`."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []

    def enter(self, level: int, title: str) -> Iterator[Block]:
        """Start a section, and yield its title as its first text."""
        if title := " ".join(title.split()):
            above = [entry for entry in self._open if entry[0] < level]
            self._open = [*above, (level, title[:_LONGEST_HEADING])]
            yield self.block(title)

    def block(self, text: str) -> Block:
        """Return a block of the current section."""
        return Block(text, heading=" > ".join(title for _, title in self._open))


MOST_CHARACTERS = 10_000_000
MOST_CHUNKS = 100_000
_LONGEST_BLOCK = 50_000

# Where to cut, from the best place to the worst: sentences, lines, clauses, words.
_CUTS = [
    re.compile(r"[。！？]+[”’」』）]*\s*|(?<!\b\d)(?<!\b\w\.\w)[.!?][\"'”’)]*\s+(?![a-z\s])|\n\n"),
    re.compile(r"\n"),
    re.compile(r"[，；：、]|[.,;:] "),
    re.compile(r"\s"),
]
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\0-\x08\x0e-\x1f\xad\u200b\ufeff\ud800-\udfff]")
_SHIFTABLE = "0123456789+-−–"
_SHIFTED = {
    "superscript": str.maketrans(_SHIFTABLE, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻"),
    "subscript": str.maketrans(_SHIFTABLE, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋"),
}
_ODD_SPACE = re.compile("[\xa0\u202f\x0b\x0c]")


def tokens_in(text: str) -> float:
    """Estimate tokens: one for a Chinese character, and one for four ASCII characters."""
    wide = (len(text.encode()) - len(text)) / 2
    return wide + (len(text) - wide) / 4


def clean(text: str) -> str:
    """Remove invisible characters and those that SQLite cannot store."""
    return unicodedata.normalize("NFC", _ODD_SPACE.sub(" ", _UNSEEN.sub("", text)))


def shifted(text: str, position: str) -> str:
    """Write a superscript or subscript so that it stays one: 10⁴ must not become 104."""
    if position not in _SHIFTED:
        return text
    if not text.strip(f"{_SHIFTABLE} "):
        return text.translate(_SHIFTED[position])
    is_exponent = position == "superscript" and re.match(r"[-−]?\d|[a-df-z]$", text)
    return f"^{text}" if is_exponent else text


def too_long() -> TranslatedError:
    """Return the error for a document with more than `MOST_CHARACTERS`."""
    return TranslatedError("knowledge", "too_long", limit=MOST_CHARACTERS // 1_000_000)


def chunks_of(blocks: Iterable[Block], size: int, overlap: int) -> Iterator[Block]:
    """Yield chunks of at most `size` tokens, none of which crosses a page or a heading."""
    last, count = None, 0
    for (page, heading), section in groupby(_limited(blocks), lambda b: (b.page, b.heading)):
        # A title with nothing under it but subsections would only crowd them out of the results.
        is_title = last and last.heading.rpartition(" > ")[2] == last.text
        if last and is_title and heading.startswith(f"{last.heading} > "):
            last = None
        pieces = (piece for block in section for piece in _pieces(block.text, size))
        for text in _packed(pieces, size, min(overlap, size // 2)):
            if (count := count + 1) > MOST_CHUNKS:
                raise TranslatedError("knowledge", "too_many_chunks", limit=f"{MOST_CHUNKS:,}")
            if last:
                yield last
            last = Block(text, page, heading)
    if last:
        yield last


def _limited(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks cleaned, and raise once they exceed `MOST_CHARACTERS`."""
    total, heading = 0, ""
    for block in blocks:
        total += len(block.text) + len(block.heading) * (block.heading != heading)
        heading = block.heading
        if total > MOST_CHARACTERS:
            raise too_long()
        for part in _slices(block.text):
            if text := clean(part).rstrip():
                yield Block(f"{text}\n", block.page, clean(heading))


def _slices(text: str) -> Iterator[str]:
    """Cut a huge block, so that cleaning and splitting never copy all of it."""
    start = 0
    while (end := start + _LONGEST_BLOCK) < len(text):
        cuts = (text.rfind(mark, start, end) + 1 for mark in ("。", ". ", "\n", " "))
        end = next(filter(None, cuts), end)
        yield text[start:end]
        start = end
    yield text[start:]


def _pieces(text: str, size: int, depth: int = 0) -> Iterator[str]:
    """Split text that is over `size` tokens at the best places, losing no character."""
    if tokens_in(text) <= size:
        yield text
    elif depth == len(_CUTS):
        step = max(1, int(size * len(text) / tokens_in(text) / 2))
        for start in range(0, len(text), step):
            yield from _pieces(text[start : start + step], size, depth)
    else:
        for part in _split(text, _CUTS[depth]):
            yield from _pieces(part, size, depth + 1)


def _split(text: str, cuts: re.Pattern[str]) -> Iterator[str]:
    start = 0
    for cut in cuts.finditer(text):
        yield text[start : cut.end()]
        start = cut.end()
    if start < len(text):
        yield text[start:]


def _packed(pieces: Iterable[str], size: int, overlap: int) -> Iterator[str]:
    """Join pieces into chunks, each starting with up to `overlap` tokens of the one before."""
    text, has_new_text = "", False
    for piece in pieces:
        if (space_left := size - tokens_in(piece)) < tokens_in(text):
            if has_new_text:
                yield text.strip()
            text, has_new_text = _ending(text, min(overlap, space_left)), False
        text += piece
        has_new_text = has_new_text or not piece.isspace()
    if has_new_text:
        yield text.strip()


def _ending(text: str, tokens: float) -> str:
    """Return the last whole sentences or lines that fit."""
    for cuts in _CUTS[:2]:
        for cut in cuts.finditer(text):
            if (rest := text[cut.end() :]).strip() and tokens_in(rest) <= tokens:
                return rest
    return ""
