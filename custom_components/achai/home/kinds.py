"""Kinds of device as people name them, and which entities are of each."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from ..language.text import words
from .catalog import Catalog, Words, having, with_words

# A relay is often named for what it powers: "Fan Plug" is a fan.
_ENDINGS = tuple(
    map(
        words,
        "switch,plug,smart plug,socket,outlet,power,maker,machine,开关,插座,电源,机".split(","),
    )
)


@dataclass(frozen=True, slots=True, eq=False)
class Kind:
    """One table of `kinds.toml`, which explains the fields."""

    id: str
    of: tuple[str, ...]
    named_in: tuple[str, ...]
    words: tuple[Words, ...]
    loose: tuple[Words, ...]
    unless: tuple[Words, ...]
    together: bool
    cools: bool = False


def phrases(text: str) -> tuple[Words, ...]:
    """Read phrases with commas between them."""
    return tuple(filter(None, map(words, text.split(","))))


def _load() -> dict[str, Kind]:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {
        name: Kind(
            name,
            tuple(table["of"].split()),
            tuple(table.get("named_in", "").split()),
            phrases(f"{table['en']},{table['zh']},{table.get('loose', '')}"),
            phrases(table.get("loose", "")),
            phrases(table.get("unless", "")),
            table.get("together", False),
            table.get("cools", False),
        )
        for name, table in tables.items()
    }


KINDS = _load()  # Read on import, which HA does off the event loop.
KIND_NAMED = {key: kind for kind in KINDS.values() for key in kind.words}


def members(catalog: Catalog, kind: Kind) -> frozenset[str]:
    """Return the ids of the entities of a kind."""
    known: dict[Kind, frozenset[str]] = catalog.derived.setdefault("kinds", {})
    if kind not in known:
        found = set[str]()
        for member in kind.of:
            domain, classed, device_class = member.partition("/")
            of_class = catalog.of_class.get((domain, device_class or None), ())
            found.update(of_class if classed else catalog.in_domain.get(domain, ()))
        for domain in kind.named_in:
            others = catalog.in_domain.get(domain, set()) - found
            for key in kind.words:
                named = with_words(catalog, key, others)
                found.update(id_ for id_ in named if is_called(catalog, id_, key))
        known[kind] = frozenset(found.difference(*(having(catalog, k) for k in kind.unless)))
    return known[kind]


def is_called(catalog: Catalog, entity_id: str, key: Words) -> bool:
    """Return whether one of an entity's names ends in `key`, which then says what it is."""
    for name in catalog.entities[entity_id].keys:
        bare = name[:-1] if name[-1].isdigit() else name
        if any(bare[-len(key + end) :] == key + end for end in ((), *_ENDINGS)):
            return True
    return False
