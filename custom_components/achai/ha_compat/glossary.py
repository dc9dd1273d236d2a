"""English keywords for a sentence in a language that Achai has no keywords in.

They come from HA's sentence templates and its names for devices. They only choose what a model is
shown, so a wrong one costs some tokens.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from home_assistant_intents import get_intents, get_languages
from homeassistant.util.language import matches

from ..language import is_spoken
from ..language.basics import from_home_assistant
from ..language.text import fold

# By a part of an intent's name, or by the domain that a block of templates is for.
_OF_INTENT = {
    "Timer": "timer",
    "List": "shopping list add",
    "Weather": "weather",
    "Climate": "temperature",
    "Volume": "speaker volume",
    "Media": "speaker",
    "Vacuum": "vacuum",
    "LawnMower": "mower",
    "LightSet": "light",
    "FanSet": "fan",
    "Broadcast": "announce",
}
_OF_DOMAIN = {"light": "light", "fan": "fan", "lock": "lock", "cover": "blind", "valve": "valve"}
_NAMED = "binary_sensor calendar cover fan humidifier light lock scene sensor siren vacuum weather"
_RULE = re.compile(r"<([^<>]+)>")
_LIST = re.compile(r"\{[^{}]*\}")
_PIECE = re.compile(r"[^\s()\[\]|;<>,.'/-]+")
_DEEPEST_RULE = 4
_STEM = 6
_FIRST_DENSE_LETTER = "\u0e00"
"""From Thai on, scripts have short words, and often no spaces."""


async def keywords_in(text: str, dialect: str) -> str:
    """Return the English keywords, or nothing if the language has its own."""
    if is_spoken(dialect):
        return ""
    glossary = await asyncio.to_thread(_glossary, dialect)
    said = " " + re.sub(r"[-'’\"(¿]", " ", fold(text[:400]))
    return " ".join(dict.fromkeys(english for stem, english in glossary.items() if stem in said))


@cache
def _glossary(dialect: str) -> dict[str, str]:
    """Return the starts of words that belong to one subject only, with its keywords."""
    subjects: dict[str, set[str]] = defaultdict(set)
    for stem, english in _in_templates(dialect):
        subjects[stem].add(english)
    glossary = {
        stem: max(found, key=len)
        for stem, found in subjects.items()
        if len({english.partition(" ")[0] for english in found}) == 1 and "" not in found
    }
    return glossary | dict(_in_names(dialect))


def _stems(text: str) -> Iterator[str]:
    for piece in _PIECE.findall(fold(text)):
        if piece[0] >= _FIRST_DENSE_LETTER and len(piece) >= 2:
            yield piece[:_STEM]
        elif len(piece) >= 4:
            yield f" {piece[: max(4, min(_STEM, len(piece) - 1))]}"


def _in_templates(dialect: str) -> Iterator[tuple[str, str]]:
    variant = next(iter(matches(dialect, get_languages())), None)
    found: dict[str, Any] = (variant and get_intents(variant)) or {}
    rules = found.get("expansion_rules", {})
    for name, intent in found.get("intents", {}).items():
        for block in intent["data"]:
            context = block.get("requires_context", {}) | block.get("slots", {})
            domains = context.get("domain", [""])
            domain = domains if isinstance(domains, str) else "+".join(domains)
            english = next((_OF_INTENT[part] for part in _OF_INTENT if part in name), "")
            if not (english := english or _OF_DOMAIN.get(domain, "")) and name == "HassGetState":
                continue  # It speaks of every subject.
            own, texts = rules | block.get("expansion_rules", {}), {*block["sentences"]}
            for _ in range(_DEEPEST_RULE):
                texts |= {own.get(rule, "") for text in texts for rule in _RULE.findall(text)}
            plain = _LIST.sub(" ", _RULE.sub(" ", " ".join(texts)))
            yield from ((stem, english) for stem in {*_stems(plain)})


def _in_names(dialect: str) -> Iterator[tuple[str, str]]:
    for domain in _NAMED.split():
        for classes in from_home_assistant(dialect, domain, "entity_component"):
            for key, entry in classes.items():
                if len(stems := [*_stems(entry.get("name", ""))]) == 1:
                    yield stems[0], (domain if key == "_" else key).replace("_", " ")
