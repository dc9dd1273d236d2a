"""Uploaded files, kept only until they are indexed. All of it blocks."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ...language import TranslatedError

_SUFFIX = re.compile(r"\.\w{1,10}\Z", re.ASCII)


class Inbox:
    """A file is named after its version. It is outside the workspace, where any agent reads."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "uploads"

    def put(self, version: str, name: str, data: bytes) -> None:
        """Keep a file, with the suffix that tells its format, or raise `TranslatedError`."""
        suffix = found[0] if (found := _SUFFIX.search(name)) else ".txt"
        try:
            self._folder.mkdir(exist_ok=True)
            (self._folder / f"{version}{suffix}").write_bytes(data)
        except OSError as err:
            self.discard(version)
            raise TranslatedError("knowledge", "failed", error=err.strerror) from err

    def find(self, version: str) -> Path | None:
        """Return a version's file, if it is still there."""
        return next(self._folder.resolve().glob(f"{version}.*"), None)

    def discard(self, version: str) -> None:
        """Delete a version's file, if it has one."""
        with suppress(OSError):
            if file := self.find(version):
                file.unlink()

    def keep_only(self, versions: Collection[str | None]) -> None:
        """Delete what a crash left behind."""
        for file in self._folder.glob("*.*"):
            if file.stem not in versions:
                with suppress(OSError):
                    file.unlink()
