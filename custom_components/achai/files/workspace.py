"""Reads and writes the files in the agents' workspace. These functions block.

A shell command may swap any name for a link at any moment. So each step of a path is opened from
the descriptor of the step before, no link is followed, and checks are made on what was opened.
"""

import errno
import os
import secrets
import stat
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ..language import TranslatedError
from .text import decode

MOST_FILE_BYTES = 1_000_000
MOST_BYTES = 200_000_000
MOST_ENTRIES = 5000
DEEPEST = 16

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
WRITE_LOCK = threading.RLock()
"""Keeps two agents from losing each other's edits, or both using the last free space."""

type Parts = tuple[str, ...]


class FileInfo(NamedTuple):
    """A file, folder or link in the workspace."""

    parts: Parts
    status: os.stat_result

    @property
    def name(self) -> str:
        """Return its path, fit for JSON even if it is not UTF-8."""
        return "/".join(self.parts).encode(errors="replace").decode()

    @property
    def is_folder(self) -> bool:
        """Return whether it is a folder, and not a link to one."""
        return stat.S_ISDIR(self.status.st_mode)

    @property
    def is_plain(self) -> bool:
        """Return whether it is a file that can be read."""
        return _is_plain(self.status)


class Folder:
    """`<config>/achai/workspace`. Every method may raise `TranslatedError`."""

    def __init__(self, own: Path) -> None:
        self.path = own / "workspace"

    def parts(self, path: str, *, or_root: bool = False) -> Parts:
        """Check a path and split it into names. This is the only method that does not block."""
        given = f"{path.strip().replace('\\', '/')}/"
        roots = (f"{self.path}/", "/workspace/", "workspace/")
        given = given.removeprefix(next((root for root in roots if given.startswith(root)), ""))
        parts = tuple(part for part in given.split("/") if part not in ("", "."))
        outside = ".." in parts or given.startswith(("/", "~/"))
        unfit = len(parts) > DEEPEST or not given.replace("\u3000", " ").isprintable()
        if (outside or unfit) if parts else not or_root:
            raise TranslatedError("workspace", "bad_path", depth=DEEPEST)
        return parts

    def read(self, parts: Parts) -> str:
        """Return a file's text."""
        return decode(self.read_bytes(parts))

    def read_bytes(self, parts: Parts) -> bytes:
        """Return a file's content."""
        with self._open(parts[:-1]) as folder:
            # Merely opening a device can have an effect.
            if not _is_plain(os.lstat(parts[-1], dir_fd=folder)):
                raise TranslatedError("workspace", "not_plain")
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
            with open(
                parts[-1], "rb", opener=lambda n, _: os.open(n, flags, dir_fd=folder)
            ) as file:
                if not _is_plain(os.fstat(file.fileno())):
                    raise TranslatedError("workspace", "not_plain")
                data = file.read(MOST_FILE_BYTES + 1)
        _check_size(data)
        return data

    def write(self, parts: Parts, text: str | bytes) -> int:
        """Write a file atomically, and return its size."""
        _check_size(data := text.encode(errors="replace") if isinstance(text, str) else text)
        with WRITE_LOCK:
            others = [entry for entry in self.walk() if entry.parts != parts]
            if len(others) + len(parts) > MOST_ENTRIES:
                raise TranslatedError(
                    "workspace", "uncountable", entries=MOST_ENTRIES, depth=DEEPEST
                )
            if _size(others) + len(data) > MOST_BYTES:
                raise TranslatedError("workspace", "full", limit=MOST_BYTES // 1_000_000)
            with self._open(parts[:-1], create=True) as folder:
                _replace(folder, parts[-1], data)
        return len(data)

    def edit(self, parts: Parts, old: str, new: str) -> int:
        """Replace text that is there once, and return the file's size."""
        with WRITE_LOCK:
            text, old = decode(data := self.read_bytes(parts)), old.replace("\r\n", "\n")
            # A single-byte code page may be detected wrongly, and saving would keep the mistake.
            if not text.isascii() and len(text) >= len(data.replace(b"\r\n", b"\n")):
                raise TranslatedError("workspace", "unsure_encoding")
            if (count := text.count(old)) != 1:
                raise TranslatedError("workspace", "not_once", count=count)
            return self.write(parts, text.replace(old, new))

    def delete(self, parts: Parts) -> None:
        """Remove a file."""
        with self._open(parts[:-1]) as folder:
            os.unlink(parts[-1], dir_fd=folder)

    def entries(self, parts: Parts) -> list[FileInfo]:
        """Return what is directly in a folder."""
        with self._open(parts) as folder:
            return _entries(folder, parts)

    def walk(self, parts: Parts = ()) -> list[FileInfo]:
        """Return all that is under a folder."""
        found: list[FileInfo] = []
        with self._open(parts) as folder:
            _walk(folder, parts, found)
        return found

    def size(self) -> int:
        """Return the bytes that it holds."""
        return _size(self.walk())

    def sweep(self, before: Sequence[FileInfo]) -> None:
        """Remove the links, pipes, sockets and set-id bits that have come since `before`.

        Restoring a backup copies what a link points at into its place, and fails on a pipe.
        """
        old = {_identity(entry.status) for entry in before}
        with suppress(TranslatedError), self._open(()) as root:
            for _, inner, names, folder in os.fwalk(dir_fd=root):
                for name in (*inner, *names):
                    with suppress(OSError):
                        if _identity(status := os.lstat(name, dir_fd=folder)) not in old:
                            _make_harmless(folder, name, status.st_mode)

    @contextmanager
    def _open(self, parts: Parts, *, create: bool = False) -> Iterator[int]:
        folder = None
        try:
            with suppress(FileExistsError):
                self.path.mkdir(parents=True)
            folder = os.open(self.path, _FOLDER)
            for part in parts:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(part, dir_fd=folder)
                parent, folder = folder, os.open(part, _FOLDER, dir_fd=folder)
                os.close(parent)
            yield folder
        except FileNotFoundError as err:
            raise TranslatedError("workspace", "missing") from err
        except OSError as err:
            if err.errno in (errno.ELOOP, errno.ENOTDIR, errno.EISDIR, errno.ENXIO):
                raise TranslatedError("workspace", "not_plain") from err
            raise TranslatedError("workspace", "failed", error=err.strerror) from err
        finally:
            if folder is not None:
                os.close(folder)


def _is_plain(status: os.stat_result) -> bool:
    """Return whether it is a regular file with no other hard link, which might lie outside."""
    return stat.S_ISREG(status.st_mode) and status.st_nlink <= 1


def _identity(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_mtime_ns, status.st_mode


def _make_harmless(folder: int, name: str, mode: int) -> None:
    if stat.S_IFMT(mode) not in (stat.S_IFREG, stat.S_IFDIR):
        os.unlink(name, dir_fd=folder)
    elif stat.S_ISREG(mode) and mode & (stat.S_ISUID | stat.S_ISGID):
        os.chmod(name, mode & 0o777, dir_fd=folder)  # No command runs that could swap it.


def _check_size(data: bytes) -> None:
    if len(data) > MOST_FILE_BYTES:
        raise TranslatedError("workspace", "too_large", limit=f"{MOST_FILE_BYTES // 1000:,}")


def _size(entries: Sequence[FileInfo]) -> int:
    files = (entry.status for entry in entries if not entry.is_folder)
    # Blocks can be reserved beyond a file's end. The allowance is for rounding up.
    return sum(max(file.st_size, file.st_blocks * 512 - 4096) for file in files)


def _entries(folder: int, parts: Parts) -> list[FileInfo]:
    found = []
    with os.scandir(folder) as items:
        for item in items:
            with suppress(FileNotFoundError):
                found.append(FileInfo((*parts, item.name), item.stat(follow_symlinks=False)))
            if len(found) > MOST_ENTRIES:
                break
    return sorted(found)


def _walk(folder: int, parts: Parts, found: list[FileInfo]) -> None:
    for entry in _entries(folder, parts):
        found.append(entry)
        if len(found) > MOST_ENTRIES or len(entry.parts) > DEEPEST:
            raise TranslatedError("workspace", "uncountable", entries=MOST_ENTRIES, depth=DEEPEST)
        if not entry.is_folder:
            continue
        try:
            inner = os.open(entry.parts[-1], _FOLDER, dir_fd=folder)
        except PermissionError as err:
            raise TranslatedError(
                "workspace", "uncountable", entries=MOST_ENTRIES, depth=DEEPEST
            ) from err
        except FileNotFoundError, NotADirectoryError:  # A command has just changed it.
            continue
        try:
            _walk(inner, entry.parts, found)
        finally:
            os.close(inner)


def _replace(folder: int, name: str, data: bytes) -> None:
    mode = 0o644
    with suppress(FileNotFoundError):
        if not _is_plain(old := os.lstat(name, dir_fd=folder)):
            raise TranslatedError("workspace", "not_plain")
        mode = old.st_mode & 0o777
    draft = f".{secrets.token_hex(8)}.tmp"
    try:
        with open(draft, "xb", opener=lambda n, f: os.open(n, f, mode, dir_fd=folder)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        os.fsync(folder)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=folder)
