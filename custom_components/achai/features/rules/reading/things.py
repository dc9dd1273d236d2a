"""Finds the entities and places that a clause of a rule names."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from homeassistant.core import State
from homeassistant.helpers import entity_registry as er

from ....agent.phrasebook import ENGLISH
from ....home.catalog import Catalog, Entity, Place, Role
from ....home.index import Home
from ....home.partners import partners
from ....language.patterns import Patterns
from ....language.text import words
from ....reflex import NoDeviceError, NoParseError, evidence
from ....reflex.answers import Answers
from ....reflex.clauses import NOUNS, NounPhrase, parse_targets
from ....reflex.lattice import Lattice, Reading, Span
from ....reflex.lexicon import tokenize
from ....reflex.questions import QuestionParser
from ....reflex.targets import TargetResolver
from .periods import DoubtError

_MOST_READINGS = 40

type _Finder = Callable[[NounPhrase], set[str]]


@dataclass(frozen=True, slots=True)
class Things:
    """The entities that a noun phrase names."""

    entities: tuple[Entity, ...]
    said_any: bool = False
    said_all: bool = False
    spans: Reading = field(default=(), compare=False)


class TimelessHome(Home):
    """The home with everything off, so that a rule does not depend on when it was said."""

    def state(self, entity: Entity) -> State:
        """Return the entity's attributes, with a state that tells nothing."""
        return State(entity.id, "off", super().state(entity).attributes)


def cheapest[T](catalog: Catalog, text: str, read: Callable[[Reading], T]) -> T:
    """Return what `read` makes of the text's cheapest readings, if they agree."""
    results: list[T] = []
    best, error = None, NoParseError()
    tokens = tokenize(text)
    readings = Lattice(catalog, tokens).readings() if tokens else ()
    for count, (cost, reading) in enumerate(readings):
        if best is not None and cost > best:
            break
        if count == _MOST_READINGS:  # An unseen reading could differ.
            raise error
        try:
            result = read(reading)
        except NoDeviceError as err:
            error = err
        except NoParseError:
            continue
        else:
            best = cost
            results += [] if result in results else [result]
    if len(results) != 1:
        raise error
    return results[0]


def people_named(home: Home, name: str) -> list[State]:
    """Return the persons of this name, alias or first name."""
    said, registry, found = words(name), er.async_get(home.hass), []
    for person in home.hass.states.async_all("person"):
        entry = registry.async_get(person.entity_id)
        names = (person.name, *(er.async_get_entity_aliases(home.hass, entry) if entry else ()))
        if said and any(said in (words(each), words(each.partition(" ")[0])) for each in names):
            found.append(person)
    return found


@dataclass(frozen=True, slots=True)
class ThingReader:
    """Reads noun phrases. `NoDeviceError` means that one is well formed, but fits nothing here."""

    home: Home
    """Its `here` is the place of a clause that names none."""
    language: Patterns
    me: State | None = None
    """The speaker's person."""
    is_anonymous: bool = False
    chosen: frozenset[str] = frozenset()
    acted_on: frozenset[str] = frozenset()
    """What the rule's action moves, for which "it" may stand."""
    addressee: str = ""
    """The user that the rule's message is for, for whom "she" may stand."""

    def devices(self, text: str) -> tuple[Entity, ...]:
        """Return the devices that a noun phrase names."""
        domains = self.home.catalog.in_domain.keys() - {"sensor", "binary_sensor"}

        def find(phrase: NounPhrase) -> set[str]:
            if not phrase.has(*NOUNS):
                raise NoParseError
            return self._targets.matching(phrase, domains)

        return self._things(text, find).entities

    @property
    def _targets(self) -> TargetResolver:
        home = self.home
        return TargetResolver(
            TimelessHome(home.hass, home.catalog, home.here, home.risk, home.caller)
        )

    @property
    def _questions(self) -> QuestionParser:
        return QuestionParser(self._targets, Answers(self.home, ENGLISH))

    def _of_class(self, domain: str, *classes: str) -> set[str]:
        of_class = self.home.catalog.of_class
        return set[str]().union(*(of_class.get((domain, name), ()) for name in classes))

    def _things(self, text: str, find: _Finder) -> Things:
        """Resolve "the back door", "any window", "the hall or the porch light" or "it"."""
        if self.language.matches("it", text):
            if not self.acted_on:
                raise NoDeviceError
            entities = self._targets.home.catalog.get(self.acted_on)
            spans = (Span(0, 0, {"name": ""}, entity.keys[0]) for entity in entities)
            found = (
                find(NounPhrase((span,))) & self._near(entity)
                for span, entity in zip(spans, entities, strict=True)
            )
            return self._listed(set[str]().union(*found))
        said_any = False
        for pattern in self.language["any"]:
            text, count = pattern.subn(",", text)
            said_any |= bool(count)
        text = text.strip(", ")

        def read(reading: Reading) -> Things:
            ids, phrases = set[str](), parse_targets(reading)
            is_any = said_any or any(span.has("some") for span in reading)
            for phrase in phrases:
                if phrase.has("other", "everything") or (phrase.has("here") and not self.home.here):
                    raise NoDeviceError
                ids |= self._meant(phrase, find(phrase), every=is_any and len(phrases) == 1)
            is_all = not is_any and (len(phrases) > 1 or phrases[0].has("all"))
            return replace(self._listed(ids), said_any=is_any, said_all=is_all, spans=reading)

        return cheapest(self.home.catalog, text, read)

    def _near(self, entity: Entity) -> set[str]:
        """Return it and what tells of it, which leaves out others of the same name."""
        roles = (*evidence.CONTACTS, Role.POWER, Role.DOOR_LOCK)
        found = (e for role in roles for e in partners(self.home.catalog, entity, role))
        return {entity.id, *(other.id for other in found)}

    def _listed(self, ids: set[str]) -> Things:
        if not ids:
            raise NoDeviceError
        return Things(tuple(self.home.catalog.get(evidence.without_groups(self.home, ids) or ids)))

    def _meant(self, phrase: NounPhrase, ids: set[str], *, every: bool) -> set[str]:
        if not ids:
            raise NoDeviceError
        is_round = phrase.plural and ids <= self.home.catalog.ids_with(
            (*evidence.CONTACTS, Role.OPENER, Role.DOOR_LOCK)
        )
        if every or is_round or phrase.has("all"):
            return ids
        found = self._targets.find(phrase, ids)
        return set(found.ids) if found.certain or phrase.plural else self._one_of(set(found.ids))

    def _one_of(self, ids: set[str]) -> set[str]:
        if not ids:
            raise NoDeviceError
        if len(ids) > 1 and ids.isdisjoint(self.chosen):
            raise DoubtError("which", self.home.catalog.get(ids))
        return ids & self.chosen or ids

    def _place(self, text: str) -> Place | None:
        """Return the place that is named, or None for the whole home."""

        def read(reading: Reading) -> Place | None:
            core = [span for span in reading if not span.has("the", "in", "of")]
            if len(core) != 1 or not core[0].has("place", "here", "house"):
                raise NoParseError
            if core[0].has("here") and not self.home.here:
                raise NoDeviceError
            return None if core[0].has("house") else core[0].place or self.home.here

        return cheapest(self.home.catalog, text, read)

    def _in(self, place: Place | None) -> set[str]:
        if place is None:
            return set(self.home.catalog.entities)
        return set(self._targets.ids_of(Span(0, 0, {}, place=place)))

    def _place_of(self, entities: tuple[Entity, ...]) -> Place | None:
        areas = {self.home.catalog.area_of(entity) for entity in entities}
        return areas.pop() if len(areas) == 1 else None
