"""Read a zip of a skill's folder. All of it blocks."""

import io
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import NamedTuple

from ...files import text as user_text
from ...language import TranslatedError
from .files import MOST_FILES
from .skill import SKILL_FILE

MOST_BYTES = 20_000_000

_MOST_ENTRIES = 20_000  # With those left out, such as a repository's `.git`.
_LONGEST_PATH = 1000
_BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


class Packed(NamedTuple):
    """A skill that is not yet on the disk."""

    text: str
    name: str
    """What to call it if its text gives no name."""
    files: dict[str, bytes] | None = None
    """Those beside it, by relative path, if it came with a folder."""


def unpack(name: str, data: bytes) -> Packed:
    """Read an uploaded file, which is a zip or the skill's text, or raise `TranslatedError`."""
    stem = PurePosixPath(name).stem
    stem = "" if stem.lower() == "skill" else stem
    if not data.startswith(b"PK\3\4"):
        return Packed(_text(data), stem)
    if data.count(b"PK\1\2") > _MOST_ENTRIES:  # zipfile reads the whole list as it opens.
        raise _too_large()
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            files = _files(archive)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
    ) as err:
        raise TranslatedError("skills", "bad_archive") from err
    found = [path for path in files if path.name.lower() == SKILL_FILE.lower()]
    main = min(found, key=lambda path: len(path.parts), default=None)
    if not main or not all(path.is_relative_to(main.parent) for path in found):
        raise TranslatedError("skills", "one_skill")
    text, root = _text(files.pop(main)), main.parent
    beside = {str(p.relative_to(root)): d for p, d in files.items() if root in p.parents}
    return Packed(text, root.name or stem, beside)


def _text(data: bytes) -> str:
    if len(data) > user_text.MOST_BYTES:  # Decoded, it could be four times as large.
        raise TranslatedError("files", "too_large", limit=f"{user_text.MOST_BYTES // 1000:,}")
    return user_text.decode(data)


def _too_large() -> TranslatedError:
    return TranslatedError(
        "skills", "large_archive", files=MOST_FILES, limit=MOST_BYTES // 1_000_000
    )


def _files(archive: zipfile.ZipFile) -> dict[PurePosixPath, bytes]:
    wanted = {}
    for entry in archive.infolist():
        if len(entry.filename) > _LONGEST_PATH:
            raise TranslatedError("skills", "bad_archive")
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or entry.compress_type not in _BOUNDED:
            raise TranslatedError("skills", "bad_archive")
        hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts)
        if path.parts and not hidden and not entry.filename.endswith(("/", "\\")):
            wanted[path] = entry
        if len(wanted) > MOST_FILES:
            raise _too_large()
    if sum(entry.file_size for entry in wanted.values()) > MOST_BYTES:
        raise _too_large()
    files = {}
    for path, entry in wanted.items():
        with archive.open(entry) as opened:  # By size, as an entry may hold more than it states.
            files[path] = opened.read(entry.file_size + 1)
    return files
