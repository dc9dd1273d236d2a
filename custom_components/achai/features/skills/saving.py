"""Write and delete the skills in Achai's own folder. All of it blocks."""

import os
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from homeassistant.exceptions import HomeAssistantError
from homeassistant.util.file import write_utf8_file

from ...files.text import decode, find
from ...language import TranslatedError
from .files import files_of
from .skill import MOST_BYTES, SKILL_FILE, Skill, as_name, read_skill

_FENCED = re.compile(r"(`{3,}+)(?:markdown|md|yaml)? *\n(.*)\n\1", re.DOTALL)


def read_pasted(pasted: str, name: str = "") -> tuple[str, Skill]:
    """Return the text to save and the skill in it, or raise `TranslatedError`."""
    if len(data := pasted.encode(errors="replace")) >= MOST_BYTES:
        raise TranslatedError("skills", "too_large", limit=MOST_BYTES // 1000)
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
    """Write a skill, with `files` as all else in its folder, or raise `TranslatedError`."""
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
