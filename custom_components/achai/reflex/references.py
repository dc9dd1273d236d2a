"""Noun phrases that lean on the last turn's devices: "the other one", "and the hall too"."""

from ..home.catalog import Catalog, Words
from ..home.kinds import KINDS, Kind, members
from ..home.role_words import plain, says
from ..home.sparing import only_by_name
from . import NoParseError
from .clauses import NOUNS, SCOPES, NounPhrase
from .lattice import Span
from .targets import Resolution, TargetResolver

# Kinds whose members can stand in for each other, unlike plugs or scenes. The narrowest is first.
_ALIKE = """
light fan air_conditioner thermostat humidifier dehumidifier window_covering shutter awning tv
speaker window door temperature humidity motion vacuum
""".split()


def kind_of(catalog: Catalog, ids: frozenset[str]) -> Kind | None:
    """Return the kind that all the entities are of."""
    return next((KINDS[id_] for id_ in _ALIKE if ids and ids <= members(catalog, KINDS[id_])), None)


def with_kind(catalog: Catalog, phrase: NounPhrase, recent: frozenset[str]) -> NounPhrase:
    """Add the last devices' kind to a phrase that only says where: "the hall", "upstairs"."""
    if phrase.has("name", "kind", "it", "them", "other", "everything"):
        return phrase
    # "The oven" is not the "Oven Light".
    if any(says(plain(_text(part.key)), "appliance") for part in phrase.only("part")):
        return phrase
    if not phrase.has("part", *SCOPES) or not (kind := kind_of(catalog, recent)):
        return phrase
    return NounPhrase((*phrase.spans, Span(0, 0, {"kind": ""}, plural=len(recent) > 1, kind=kind)))


def with_room(targets: TargetResolver, phrase: NounPhrase, recent: frozenset[str]) -> NounPhrase:
    """Add the last devices' room to a bare kind: "the bedroom light", "and the fan"."""
    catalog, here = targets.home.catalog, targets.home.here
    rooms = {entity.area_id for entity in catalog.get(recent)}
    if not phrase.has("kind") or phrase.has("name", "part", "other", *SCOPES) or len(rooms) != 1:
        return phrase
    ids = set.intersection(*(set(targets.ids_of(span)) for span in phrase.only("kind")))
    if not (room := catalog.areas.get(rooms.pop() or "")) or ids.isdisjoint(catalog.ids_in([room])):
        return phrase
    if here and here != room and not ids.isdisjoint(catalog.ids_in([here])):
        raise NoParseError  # It may as well be the one beside the speaker.
    return NounPhrase((*phrase.spans, Span(0, 0, {"place": ""}, place=room)))


def others(targets: TargetResolver, phrase: NounPhrase, recent: frozenset[str]) -> Resolution:
    """Resolve "the other one": of the same kind, and as close in room and name as there is."""
    catalog = targets.home.catalog
    entities, kind = catalog.get(recent), kind_of(catalog, recent)
    if not kind:
        raise NoParseError
    domains = {entity.domain for entity in entities}
    ids = set(members(catalog, kind)) - recent - only_by_name(catalog)
    if phrase.has(*NOUNS, "place", "here"):
        ids &= targets.matching(NounPhrase(phrase.only(*NOUNS, "place", "here")), domains)
    if kind.id != "light":  # A door's lock is not its contact.
        ids = {id_ for id_ in ids if catalog.entities[id_].domain in domains}
    rooms = {entity.area_id for entity in entities} - {None}
    near = {id_ for id_ in ids if catalog.entities[id_].area_id in rooms}
    if phrase.has("house") or any(span.plural or span.has("all") for span in phrase.spans):
        if not (ids := ids if phrase.has("house", "place") else near):
            raise NoParseError
        return Resolution(frozenset(ids), certain=True)
    # "Bedside Left" and "Bedside Right" are a pair, whatever else the bedroom has.
    plain_words = {word for key in kind.words for word in key if key not in kind.loose}
    plain_words.update(
        word for room in rooms for key in catalog.areas[room or ""].keys for word in key
    )
    own = {word for entity in entities for key in entity.keys for word in key} - plain_words
    own.update(word for span in phrase.only("kind") if span.key in kind.loose for word in span.key)
    alike = ids & set[str]().union(*(catalog.with_word.get(word, ()) for word in own))
    if not (ids := near & alike or near or (ids if rooms else alike or ids)):
        raise NoParseError
    return Resolution(frozenset(ids), certain=len(ids) == 1)


def _text(key: Words) -> str:
    return ("" if len(key[0]) == 1 else " ").join(key)
