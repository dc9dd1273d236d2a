"""Find and read skills, and the files in a skill's folder. Everything here blocks."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...files.text import find, read_text
from ...language import TranslatedError
from ...problems import Problem
from .skill import MAX_SKILL_BYTES, SKILL_FILE, Skill, as_name, read_skill

BUNDLED = Path(__file__).parents[2] / "bundled" / "skills"
MAX_SKILLS = 1000
MAX_FILES = 500  # In one skill.

_MAX_DEPTH = 3
"""A cloned repository has its skills in `repository/skills/name/`."""
_MAX_FOLDERS = 3000
_MARKDOWN = (".md", ".markdown")
_WRONG_SUFFIXES = (".zip", ".skill", ".txt")
_REPOSITORY_DOCS = frozenset(
    "agents changelog claude code_of_conduct contributing license readme security".split()
)
_IGNORED = ("__MACOSX", "__pycache__", "@eaDir", "node_modules")


class Source(NamedTuple):
    """A skill's file, and its folder if it has one to itself."""

    path: Path
    folder: Path | None


@dataclass(slots=True)
class SkillScan:
    """The users' skill files, earlier folders first."""

    sources: list[Source] = field(default_factory=list)
    errors: dict[Path, TranslatedError] = field(default_factory=dict)
    _seen: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, own: Path, others: Sequence[Path]) -> SkillScan:
        """Search Achai's own folder, and then the others. Only its own reports stray files."""
        scan = cls()
        scan._search(own, 0, is_own=True)
        for folder in others:
            if not os.access(folder, os.R_OK | os.X_OK) or not folder.is_dir():
                scan.errors[folder] = TranslatedError("skills", "no_folder")
            else:
                scan._search(folder, 0, is_own=False)
        return scan

    def paths(self) -> list[Path]:
        """Return what to watch."""
        return [*(source.path for source in self.sources), *self.errors]

    def _search(self, folder: Path, depth: int, *, is_own: bool) -> None:
        if (real := os.path.realpath(folder)) in self._seen or len(self._seen) > _MAX_FOLDERS:
            return
        self._seen.add(real)
        if len(self._seen) > _MAX_FOLDERS:
            self.errors[folder] = TranslatedError("skills", "too_wide", limit=f"{_MAX_FOLDERS:,}")
        elif (depth or not is_own) and (file := find(folder, SKILL_FILE)):
            self.sources.append(Source(file, folder))
        elif depth < _MAX_DEPTH:
            for path in _children(folder):
                self._visit(path, depth, is_own=is_own)

    def _visit(self, path: Path, depth: int, *, is_own: bool) -> None:
        found, suffix = len(self.sources), path.suffix.lower()
        stem = path.name.lower().partition(".")[0]
        if path.is_dir():
            is_new = os.path.realpath(path) not in self._seen
            self._search(path, depth + 1, is_own=is_own)
            if is_own and is_new and not depth and len(self.sources) == found and _children(path):
                self.errors.setdefault(path, TranslatedError("skills", "no_skill"))
        elif depth or (stem in _REPOSITORY_DOCS and not (is_own and stem == "security")):
            return
        elif suffix in _MARKDOWN:
            self.sources.append(Source(path, None))
        elif is_own and suffix in _WRONG_SUFFIXES:
            self.errors[path] = TranslatedError("skills", "no_skill")


def read_all(own: Path, others: Sequence[Path]) -> tuple[dict[str, Skill], list[Problem]]:
    """Return the users' skills and the bundled ones that they do not replace, and the problems."""
    scan = SkillScan.of(own, others)
    errors, skills, broken = scan.errors, dict[str, Skill](), set[str]()
    if left := scan.sources[MAX_SKILLS:]:
        errors[left[0].path] = TranslatedError(
            "skills", "too_many", limit=f"{MAX_SKILLS:,}", count=len(left)
        )
    sources = [(source, False) for source in scan.sources[:MAX_SKILLS]]
    sources += [(Source(folder / SKILL_FILE, folder), True) for folder in _children(BUNDLED)]
    for source, bundled in sources:
        try:
            skill = read_skill(text_of(source.path), *source, bundled=bundled)
        except TranslatedError as err:
            errors[source.path] = err
            broken.add(as_name(source.folder.name if source.folder else source.path.stem))
            continue
        # If a user's replacement is broken, the bundled skill stays off: it does other things.
        if bundled and (skill.name in skills or skill.name in broken):
            continue
        if (first := skills.setdefault(skill.name, skill)) is not skill:
            errors[source.path] = TranslatedError(
                "skills", "same_name", name=skill.name, other=first.path
            )
    return skills, [Problem(_shown(path, own), cause) for path, cause in errors.items()]


def _children(folder: Path) -> list[Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError, ValueError:
        return []
    return [path for path in paths if not path.name.startswith((".", "~", *_IGNORED))]


def _shown(path: Path, own: Path) -> str:
    shown = path.relative_to(own.parent) if path.is_relative_to(own) else path
    return str(shown).encode(errors="replace").decode()


def text_of(path: Path) -> str:
    """Return the text of a skill's main file, or raise `TranslatedError`."""
    # With a link out of its folder, a downloaded skill could show `secrets.yaml` to a model.
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(os.path.realpath(path.parent)):
        raise TranslatedError("skills", "link")
    if path.is_relative_to(BUNDLED):  # Their encoding is known.
        return real.read_text("utf-8")
    return read_text(real, MAX_SKILL_BYTES)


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
    """Return the relative paths of the skill's files, other than its main one."""
    if (folder := skill.folder) is None:
        return []
    paths = (path for path in islice(_walk(folder), MAX_FILES) if path != skill.path)
    return [path.relative_to(folder).as_posix() for path in paths if _inside(path, folder)]


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _inside(path: Path, folder: Path) -> Path | None:
    """Return the real path if it is a file in the folder and not hidden, as `.env` holds keys."""
    real, root = Path(os.path.realpath(path)), os.path.realpath(folder)
    if not real.is_relative_to(root) or not real.is_file():
        return None
    return None if any(part.startswith(".") for part in real.relative_to(root).parts) else real
