"""Turns table rows into lines that name each value's column, and reads CSV."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice, zip_longest

from .chunking import MOST_CHARACTERS, Block, too_long
from .headers import has_values, is_value, named_share, reads_as_header, value_columns

WIDEST_MERGE = 64

_SAMPLE_ROWS = 30
_SAMPLE_CHARACTERS = 50_000


class Mark(Enum):
    """What a file's own markup says of a row."""

    NONE = auto()
    HEADER = auto()
    BOLD = auto()
    DATA = auto()


@dataclass(frozen=True, slots=True)
class Row:
    """A row as a reader found it. None stands for a cell that is merged with the one before it."""

    cells: Sequence[str | None]
    mark: Mark = Mark.NONE


@dataclass(frozen=True, slots=True)
class _Line:
    """A row with text in it."""

    cells: list[str]
    mark: Mark
    after_gap: bool
    is_title: bool
    """Whether it is one cell, merged across the table."""
    width: int
    """How many cells have text."""


def row_text(header: Sequence[str], row: Sequence[str]) -> str:
    """Return a row with each value after its column's name."""
    pairs = zip_longest(header[: len(row)], row, fillvalue="")
    return "; ".join(f"{name}: {value}" if name else value for name, value in pairs if value)


def table_lines(rows: Iterable[Row], *, may_shift: bool = False) -> Iterator[str]:
    """Yield a line a row, labelled only where the table clearly has a header.

    With `may_shift`, a row longer than the header has had a value split, and is not labelled.
    """
    lines = _tidy(rows)
    ahead = deque(islice(lines, _SAMPLE_ROWS))
    margin = min((next(n for n, c in enumerate(line.cells) if c) for line in ahead), default=0)
    header: list[str] = []
    numeric, fits, undecided = set[int](), True, 0
    while ahead:
        if not undecided and (ahead[0].after_gap or ahead[0].mark is Mark.HEADER):
            # Empty rows may be mere spacing, or come before another table.
            start, end = _find_header([*ahead])
            undecided = start + 1
            # It takes more than odd values in one row to replace a header.
            if end > start and (not header or _is_named(ahead[start])):
                yield from (row_text((), ahead.popleft().cells) for _ in range(start))
                header = _joined([ahead.popleft().cells for _ in range(start, end)])
                ahead.extend(islice(lines, end))
                below = [line.cells for line in _first_table([*ahead])]
                numeric, fits, undecided = value_columns(below), True, 1
                # A column with no values would otherwise be lost with its name.
                used = {n for line in ahead for n, cell in enumerate(line.cells) if cell}
                if any(name and column not in used for column, name in enumerate(header)):
                    yield row_text((), header)
                continue
            cells = enumerate(ahead[start].cells)
            fits = all(is_value(cell) for column, cell in cells if cell and column in numeric)
        line, undecided = ahead.popleft(), max(0, undecided - 1)
        ahead.extend(islice(lines, 1))
        if line.cells == header:
            continue
        if line.is_title or (line.width == 1 and not header):
            yield row_text((), line.cells)
        elif header and fits and not (may_shift and len(line.cells) > len(header)):
            yield row_text(header, line.cells)
        else:  # Empty cells stay, so that the columns can still be counted.
            yield "; ".join(line.cells[0 if any(line.cells[:margin]) else margin :])


def _first_table(lines: list[_Line]) -> list[_Line]:
    """Return the lines up to a gap after which values give way to words."""
    seen_values = False
    for index, line in enumerate(lines):
        is_words = line.width > 1 and not any(map(is_value, line.cells))
        if seen_values and line.after_gap and is_words:
            return lines[:index]
        seen_values |= line.width > 1 and not is_words
    return lines


def _find_header(lines: list[_Line]) -> tuple[int, int]:
    """Return the range of the header's rows, which is empty if the first full row is data."""
    widths = [line.width for line in lines]
    usual = Counter(width for width in widths if width > 1).most_common(1)
    for start, line in enumerate(lines[:-1] if usual else ()):
        if widths[start] < 2 and not (
            widths[start] and line.mark is Mark.HEADER and line.cells[1:]
        ):
            continue
        is_full = widths[start] >= usual[0][0]
        if line.mark is Mark.DATA or (
            is_full and line.mark is not Mark.HEADER and has_values(line.cells)
        ):
            return start, start
        if line.mark is Mark.HEADER or widths[start] >= usual[0][0] - 1:
            end, rest = start + 1, lines[start + 1 :]
            if _is_marked(line) and not all(map(_is_marked, rest)):
                # Names that span columns stand above the names of those columns.
                while _is_marked(lines[end]) and _has_repeats(lines[end - 1].cells):
                    end += 1
                if is_full or end > start + 1 or not _is_marked(lines[end]):
                    return start, end
            elif _is_subheader(line, rest):
                if _has_repeats(line.cells):
                    return start, end + 1
                continue  # It is a title.
            elif _starts_table(lines[start:]) and (is_full or not _starts_table(rest)):
                return start, end
        if is_full:
            return start, start
    return 0, 0


def _starts_table(lines: list[_Line]) -> bool:
    return reads_as_header(lines[0].cells, [line.cells for line in _first_table(lines[1:])])


def _is_subheader(above: _Line, lines: list[_Line]) -> bool:
    """Return whether the first line names the columns, though there is a line above it."""
    cells = lines[0].cells
    if cells == above.cells or named_share(cells) <= 1 / 2 or not _starts_table(lines):
        return False
    return any(column < len(cells) for column in value_columns([x.cells for x in lines[1:]]))


def _is_named(line: _Line) -> bool:
    return _is_marked(line) or named_share(line.cells) > 0


def _is_marked(line: _Line) -> bool:
    return line.mark is Mark.HEADER or (line.mark is Mark.BOLD and not has_values(line.cells))


def _has_repeats(cells: list[str]) -> bool:
    return len({*filter(None, cells)}) < sum(map(bool, cells))


def _joined(rows: list[list[str]]) -> list[str]:
    columns = zip_longest(*rows, fillvalue="")
    return [" ".join(dict.fromkeys(filter(None, names))) for names in columns]


def _tidy(rows: Iterable[Row]) -> Iterator[_Line]:
    """Collapse whitespace, fill merged cells, and drop empty rows."""
    total, after_gap = 0, True
    for row in rows:
        # The size is checked first, as all cells may share one long string.
        if (total := total + sum(len(cell or "") for cell in row.cells)) > MOST_CHARACTERS:
            raise too_long()
        cells, filled, is_merged = list[str](), 0, False
        for cell in row.cells:
            if cell is None:
                # A row's own label, such as "Total", is no value of the columns that it covers.
                is_merged = True
                cells.append(cells[-1] if filled > 1 else "")
            else:
                cells.append(" ".join(cell.split()))
                filled += bool(cells[-1])
        is_title = is_merged and filled == 1 and bool(cells[0])
        if is_merged and not is_title and row.mark in (Mark.HEADER, Mark.BOLD):
            for column, cell in enumerate(row.cells[1:], 1):
                cells[column] = cells[column - 1] if cell is None else cells[column]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield _Line(cells, row.mark, after_gap, is_title, sum(map(bool, cells)))
        after_gap = not cells


def csv_blocks(text: str) -> Iterator[Block]:
    """Yield the rows."""
    if declared := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):  # Excel's hint.
        text, delimiter = text[declared.end() :], declared[1]
    else:
        delimiter = _delimiter(text[:_SAMPLE_CHARACTERS])
    return map(Block, table_lines(map(Row, _records(text, delimiter)), may_shift=True))


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    """Split CSV. A quote opens a cell only if another closes it at the end of a cell.

    The `csv` module cannot go back, so there a stray quote swallows the rows after it.
    """
    mark = re.escape(delimiter)
    quoted = re.compile(rf' *+=?"((?:[^"]++|"")*+)" *({mark}|\n|\Z)')
    plain = re.compile(rf"([^{mark}\n]*+)({mark}|\n|\Z)")
    # The closing quote is an inch mark or a ditto mark, at the end of a row of its own.
    swallowed = re.compile(rf"{mark}(?:(?:[^\n]*[ /.])?\d{{1,2}})?\Z")
    at, cells = 0, list[str]()
    while at < len(text) or cells:
        found = quoted.match(text, at)
        if found and "\n" in found[1] and swallowed.search(found[1].rpartition("\n")[2][-200:]):
            lines = found[1].split("\n", _SAMPLE_ROWS)[1:_SAMPLE_ROWS]
            found = None if all(delimiter in line for line in lines if line) else found
        if found:
            cells.append(found[1].replace('""', '"'))
        else:
            found = plain.match(text, at)
            assert found
            cells.append(found[1])
        at = found.end()
        if found[2] != delimiter:
            yield cells
            cells = []


def _delimiter(sample: str) -> str:
    """Return the delimiter that gives most rows one width. `csv.Sniffer` fails on a title row."""

    def agreeing(delimiter: str) -> tuple[float, int]:
        widths = Counter(map(len, islice(_records(sample, delimiter), _SAMPLE_ROWS)))
        most = max((rows for width, rows in widths.items() if width > 1), default=0)
        return most / (widths.total() or 1), most

    # The comma comes after those that are seldom in a value, as it may be a decimal mark.
    if agreeing(best := max("\t;|,", key=agreeing))[1] > 1:
        return best
    return max(f"{best}，；^~:", key=agreeing)
