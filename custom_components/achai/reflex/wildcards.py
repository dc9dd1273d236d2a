"""Judges the free text in HA's sentences, where a wildcard swallows any word that is left over."""

import re
from enum import Enum, auto

from hassil.recognize import RecognizeResult

from ..home.catalog import Catalog, contains_phrase
from ..language.loading import Files, Loaded, any_of
from ..language.text import fold, words


def _patterns(files: Files) -> dict[str, dict[str, re.Pattern[str]]]:
    return {
        code: {key: re.compile(any_of(parts)) for key, parts in file.get("patterns", {}).items()}
        for code, file in files.items()
    }


_PATTERNS = Loaded("wildcards", _patterns)
_PUNCTUATION = re.compile(r"[^\w,:]+")
_OF_MEDIA = ("media_class", "name")


class Trust(Enum):
    """How far a reading can be relied on."""

    SURE = auto()
    DOUBTFUL = auto()
    """Nothing speaks against it, but a model should be asked if there is one."""
    BENT = auto()
    """A part of the sentence was taken for a title, a message or a name."""


def trust_in(result: RecognizeResult, catalog: Catalog, text: str, language: str) -> Trust:
    """Return whether a reading's free text is only what its slot is for."""
    patterns = _PATTERNS().get(language.replace("_", "-").partition("-")[0].lower(), {})
    trust = Trust.SURE
    for slot in result.entities_list:
        if not slot.is_wildcard or slot.name not in ("search_query", "message", "name", "item"):
            continue
        value = _PUNCTUATION.sub(" ", fold(str(slot.value))).strip()
        if slot.name not in patterns:
            said = words(value)
            is_addressed = slot.name in ("search_query", "message")
            if is_addressed and any(contains_phrase(said, key) for key in catalog.places_named):
                return Trust.BENT
            trust = Trust.DOUBTFUL if is_addressed else trust
        elif patterns[slot.name].search(value):
            return Trust.BENT
        elif slot.name == "search_query" and result.entities.keys().isdisjoint(_OF_MEDIA):
            is_media = "media" in patterns and patterns["media"].search(value)
            if not is_media and "not_media" in patterns and patterns["not_media"].search(value):
                return Trust.BENT
            if not is_media or text.rstrip().endswith("?"):
                trust = Trust.DOUBTFUL
    return trust
