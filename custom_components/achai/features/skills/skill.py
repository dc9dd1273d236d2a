"""One skill, read from its text."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from ...language import TranslatedError
from .front_matter import split
from .phrases import Phrase, read_phrases

SKILL_FILE = "SKILL.md"
MOST_BYTES = 200_000

_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 1024
_MOST_KEYWORDS = 100
_PHRASES = "achai-phrases"
_KEYWORDS = ("achai-keywords", "keywords")
_HEADING = re.compile(r"^#{1,6} +(.+)", re.MULTILINE)
_PARAGRAPH = re.compile(r"^[^#\s<`-].*(?:\n(?!---)[^#\s].*)*", re.MULTILINE)
_COMMAS = re.compile("[,，、;；]")


@dataclass(frozen=True, slots=True, kw_only=True)
class Skill:
    """Instructions for a model, exact phrases, or both."""

    name: str
    description: str
    version: str
    """Empty if it states none."""
    sha256: str
    """Of its text, as UTF-8 with plain line ends."""
    path: Path
    folder: Path | None
    """Where its other files are. One plain file has none."""
    bundled: bool
    body: str
    keywords: tuple[str, ...]
    phrases: tuple[Phrase, ...]
    for_model: bool


def as_name(text: str) -> str:
    """Return the specification's form of a name, which is also safe as a folder's."""
    plain = unicodedata.normalize("NFKC", text).lower()
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain)
    return "-".join(kept.split())[:_LONGEST_NAME].rstrip("-")


def read_skill(
    text: str, path: Path, folder: Path | None = None, *, bundled: bool = False
) -> Skill:
    """Return the skill, or raise `TranslatedError`."""
    fields, body = split(text)
    metadata = fields.get("metadata")
    if isinstance(metadata, dict):
        fields = {key.lower(): value for key, value in metadata.items()} | fields
    elif _PHRASES in str(metadata):
        raise TranslatedError("skills", "bad_value", key="metadata")
    phrases = read_phrases(fields.get(_PHRASES, fields.get("achai_phrases")))
    description = _line(fields.get("description"))
    if not (body or description or phrases):
        raise TranslatedError("skills", "empty")
    heading = _line(found[1]) if (found := _HEADING.search(body)) else ""
    names = (_line(fields.get("name")), folder.name if folder else path.stem, heading)
    if not (name := next(filter(None, map(as_name, names)), "")):
        raise TranslatedError("skills", "no_name")
    paragraph = _line(found[0]) if not description and (found := _PARAGRAPH.search(body)) else ""
    example = phrases[0].wordings[0].text if phrases else ""
    hidden = fields.get("disable-model-invocation") in (True, "true")
    return Skill(
        name=name,
        description=(description or paragraph or heading or example or name)[:_LONGEST_DESCRIPTION],
        version=_line(fields.get("version"))[:_LONGEST_NAME],
        sha256=hashlib.sha256(text.encode()).hexdigest(),
        path=path,
        folder=folder,
        bundled=bundled,
        body=body or description,
        keywords=_keywords(next(filter(None, map(fields.get, _KEYWORDS)), "")),
        phrases=phrases,
        for_model=not hidden and bool(body or not phrases),
    )


def _line(value: object) -> str:
    """Return as one line whatever YAML made of a text."""
    if isinstance(value, dict):
        return " ".join(f"{key}: {_line(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_line, value))
    return "" if value is None else " ".join(str(value).split())


def _keywords(value: object) -> tuple[str, ...]:
    line = _line(value)
    found = _COMMAS.split(line) if isinstance(value, list) or _COMMAS.search(line) else line.split()
    return tuple(filter(None, map(str.strip, found)))[:_MOST_KEYWORDS]
