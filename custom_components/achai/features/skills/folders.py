"""Find the skills in some folders, and read them. All of it blocks."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...files.text import find, read_text
from ...language import TranslatedError
from ...problems import Problem
from .skill import MOST_BYTES, SKILL_FILE, Skill, as_name, read_skill

BUNDLED = Path(__file__).parents[2] / "bundled" / "skills"
MOST_SKILLS = 1000

_DEEPEST = 3
"""A cloned repository has its skills in `repository/skills/name/`."""
_MOST_FOLDERS = 3000
_MARKDOWN = (".md", ".markdown")
_MISTAKEN = (".zip", ".skill", ".txt")
_ABOUT_THE_FOLDER = frozenset(
    "agents changelog claude code_of_conduct contributing license readme security".split()
)
_CLUTTER = ("__MACOSX", "__pycache__", "@eaDir", "node_modules")


class Source(NamedTuple):
    """A skill's file, and its folder if it has one to itself."""

    path: Path
    folder: Path | None


@dataclass(slots=True)
class Survey:
    """The users' skill files, earlier folders first."""

    sources: list[Source] = field(default_factory=list)
    faults: dict[Path, TranslatedError] = field(default_factory=dict)
    _seen: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, own: Path, others: Sequence[Path]) -> Survey:
        """Search Achai's own folder, where a stray file is worth a word, and then the others."""
        survey = cls()
        survey._search(own, 0, is_own=True)
        for folder in others:
            if not os.access(folder, os.R_OK | os.X_OK) or not folder.is_dir():
                survey.faults[folder] = TranslatedError("skills", "no_folder")
            else:
                survey._search(folder, 0, is_own=False)
        return survey

    def paths(self) -> list[Path]:
        """Return what to watch."""
        return [*(source.path for source in self.sources), *self.faults]

    def _search(self, folder: Path, depth: int, *, is_own: bool) -> None:
        if (real := os.path.realpath(folder)) in self._seen or len(self._seen) > _MOST_FOLDERS:
            return
        self._seen.add(real)
        if len(self._seen) > _MOST_FOLDERS:
            self.faults[folder] = TranslatedError("skills", "too_wide", limit=f"{_MOST_FOLDERS:,}")
        elif (depth or not is_own) and (file := find(folder, SKILL_FILE)):
            self.sources.append(Source(file, folder))
        elif depth < _DEEPEST:
            for path in _entries(folder):
                self._visit(path, depth, is_own=is_own)

    def _visit(self, path: Path, depth: int, *, is_own: bool) -> None:
        found, suffix = len(self.sources), path.suffix.lower()
        stem = path.name.lower().partition(".")[0]
        if path.is_dir():
            is_new = os.path.realpath(path) not in self._seen
            self._search(path, depth + 1, is_own=is_own)
            if is_own and is_new and not depth and len(self.sources) == found and _entries(path):
                self.faults.setdefault(path, TranslatedError("skills", "no_skill"))
        elif depth or (stem in _ABOUT_THE_FOLDER and not (is_own and stem == "security")):
            return
        elif suffix in _MARKDOWN:
            self.sources.append(Source(path, None))
        elif is_own and suffix in _MISTAKEN:
            self.faults[path] = TranslatedError("skills", "no_skill")


def read_all(own: Path, others: Sequence[Path]) -> tuple[dict[str, Skill], list[Problem]]:
    """Return the users' skills and the bundled ones that they do not replace, and the problems."""
    survey = Survey.of(own, others)
    faults, skills, broken = survey.faults, dict[str, Skill](), set[str]()
    if left := survey.sources[MOST_SKILLS:]:
        faults[left[0].path] = TranslatedError(
            "skills", "too_many", limit=f"{MOST_SKILLS:,}", count=len(left)
        )
    for source, bundled in _with_bundled(survey.sources[:MOST_SKILLS]):
        try:
            skill = _read(source, bundled=bundled)
        except TranslatedError as err:
            faults[source.path] = err
            broken.add(as_name(source.folder.name if source.folder else source.path.stem))
            continue
        # A slip in somebody's own routine must not bring back ours, which does other things.
        if bundled and (skill.name in skills or skill.name in broken):
            continue
        if (first := skills.setdefault(skill.name, skill)) is not skill:
            faults[source.path] = TranslatedError(
                "skills", "same_name", name=skill.name, other=first.path
            )
    return skills, [Problem(_shown(path, own), cause) for path, cause in faults.items()]


def _with_bundled(sources: list[Source]) -> Iterator[tuple[Source, bool]]:
    yield from ((source, False) for source in sources)
    yield from ((Source(folder / SKILL_FILE, folder), True) for folder in _entries(BUNDLED))


def _read(source: Source, *, bundled: bool) -> Skill:
    # Somebody else's skill could otherwise hand `secrets.yaml` to a model.
    real = Path(os.path.realpath(source.path))
    if not real.is_relative_to(os.path.realpath(source.path.parent)):
        raise TranslatedError("skills", "link")
    return read_skill(read_text(real, MOST_BYTES), source.path, source.folder, bundled=bundled)


def _entries(folder: Path) -> list[Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError, ValueError:
        return []
    return [path for path in paths if not path.name.startswith((".", "~", *_CLUTTER))]


def _shown(path: Path, own: Path) -> str:
    shown = path.relative_to(own.parent) if path.is_relative_to(own) else path
    return str(shown).encode(errors="replace").decode()
