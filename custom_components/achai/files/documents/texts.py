"""Readers of plain text, Markdown, YAML and JSON."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import batched, groupby, pairwise

from .chunking import Block, Outline
from .headers import has_values
from .tables import row_text

_TIGHT_HEADING = re.compile(r"^( {0,3}#{1,6})(?=[一-鿿])", re.MULTILINE)  # As Chinese is typed.
_WINDOW_CHARACTERS = 20_000
_YAML_KEY = re.compile(r"([^\s#:\-][^:]*):(?:\s|$)")
_PATH, _VALUES = b"\xfe", b"\xff"  # Separators: these bytes never occur in UTF-8.
_LONGEST_PATH = 200
_MOST_LINES = 2000  # Of one block.


def plain_blocks(text: str) -> Iterator[Block]:
    """Yield the paragraphs."""
    return map(Block, _paragraphs(_lines(text)))


def markdown_blocks(text: str) -> Iterator[Block]:
    """Yield paragraphs and table rows under their headings.

    markdown-it finds the structure, and all other text is kept as it was written. It is given a
    window at a time, because its tokens take about twenty times the memory of the text.
    """
    from markdown_it import MarkdownIt  # noqa: PLC0415  An idle Achai does not need it.

    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
    outline = Outline()
    opening: list[str] = []  # The first lines of a fence or table that the last window cut.
    for window in _windows(text):
        lines, done, opening = [*opening, *window], len(opening), []
        tokens = parser.parse(_TIGHT_HEADING.sub(r"\1 ", "\n".join(lines)) + "\n")
        header: list[str] = []
        for token, following in pairwise([*tokens, *tokens[-1:]]):
            start, end = token.map or (0, 0)
            found: Iterable[Block]
            match token.type:
                # Several lines above dashes are more likely front matter than a heading.
                case "heading_open" if following.content and not token.level and end - start <= 2:
                    found = outline.enter(int(token.tag[1]), following.content)
                case "table_open":
                    header = _cells(lines[start])
                    opening = lines[start : start + 2] if end == len(lines) else []
                    found, end = [outline.block(" | ".join(header))], start + 2
                    if has_values(header):  # Markdown has no table without a header row.
                        header = []
                case "tr_open" if start >= done:
                    cells = _cells(lines[start])
                    row = row_text(header, cells) if header else " | ".join(cells)
                    found = [outline.block(row)]
                case "fence" if end == len(lines) == start + 1 + token.content.count("\n"):
                    opening = [token.markup]
                    continue
                case _:
                    continue
            if start >= done:
                yield from map(outline.block, _paragraphs(lines[done:start]))
                yield from found
                done = end
        yield from map(outline.block, _paragraphs(lines[done:]))


def _windows(text: str) -> Iterator[list[str]]:
    """Yield runs of lines, each ending at a blank line if one comes soon enough."""
    window, size = list[str](), 0
    for line in _lines(text):
        # A rule must stay with the line above it, which it makes a heading or a table's header.
        if size > _WINDOW_CHARACTERS * (2 if window and window[-1] else 1) and line.strip("|:-= "):
            yield window
            window, size = [], 0
        window.append(line)
        size += len(line) + 1
    yield window


def _paragraphs(lines: Iterable[str]) -> Iterator[str]:
    for has_text, run in groupby(lines, bool):
        if has_text:
            yield from map("\n".join, batched(run, _MOST_LINES, strict=False))


def yaml_blocks(text: str) -> Iterator[Block]:
    """Yield the lines under their top-level key. Parsing would lose comments and fail on tags."""
    key, comments = "", list[str]()
    for line in _lines(text):
        if line.startswith("#"):  # A comment belongs to the key below it.
            comments.append(line)
            continue
        if found := _YAML_KEY.match(line):
            nested = not line[found.end() :].partition("#")[0].strip()
            key = found[1][:100] if nested else ""
        yield Block("\n".join([*comments, line]), heading=key)
        comments = []


def json_blocks(text: str) -> Iterator[Block]:
    """Yield values with the keys that lead to them, or the text if it cannot be parsed."""
    try:
        value = json.loads(text, object_pairs_hook=_flattened, parse_float=str, parse_int=str)
        lines = _flattened([("", value)])
    except ValueError, RecursionError, MemoryError:
        lines = None
    if lines is None:
        yield from plain_blocks(text)
        return
    for line in re.finditer(b"%s(.*?)%s([^%s]*)" % (_PATH, _VALUES, _PATH), lines, re.DOTALL):
        path = line[1].decode().strip(".")[-_LONGEST_PATH:]
        yield Block(f"{path}: " * bool(path) + line[2].decode())


def _flattened(pairs: Iterable[tuple[str, object]]) -> bytes:
    """Pack an object into lines of a key path and its values, as soon as it has been parsed.

    Keeping the parsed tree instead would take ten times the memory.
    """
    flat, nested = [], []
    for key, item in pairs:
        inner = _flattened(("", each) for each in item) if isinstance(item, list) else item
        if isinstance(inner, bytes):
            step = f"{key[-_LONGEST_PATH:]}.".encode(errors="ignore") * bool(key)
            nested.append(inner.replace(_PATH, _PATH + step))
        else:
            flat.append(
                f"{key}: " * bool(key) + (item if isinstance(item, str) else json.dumps(item))
            )
    own = _PATH + _VALUES + "; ".join(flat).encode(errors="ignore") if flat else b""
    return b"".join([own, *nested])


def _lines(text: str) -> Iterator[str]:
    """Yield the lines, and a blank one after the last."""
    for line in re.finditer(r"^.*", text, re.MULTILINE):
        yield line[0].rstrip()
    yield ""


def _cells(line: str) -> list[str]:
    """Split a table row. markdown-it would drop the cells beyond the header's."""
    inner = line.lstrip("> \t").removeprefix("|").removesuffix("|")
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", inner)]
