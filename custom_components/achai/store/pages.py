"""Read rows straight from the pages of a database that SQLite refuses.

SQLite stops at the first bad page, and reads nothing under a bad header or schema. The format is
at https://www.sqlite.org/fileformat2.html. Nothing here writes, or trusts a number in the file.
"""

import os
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

type Value = int | float | str | bytes | None
type Record = tuple[int | None, list[Value]]
"""A rowid, where the tree has them, and the stored values."""

PAGE_SIZE = 4096
MAGIC = b"SQLite format 3\0"

_INDEX_BRANCH, _TABLE_BRANCH, _INDEX_LEAF, _TABLE_LEAF = 2, 5, 10, 13
_INTEGER_SIZES = (0, 1, 2, 3, 4, 6, 8)
_UNREADABLE = (ValueError, IndexError, struct.error, OSError)


class Pages:
    """A file, with the commits in its write-ahead log laid over it."""

    def __init__(self, path: Path) -> None:
        self.faults: list[int] = []
        """The page of each failure to read a page or a row, so far."""
        self._reached: set[int] = set()
        self._size = PAGE_SIZE
        self._logged: dict[int, int] = {}
        with ExitStack() as files:
            self._file = files.enter_context(path.open("rb", buffering=0)).fileno()
            with suppress(FileNotFoundError):
                self._log = files.enter_context(open(f"{path}-wal", "rb", buffering=0)).fileno()  # noqa: PTH123
                self._read_log()
            self.close = files.pop_all().close
        self.header = b""
        with suppress(*_UNREADABLE):
            self.header = self._page(1)[:100]
        stated = int.from_bytes(self.header[16:18])
        stated = 65536 if stated == 1 else stated
        if stated != PAGE_SIZE and stated >= 512 and stated.bit_count() == 1:
            self._size = max((PAGE_SIZE, stated), key=self._schema_rows)
        last = os.fstat(self._file).st_size // self._size + 1
        self._numbers = sorted({*range(1, last + 1), *self._logged})

    def tree(self, root: int, *, read: bool = True, again: bool = False) -> Iterator[Record]:
        """Yield what can be read of a table or an index. Only `again` visits a page twice."""
        waiting, reached = [root], set() if again else self._reached
        while waiting:
            if (number := waiting.pop()) in reached:
                self.faults.append(0)  # The page is sound, but another's pointer to it is not.
                continue
            try:
                children = self._children(number)
            except _UNREADABLE:
                self.faults.append(number)
                continue
            reached.add(number)
            waiting += reversed(children)
            if read:
                yield from self._records(number)

    def carve(
        self, number: int, has_rowid: bool, fits: Callable[[list[Record]], bool]
    ) -> Iterator[tuple[Record, bool]]:
        """Find the rows of a leaf page whose header is damaged, by trying every offset.

        Each comes with whether it is surely in use: a pointer names it, or a cell before it.
        """
        try:
            page = self._page(number)
        except _UNREADABLE:
            return
        at, pointers, is_in_use = 8, None, False
        while at < len(page):
            try:
                record, end = self._cell(page, _TABLE_LEAF if has_rowid else _INDEX_LEAF, at)
            except _UNREADABLE:
                at += 1
                continue
            if not fits([record]):
                at += 1
                continue
            pointers = pointers or struct.unpack_from(f">{at // 2}H", page)
            is_in_use = is_in_use or at in pointers
            yield record, is_in_use
            at = end

    def unreached(self) -> Iterator[list[Record]]:
        """Yield the rows of each page in use that no tree has led to."""
        self._pass_over_free_pages()
        for number in self._numbers:
            if number not in self._reached:
                with suppress(*_UNREADABLE):
                    if records := list(self._records(number)):
                        yield records

    def _schema_rows(self, size: int) -> int:
        self._size = size
        rows = sum(values[0] == "table" for _, values in self.tree(1))
        self._reached.clear()
        return rows

    def _read_log(self) -> None:
        header = os.pread(self._log, 32, 0)
        size, uncommitted = int.from_bytes(header[8:12]), {}
        size = size if size.bit_count() == 1 else PAGE_SIZE
        for start in range(32, os.fstat(self._log).st_size - size - 23, size + 24):
            frame = os.pread(self._log, 24, start)
            if frame[8:16] != header[16:24]:  # Its salt is from before the log was last emptied.
                break
            uncommitted[int.from_bytes(frame[:4])] = start + 24
            if any(frame[4:8]):
                self._logged |= uncommitted
                uncommitted = {}

    def _page(self, number: int) -> bytes:
        if number in self._logged:
            return os.pread(self._log, self._size, self._logged[number])
        if not (page := os.pread(self._file, self._size, (number - 1) * self._size)):
            raise ValueError("the page lies beyond the file")
        return page

    def _layout(self, number: int) -> tuple[bytes, int, int, tuple[int, ...]]:
        """Return a page, its kind, where its header is, and where its cells are."""
        page, start = self._page(number), 100 if number == 1 else 0
        kind, count, content = struct.unpack_from(">BxxHH", page, start)
        if kind not in (_INDEX_BRANCH, _TABLE_BRANCH, _INDEX_LEAF, _TABLE_LEAF):
            raise ValueError("the page is no part of a tree")
        if not count and content != self._size % 65536:
            raise ValueError("the page has content, but no cells")
        first = start + (8 if kind >= _INDEX_LEAF else 12)
        return page, kind, start, struct.unpack_from(f">{count}H", page, first)

    def _children(self, number: int) -> list[int]:
        page, kind, start, cells = self._layout(number)
        if kind >= _INDEX_LEAF:
            return []
        return [int.from_bytes(page[at : at + 4]) for at in (*cells, start + 8)]

    def _records(self, number: int) -> Iterator[Record]:
        page, kind, _, cells = self._layout(number)
        for cell in () if kind == _TABLE_BRANCH else cells:
            try:
                yield self._cell(page, kind, cell + 4 * (kind == _INDEX_BRANCH))[0]
            except _UNREADABLE:
                self.faults.append(number)

    def _cell(self, page: bytes, kind: int, at: int) -> tuple[Record, int]:
        """Return the record at an offset, and the offset at which its cell ends."""
        length, at = _varint(page, at)
        rowid, most = None, (self._size - 12) * 64 // 255 - 23
        if kind == _TABLE_LEAF:
            (rowid, at), most = _varint(page, at), self._size - 35
            rowid -= rowid >> 63 << 64
        if length <= most:
            if at + length > len(page):
                raise ValueError("the cell runs past the page")
            return (rowid, _values(page[at : at + length])), at + length
        least = (self._size - 12) * 32 // 255 - 23
        here = least + (length - least) % (self._size - 4)
        here = here if here <= most else least
        payload, followed = bytearray(page[at : at + here]), set()
        (number,) = struct.unpack_from(">I", page, at + here)
        while len(payload) < length and number not in followed:
            followed.add(number)
            more = self._page(number)
            number = int.from_bytes(more[:4])
            payload += more[4:]
        return (rowid, _values(bytes(payload[:length]))), at + here + 4

    def _pass_over_free_pages(self) -> None:
        """Keep deleted rows from coming back, should any program have left them in the file."""
        number = int.from_bytes(self.header[32:36])
        with suppress(*_UNREADABLE):
            while number and number not in self._reached:
                self._reached.add(number)
                number, count = struct.unpack_from(">II", page := self._page(number))
                self._reached.update(struct.unpack_from(f">{count}I", page, 8))


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 0x7F
        if not data[end] & 0x80:
            return value, end + 1
    return value << 8 | data[at + 8], at + 9


def _values(payload: bytes) -> list[Value]:
    """Decode a record. Its fields must fill it exactly, which damaged bytes hardly ever do."""
    header_end, at = _varint(payload, 0)
    start, values = header_end, list[Value]()
    while at < header_end:
        kind, at = _varint(payload, at)
        size = (kind - 12) // 2 if kind >= 12 else (*_INTEGER_SIZES, 8, 0, 0)[kind]
        values.append(_value(kind, payload[start : start + size]))
        start += size
    if not values or at != header_end or start != len(payload):
        raise ValueError("the record is malformed")
    return values


def _value(kind: int, data: bytes) -> Value:
    match kind:
        case 0:
            return None
        case 7:
            return float(struct.unpack(">d", data)[0])
        case 8 | 9:
            return kind - 8
    if kind < len(_INTEGER_SIZES):
        return int.from_bytes(data, signed=True)
    return data.decode() if kind % 2 else data
