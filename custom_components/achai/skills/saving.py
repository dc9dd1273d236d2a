"""Take in a pasted skill. All of it blocks."""

import re
from pathlib import Path

from homeassistant.exceptions import HomeAssistantError
from homeassistant.util.file import write_utf8_file

from ..user_files.text import decode, find
from .skill import MOST_BYTES, SKILL_FILE, Skill, read_skill
from .yaml_text import CAUSES

_FENCED = re.compile(r"(`{3,}+)(?:markdown|md|yaml)? *\n(.*)\n\1", re.DOTALL)


def read_pasted(pasted: str) -> tuple[str, Skill]:
    """Return the text to save and the skill in it, or raise `CauseError`."""
    if len(data := pasted.encode(errors="replace")) >= MOST_BYTES:
        raise CAUSES("too_large", limit=MOST_BYTES // 1000)
    text = decode(data).strip()
    if fenced := _FENCED.fullmatch(text):  # As copied from a chat.
        text = fenced[2]
    return f"{text}\n", read_skill(f"{text}\n", Path())


def write(text: str, name: str, own: Path, skills: dict[str, Skill], *, replace: bool) -> None:
    """Write a skill into Achai's own folder, or raise `CauseError`."""
    old = skills.get(name)
    if old and old.path.is_relative_to(own):
        path = old.path  # A second file would have the same name.
    else:
        folder = find(own, name) or own / name
        path = find(folder, SKILL_FILE) or folder / SKILL_FILE
    if other := next((s for s in skills.values() if s.path == path and s is not old), None):
        raise CAUSES("same_name", name=name, other=other.path)
    if (old or path.exists()) and not replace:
        raise CAUSES("exists", name=name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_utf8_file(str(path), text)
    except (OSError, HomeAssistantError) as err:
        raise CAUSES("unwritable", error=getattr(err, "strerror", None) or err) from err
