"""Plain text, Markdown, YAML and JSON."""

import json
import re
from collections.abc import Iterator

from ..blocks import Block, Outline
from ..pace import Pace
from .tables import row_text

_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+|(?=[一-鿿]))(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(=+|-{2,})")
_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,})")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ |:-]+")
_YAML_KEY = re.compile(r"([^\s#:\-][^:]*):(?:\s|$)")
_MOST_LINES = 2000  # Of one block, since searching a huge string holds the GIL.


def plain_blocks(text: str, pace: Pace) -> Iterator[Block]:
    """Yield the paragraphs."""
    lines: list[str] = []
    for line in _lines(text, pace):
        lines.append(line)
        if not line or len(lines) >= _MOST_LINES:
            yield Block("\n".join(lines))
            lines = []


def markdown_blocks(text: str, pace: Pace) -> Iterator[Block]:
    """Yield paragraphs and table rows under their headings."""
    outline, fence = Outline(), ""
    lines: list[str] = []
    header: list[str] = []
    for line in _lines(text, pace):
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


def yaml_blocks(text: str, pace: Pace) -> Iterator[Block]:
    """Yield the lines under their top-level key. Parsing would lose comments and fail on tags."""
    key, comments = "", list[str]()
    for line in _lines(text, pace):
        if line.startswith("#"):  # It is about what follows.
            comments.append(line)
            continue
        if found := _YAML_KEY.match(line):
            nested = not line[found.end() :].partition("#")[0].strip()
            key = found[1][:100] if nested else ""
        yield Block("\n".join([*comments, line]), heading=key)
        comments = []


def json_blocks(text: str, pace: Pace) -> Iterator[Block]:
    """Yield values with the keys that lead to them. What is not strict JSON is read as text."""

    def paced(pairs: list[tuple[str, object]]) -> tuple[tuple[str, object], ...]:
        pace()
        return tuple(pairs)  # Not a dict, which would lose a repeated key.

    try:
        value = json.loads(text, object_pairs_hook=paced, parse_float=str, parse_int=str)
        blocks = list(_values(value, "", pace))
    except ValueError, RecursionError:
        yield from plain_blocks(text, pace)
    else:
        yield from blocks


def _values(value: object, path: str, pace: Pace) -> Iterator[Block]:
    pace()
    if isinstance(value, tuple | list):
        pairs = value if isinstance(value, tuple) else [("", item) for item in value]
        flat = []
        for key, item in pairs:
            pace()
            if not isinstance(item, tuple | list):
                text = item if isinstance(item, str) else json.dumps(item)
                flat.append(f"{key}: " * bool(key) + text)
        if flat:
            yield Block(f"{path}: " * bool(path) + "; ".join(flat))
        for key, item in pairs:
            if isinstance(item, tuple | list):
                yield from _values(item, f"{path}.{key}".strip(".")[-200:], pace)
    else:
        yield Block(str(value))


def _lines(text: str, pace: Pace) -> Iterator[str]:
    """Yield the lines, and a blank one after the last."""
    for line in re.finditer(r"^.*", text, re.MULTILINE):
        pace()
        yield line[0].rstrip()
    yield ""


def _cells(line: str) -> list[str]:
    inner = line.strip().removeprefix("|").removesuffix("|")
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", inner)]
