"""The files in a skill's folder, and never any outside it. All of it blocks."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ...files.text import find, read_text
from ...language import TranslatedError
from .skill import MOST_BYTES, Skill

MOST_FILES = 500


def text_of(skill: Skill) -> str:
    """Return the skill's own file as it is now, or raise `TranslatedError`."""
    real = Path(os.path.realpath(skill.path))
    if not real.is_relative_to(os.path.realpath(skill.path.parent)):
        raise TranslatedError("skills", "link")
    return read_text(real, MOST_BYTES)


def file_of(skill: Skill, name: str) -> Path | None:
    """Return the real path of a file that is named relative to the folder, in any letter case."""
    if skill.folder is None or "\0" in name:
        return None
    path: Path | None = skill.folder
    for part in Path(name.strip().replace("\\", "/")).parts:
        if path is None or part.startswith((".", "/")):
            return None
        path = find(path, part)
    return _inside(path, skill.folder) if path else None


def files_of(skill: Skill) -> list[str]:
    """Return the names of the files beside the skill's own."""
    if (folder := skill.folder) is None:
        return []
    paths = (path for path in islice(_walk(folder), MOST_FILES) if path != skill.path)
    return [path.relative_to(folder).as_posix() for path in paths if _inside(path, folder)]


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _inside(path: Path, folder: Path) -> Path | None:
    """Follow links. Hidden files do not count, as `.env` and `.git` hold keys."""
    real, root = Path(os.path.realpath(path)), os.path.realpath(folder)
    if not real.is_relative_to(root) or not real.is_file():
        return None
    return None if any(part.startswith(".") for part in real.relative_to(root).parts) else real
