"""Read a pasted or uploaded skill, write it to Achai's folder, or delete it. All of it blocks."""

import io
import os
import re
import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from homeassistant.exceptions import HomeAssistantError
from homeassistant.util.file import write_utf8_file

from ...files import text as user_text
from ...files.text import decode, find
from ...language import TranslatedError
from .files import MAX_FILES, files_of
from .skill import MAX_SKILL_BYTES, SKILL_FILE, Skill, as_name, read_skill

MAX_ZIP_BYTES = 20_000_000

_FENCED = re.compile(r"(`{3,}+)(?:markdown|md|yaml)? *\n(.*)\n\1", re.DOTALL)
_MAX_ENTRIES = 20_000  # Including those that are skipped, such as a repository's `.git`.
_MAX_PATH_LENGTH = 1000
_SAFE_COMPRESSION = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


class SkillPackage(NamedTuple):
    """A skill that is not yet on the disk."""

    text: str
    name: str
    """What to call it if its text gives no name."""
    files: dict[str, bytes] | None = None
    """Its other files by relative path, if it came as a zip."""


def unpack(name: str, data: bytes) -> SkillPackage:
    """Read an uploaded file, which is a zip or the skill's text, or raise `TranslatedError`."""
    stem = PurePosixPath(name).stem
    stem = "" if stem.lower() == "skill" else stem
    if not data.startswith(b"PK\3\4"):
        return SkillPackage(_text(data), stem)
    if data.count(b"PK\1\2") > _MAX_ENTRIES:  # zipfile reads the whole list as it opens.
        raise _too_large()
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            files = _files(archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as err:
        raise TranslatedError("skills", "bad_archive") from err
    found = [path for path in files if path.name.lower() == SKILL_FILE.lower()]
    main = min(found, key=lambda path: len(path.parts), default=None)
    if not main or not all(path.is_relative_to(main.parent) for path in found):
        raise TranslatedError("skills", "one_skill")
    text, root = _text(files.pop(main)), main.parent
    beside = {str(p.relative_to(root)): d for p, d in files.items() if root in p.parents}
    return SkillPackage(text, root.name or stem, beside)


def _text(data: bytes) -> str:
    if len(data) > user_text.MOST_BYTES:  # Decoded, it could be four times as large.
        raise TranslatedError("files", "too_large", limit=f"{user_text.MOST_BYTES // 1000:,}")
    return user_text.decode(data)


def _too_large() -> TranslatedError:
    return TranslatedError(
        "skills", "large_archive", files=MAX_FILES, limit=MAX_ZIP_BYTES // 1_000_000
    )


def _files(archive: zipfile.ZipFile) -> dict[PurePosixPath, bytes]:
    wanted = {}
    for entry in archive.infolist():
        if len(entry.filename) > _MAX_PATH_LENGTH:
            raise TranslatedError("skills", "bad_archive")
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or entry.compress_type not in _SAFE_COMPRESSION:
            raise TranslatedError("skills", "bad_archive")
        hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts)
        if path.parts and not hidden and not entry.filename.endswith(("/", "\\")):
            wanted[path] = entry
        if len(wanted) > MAX_FILES:
            raise _too_large()
    if sum(entry.file_size for entry in wanted.values()) > MAX_ZIP_BYTES:
        raise _too_large()
    files = {}
    for path, entry in wanted.items():
        with archive.open(entry) as opened:  # By size, as an entry may hold more than it states.
            files[path] = opened.read(entry.file_size + 1)
    return files


def read_pasted(pasted: str, name: str = "") -> tuple[str, Skill]:
    """Return the text to save and the skill in it, or raise `TranslatedError`."""
    if len(data := pasted.encode(errors="replace")) >= MAX_SKILL_BYTES:
        raise TranslatedError("skills", "too_large", limit=MAX_SKILL_BYTES // 1000)
    text = decode(data).strip()
    if fenced := _FENCED.fullmatch(text):  # As copied from a chat.
        text = fenced[2]
    return f"{text}\n", read_skill(f"{text}\n", Path(as_name(name)))


def write(
    text: str,
    name: str,
    own: Path,
    skills: dict[str, Skill],
    *,
    replace: bool,
    files: dict[str, bytes] | None = None,
) -> None:
    """Write a skill, or raise `TranslatedError`. With `files`, its whole folder is replaced."""
    old = skills.get(name)
    if old and old.path.is_relative_to(own):
        path = old.path  # A second file would have the same name.
    else:
        folder = find(own, name) or own / name
        path = find(folder, SKILL_FILE) or folder / SKILL_FILE
    if other := next((s for s in skills.values() if s.path == path and s is not old), None):
        raise TranslatedError("skills", "same_name", name=name, other=other.path)
    if (old or path.exists()) and not replace:
        raise TranslatedError("skills", "exists", name=name)
    try:
        if files is not None:
            plain_file = old and old.path == path and not old.folder
            if plain_file and (taken := find(own, name)):
                raise TranslatedError("skills", "same_name", name=name, other=taken)
            _write_folder(own / name if plain_file else path.parent, text, files, own, skills)
            if plain_file:
                path.unlink()
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        if old and old.folder and old.path != path:  # A copy needs the files that its text names.
            for file in files_of(old):
                (path.parent / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(old.folder / file, path.parent / file)
        write_utf8_file(str(path), text)
    except (OSError, HomeAssistantError) as err:
        raise TranslatedError(
            "skills", "unwritable", error=getattr(err, "strerror", None) or err
        ) from err


def delete(skill: Skill, own: Path) -> None:
    """Delete a skill with its folder, or raise `TranslatedError`. Of a link, only the link goes."""
    path = skill.folder or skill.path
    if not _is_inside(path, own):
        raise TranslatedError("skills", "not_own", name=skill.name)
    try:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    except OSError as err:
        raise TranslatedError("skills", "undeletable", error=err.strerror) from err


def _write_folder(
    folder: Path, text: str, files: dict[str, bytes], own: Path, skills: dict[str, Skill]
) -> None:
    """Swap the whole folder in, so that a failure leaves the old skill as it was."""
    holds_others = any(s.folder != folder and folder in s.path.parents for s in skills.values())
    is_no_skill = folder.exists() and not find(folder, SKILL_FILE)
    if holds_others or is_no_skill or not _is_inside(folder, own):
        raise TranslatedError("skills", "same_name", name=folder.name, other=folder)
    own.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=own) as hidden:
        new = Path(hidden, "new")
        for name, data in (files | {SKILL_FILE: text.encode()}).items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_bytes(data)
        if folder.exists():
            folder.rename(Path(hidden, "old"))
        new.rename(folder)


def _is_inside(path: Path, own: Path) -> bool:
    return Path(os.path.realpath(path.parent)).is_relative_to(os.path.realpath(own))
