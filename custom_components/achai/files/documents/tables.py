"""Turns table rows into lines that name each value's column, and reads CSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest

from ...language import TranslatedError
from .chunking import MOST_CHARACTERS, Block, too_long

_SAMPLE_ROWS = 30
_SAMPLE_CHARACTERS = 50_000
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ -]*")
_YEAR = re.compile(r"(19|20)\d\d")


def row_text(header: Sequence[str], row: Sequence[str]) -> str:
    """Return a row with each value after its column's name."""
    pairs = zip_longest(header[: len(row)], row, fillvalue="")
    return "; ".join(f"{name}: {value}" if name else value for name, value in pairs if value)


def table_lines(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Yield a line a row. The header is the first row that is about as full as any."""
    filled = (row for row in _tidy(rows) if any(row))
    sample = list(islice(filled, _SAMPLE_ROWS))
    widths = [sum(map(bool, row)) for row in sample]
    usual = Counter(width for width in widths if width > 1).most_common(1)
    least = max(2, usual[0][0] - 1) if usual else 1
    at = next((index for index, width in enumerate(widths) if width >= least), 0)
    for title in sample[:at]:
        yield row_text((), title)
    header: list[str] = []
    if usual and len(sample) > at + 1 and not any(map(_is_value, sample[at])):
        header, at = sample[at], at + 1
        # A column with no values would otherwise be lost with its name.
        used = {column for row in sample[at:] for column, cell in enumerate(row) if cell}
        if any(name and column not in used for column, name in enumerate(header)):
            yield row_text((), header)
    for row in chain(sample[at:], filled):
        if row != header:
            yield row_text(header, row)


def csv_blocks(text: str) -> Iterator[Block]:
    """Yield the rows."""
    if declared := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):  # Excel's hint.
        text, delimiter = text[declared.end() :], declared[1]
    else:
        delimiter = _delimiter(text[:_SAMPLE_CHARACTERS])
    try:
        yield from map(Block, table_lines(_rows(text, delimiter)))
    except (csv.Error, ValueError) as err:
        raise TranslatedError("knowledge", "corrupt", error=err) from err


def _tidy(rows: Iterable[Sequence[str]]) -> Iterator[list[str]]:
    """Collapse whitespace. The size is checked first, as all cells may share one long string."""
    total = 0
    for row in rows:
        if (total := total + sum(map(len, row))) > MOST_CHARACTERS:
            raise too_long()
        yield [" ".join(cell.split()) for cell in row]


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) and not _YEAR.fullmatch(cell)


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    # A quote that is never closed is an inch mark or a slip, and must not swallow later rows.
    quote = None if text.count('"') == 1 else '"'
    lines = (line[0] for line in re.finditer(r".*\n|.+", text))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quotechar=quote)


def _delimiter(sample: str) -> str:
    """Return the delimiter that gives most rows one width. `csv.Sniffer` fails on a title row."""

    def agreeing(delimiter: str) -> int:
        with suppress(csv.Error):
            widths = Counter(map(len, islice(_rows(sample, delimiter), _SAMPLE_ROWS)))
            return max((rows for width, rows in widths.items() if width > 1), default=0)
        return 0

    # The comma comes after those that are seldom in a value, as it may be a decimal mark.
    if agreeing(best := max("\t;|,", key=agreeing)) > 1:
        return best
    return max(f"{best}，；^~:", key=agreeing)
