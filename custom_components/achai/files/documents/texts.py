"""Plain text, Markdown, YAML and JSON."""

import json
import re
from collections.abc import Iterable, Iterator

from .chunking import Block, Outline
from .tables import row_text

_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+|(?=[一-鿿]))(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(=+|-{2,})")
_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,})")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ |:-]+")
_YAML_KEY = re.compile(r"([^\s#:\-][^:]*):(?:\s|$)")
_PATH, _VALUES = b"\xfe", b"\xff"  # Marks that UTF-8 never has.
_LONGEST_PATH = 200
_MOST_LINES = 2000  # Of one block.


def plain_blocks(text: str) -> Iterator[Block]:
    """Yield the paragraphs."""
    lines: list[str] = []
    for line in _lines(text):
        lines.append(line)
        if not line or len(lines) >= _MOST_LINES:
            yield Block("\n".join(lines))
            lines = []


def markdown_blocks(text: str) -> Iterator[Block]:
    """Yield paragraphs and table rows under their headings."""
    outline, fence = Outline(), ""
    lines: list[str] = []
    header: list[str] = []
    for line in _lines(text):
        mark = _FENCE.match(line)
        header = header if "|" in line else []
        if fence or mark:
            lines.append(line)
            if mark and not fence:
                fence = mark[1]
            elif mark and mark[1].startswith(fence) and mark.end() == len(line):
                fence = ""
        elif heading := _HEADING.match(line):
            yield outline.block("\n".join(lines))
            yield from outline.enter(len(heading[1]), re.sub(r" #+$", "", heading[2]))
            lines = []
        elif len(lines) == 1 and _UNDERLINE.fullmatch(line):
            yield from outline.enter(1 if "=" in line else 2, lines.pop())
        elif lines and "|" in lines[-1] and _TABLE_RULE.fullmatch(line):
            header = _cells(lines.pop())
            yield outline.block("\n".join([*lines, " | ".join(header)]))
            lines = []
        elif header:
            yield outline.block(row_text(header, _cells(line)))
        elif line and len(lines) < _MOST_LINES:
            lines.append(line)
        else:
            yield outline.block("\n".join([*lines, line]))
            lines = []
    yield outline.block("\n".join(lines))


def yaml_blocks(text: str) -> Iterator[Block]:
    """Yield the lines under their top-level key. Parsing would lose comments and fail on tags."""
    key, comments = "", list[str]()
    for line in _lines(text):
        if line.startswith("#"):  # It is about what follows.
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
    """Return an object's lines, each a path and values. A tree takes ten times the memory."""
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
    inner = line.strip().removeprefix("|").removesuffix("|")
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", inner)]
