"""Parse a skill's Markdown text, with front matter as sloppy as that of published skills."""

import hashlib
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from ...agent.encoding import Json
from ...language import TranslatedError
from .phrases import Phrase, read_phrases
from .yaml_data import NotYamlError, indented_by_spaces, parse_yaml

SKILL_FILE = "SKILL.md"
MAX_SKILL_BYTES = 200_000

_MAX_NAME_LENGTH = 64
_MAX_DESCRIPTION_LENGTH = 1024
_MAX_KEYWORDS = 100
_PHRASES = "achai-phrases"
_KEYWORDS = ("achai-keywords", "keywords")
_HEADING = re.compile(r"^#{1,6} +(.+)", re.MULTILINE)
_PARAGRAPH = re.compile(r"^[^#\s<`-].*(?:\n(?!---)[^#\s].*)*", re.MULTILINE)
_COMMAS = re.compile("[,，、;；]")
_MAX_FRONT_MATTER = 32_000

_OPENING = re.compile(r"[\s\ufeff]*+(?:<!--(?s:.*?)-->\s*+)?+-{3,}+[^\S\n]*+\n")
_CLOSING = re.compile(r"^(?:-{3,}+|\.{3})[^\S\n]*+$", re.MULTILINE)
_KEY = re.compile(r"""^["']?(\w[\w-]*+)["']? *+[:：] *+""", re.MULTILINE)
_BLOCK_MARK = re.compile(r"\A[|>][-+0-9]{0,2} *(?=\n|\Z)")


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
    """Where its other files are. None for a skill that is a single file."""
    bundled: bool
    body: str
    keywords: tuple[str, ...]
    phrases: tuple[Phrase, ...]
    for_model: bool
    """Whether a model is told of it."""


def as_name(text: str) -> str:
    """Normalise a name as the Agent Skills specification asks. It is safe as a folder name."""
    plain = unicodedata.normalize("NFKC", text).lower()
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain)
    return "-".join(kept.split())[:_MAX_NAME_LENGTH].rstrip("-")


def read_skill(
    text: str, path: Path, folder: Path | None = None, *, bundled: bool = False
) -> Skill:
    """Return the skill, or raise `TranslatedError`."""
    fields, body = _split_front_matter(text)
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
    example = phrases[0].templates[0].text if phrases else ""
    hidden = fields.get("disable-model-invocation") in (True, "true")
    return Skill(
        name=name,
        description=(description or paragraph or heading or example or name)[
            :_MAX_DESCRIPTION_LENGTH
        ],
        version=_line(fields.get("version"))[:_MAX_NAME_LENGTH],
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
    """Return a field as one line of text, even if YAML read it as a list or a mapping."""
    if isinstance(value, dict):
        return " ".join(f"{key}: {_line(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_line, value))
    return "" if value is None else " ".join(str(value).split())


def _keywords(value: object) -> tuple[str, ...]:
    line = _line(value)
    found = _COMMAS.split(line) if isinstance(value, list) or _COMMAS.search(line) else line.split()
    return tuple(filter(None, map(str.strip, found)))[:_MAX_KEYWORDS]


def _split_front_matter(text: str) -> tuple[Json, str]:
    """Return the fields, with their keys in lower case, and the body. Raise `TranslatedError`."""
    if not (opening := _OPENING.match(text)):
        return {}, text.strip()
    rest = text[opening.end() :]
    if not (closing := _CLOSING.search(rest)):
        if _KEY.match(rest.lstrip()):
            raise TranslatedError("skills", "unclosed")
        return {}, rest.strip()
    if len(head := rest[: closing.start()]) > _MAX_FRONT_MATTER:
        raise TranslatedError("skills", "long_front_matter", limit=f"{_MAX_FRONT_MATTER:,}")
    fields = _fields(dedent(indented_by_spaces(head)), nested=False)
    # If there are no fields between them, the dashes were Markdown's horizontal rules.
    return fields, (rest[closing.end() :] if fields or not head.strip() else rest).strip()


def _fields(head: str, *, nested: bool) -> Json:
    with suppress(NotYamlError):
        whole = parse_yaml(head)
        if isinstance(whole, dict) and not any(":" in key or "：" in key for key in whole):
            return {key.lower(): value for key, value in whole.items()}
    # Not valid YAML, most often for a colon in the description. Parse each key by itself.
    _, *parts = _KEY.split(head)
    pairs = zip(map(str.lower, parts[::2]), parts[1::2], strict=True)
    return {key: _value(raw, is_metadata=key == "metadata" and not nested) for key, raw in pairs}


def _value(raw: str, *, is_metadata: bool) -> object:
    with suppress(NotYamlError):
        if isinstance(parsed := parse_yaml(f"key: {raw}"), dict) and len(parsed) == 1:
            return parsed["key"]
    text = dedent(_BLOCK_MARK.sub("", raw)).strip()
    if is_metadata:
        return _fields(text, nested=True) or text
    return text[1:-1] if text[:1] in "\"'" and text[:1] == text[-1:] else text
