"""Parses a reading as a question about state, and builds the lookup that answers it."""

from collections.abc import Callable, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, replace
from functools import partial

from ..agent.tool import Result
from ..home.catalog import Entity, Role, with_phrase
from ..home.describe import LOOK_UP
from ..home.kinds import KIND_NAMED, KINDS, members
from ..home.partners import partners
from ..home.sparing import is_harmless_to_cut, only_by_name
from ..language.grammar import GRAMMAR
from . import Ambiguous, NoDeviceError, NoParseError, Parsed, ParseResult, evidence
from .answers import Answers
from .clauses import LINKS, NOUNS, TARGETS, NounPhrase, parse_noun_phrase, strip_filler
from .lattice import Reading, Span
from .lexicon import LEXICON, OUTSIDE_IN_NAMES
from .places import places_holding
from .targets import TargetResolver

_OWN_TAGS = (
    *("is", "what", "whether", "which", "count", "any", "or", "aside", "comma"),
    *("state", "setting", "measure", "weather", "today", "outside", "items", "people"),
)
_ASKING = ("what", "whether", "which", "count", "question")
_MEASURED = ("temperature", "humidity", "battery")
_DOMAINS_OF = {
    "brightness": "light",
    "volume": "media_player",
    "track": "media_player",
    "position": "cover valve",
    "speed": "fan",
    "mode": "climate",
    "home": "person device_tracker",
    "away": "person device_tracker",
    "playing": "media_player",
    "docked": "vacuum lawn_mower",
    "cleaning": "vacuum",
}
_SWITCHED = (
    "binary_sensor climate cover fan group humidifier input_boolean lawn_mower light lock "
    "media_player remote siren switch vacuum valve water_heater"
).split()
_WAYS_IN = (KINDS["door"], KINDS["window"])
_VALUED = "counter input_number input_select number person select sensor".split()

_MOST_VALUES = 4


@dataclass(frozen=True, slots=True)
class QuestionParser:
    """Parses one reading as a question. `recent` and `chosen` are as in `CommandParser`."""

    targets: TargetResolver
    answers: Answers
    recent: frozenset[str] = frozenset()
    chosen: frozenset[str] = frozenset()

    def read(self, reading: Reading) -> ParseResult:
        """Return the result, or raise `NoParseError`."""
        tags = {tag for span in reading for tag in span.tags}
        if not tags.isdisjoint(("act", "direction", "level", "ensure", "needs")):
            raise NoParseError
        core = strip_filler(reading)
        if not core or not all(span.has(*_OWN_TAGS, *TARGETS, *LINKS) for span in core):
            raise NoParseError
        settings = {span.tags["setting"] for span in core if span.has("setting")}
        states = {span.tags["state"] for span in core if span.has("state")}
        is_plain = tags.isdisjoint(("is", "aside", "state", "request")) and settings
        if settings == {"position"}:  # "Wie weit ist es offen?"
            states.discard("open")
        # "Is there a window open?" and "ist ein Fenster offen?"
        if "some" in tags and (core[0].has("there") or (states and GRAMMAR())):
            tags = tags - {"some"} | {"any"}
        if not (core[0].has("is", "any") or tags.intersection(_ASKING) or "or" in tags or is_plain):
            raise NoParseError
        # "Can you open it?" and "灯没关" are no questions, and "what is a fan" is not about ours.
        if "some" in tags or len(settings) > 1 or ("modal" in tags and not core[0].has(*_ASKING)):
            raise NoParseError
        if any(span.has("last") for span in core[:-1]) or ("having" in tags and not settings):
            raise NoParseError
        phrase = parse_noun_phrase([span for span in core if not span.has("aside", "comma")])
        return self._by_subject(phrase, tags, next(iter(settings), ""), states)

    def _by_subject(
        self, phrase: NounPhrase, tags: set[str], setting: str, states: set[str]
    ) -> ParseResult:
        kinds = {span.kind for span in phrase.spans}
        if "weather" in tags or KINDS["weather"] in kinds:
            return self._weather(phrase, tags, others=bool(setting or states))
        if "today" in tags or ("outside" in tags and setting not in _MEASURED):
            raise NoParseError
        if "items" in tags or (KINDS["list"] in kinds and "count" in tags):
            raise NoParseError  # Lists have a reflex of their own.
        if "indoors" in tags and (setting not in evidence.ROOM or "outside" in tags):
            raise NoParseError
        if "people" in tags:
            if setting or states - {"home", "away"} or len(states) > 1:
                raise NoParseError
            return self._people(phrase, tags, next(iter(states), ""))
        if states == {"low"} and setting in ("battery", ""):
            return self._low_batteries(phrase, tags, setting)
        if states:
            if setting or "low" in states or (len(states) > 1 and "or" not in tags):
                raise NoParseError
            return self._states(phrase, tags, states.pop() if len(states) == 1 else "")
        if not tags.isdisjoint(("which", "count", "any", "or")):
            raise NoParseError
        return self._values(phrase, tags, setting)

    def _weather(self, phrase: NounPhrase, tags: set[str], *, others: bool) -> ParseResult:
        if others or {"wet", "today"} <= tags:  # That takes a forecast.
            raise NoParseError
        ids = self.targets.matching(NounPhrase(phrase.only(*NOUNS, "place")), ["weather"])
        return self._look_up(ids, self.answers.weather, most=1)

    def _people(self, phrase: NounPhrase, tags: set[str], state: str) -> ParseResult:
        """Handle "is anyone home?", "who is out?" and "is someone in the study?"."""
        catalog = self.targets.home.catalog
        if phrase.has(*NOUNS, "it", "them", "here", "other"):
            raise NoParseError
        if places := phrase.only("place"):
            if state or "any" not in tags or len(places) > 1:
                raise NoParseError
            ids = set(members(catalog, KINDS["motion"]) & self.targets.ids_of(places[0]))
            if not ids:
                return _saying(self.answers.no_sensor("presence", places[0].place))
            return self._look_up(ids, partial(self.answers.whether, ""))
        if not state and not phrase.has("house"):
            raise NoParseError
        if not (ids := set(catalog.in_domain.get("person", ()))):
            return _saying(self.answers.phrases.say("no_people", "answer"))
        asked = "any" if "any" in tags else "all" if "everyone" in tags else "which"
        return self._look_up(ids, partial(self.answers.people, state or "home", asked))

    def _low_batteries(self, phrase: NounPhrase, tags: set[str], setting: str) -> ParseResult:
        """Handle "which batteries are low?" and "is the lock's battery low?"."""
        catalog = self.targets.home.catalog
        ids = set(members(catalog, KINDS["battery"]))
        if not setting and not any(self.targets.ids_of(s) <= ids for s in phrase.only(*NOUNS)):
            raise NoParseError
        if phrase.has("it", "them", "other"):
            raise NoParseError
        ids = self.named_among(phrase, ids)
        if phrase.has("name", "part") and tags.isdisjoint(("which", "count", "any", "what")):
            return self._look_up(ids, self.answers.is_battery_low, _MOST_VALUES)
        return self._look_up(ids, self.answers.low_batteries)

    def _states(self, phrase: NounPhrase, tags: set[str], state: str) -> ParseResult:
        """Handle "is the door open?" and "which lights are on?"."""
        home, catalog = self.targets.home, self.targets.home.catalog
        sweeping = not tags.isdisjoint(("which", "count", "any", "what"))
        several = phrase.has("all", "them") or phrase.plural
        if phrase.has("everything") and phrase.has(*NOUNS):  # A speaker may be called "Kitchen".
            raise NoParseError
        if state in ("running", "finished"):
            if not (sweeping or several) and (result := self._machine(phrase, state)):
                return result
            if state == "finished":
                raise NoParseError
            state = "on"
        if state in ("locked", "unlocked"):
            is_whole = sweeping or several or phrase.has("house")
            ids = self.locks(phrase, sweeping=is_whole)
            several = is_whole and not phrase.has("them")
        elif state in ("on", "off"):
            ids = self.switched(phrase)
        elif state in ("open", "closed"):
            ids = self.openings(phrase, tags, sweeping=sweeping, several=several)
        else:
            ids = self._matching(phrase, _DOMAINS_OF.get(state, "").split() or _SWITCHED)
        # "Are the windows closed?" is asked of the home, wherever one stands.
        is_round = several and (
            state in ("locked", "unlocked") or any(s.kind in _WAYS_IN for s in phrase.spans)
        )
        if not (sweeping or is_round or phrase.has("it", "them")):
            ids = set(self.targets.find(phrase, ids).ids)
        if not (ids := evidence.without_groups(home, ids) if len(ids) > 1 else ids):
            raise NoDeviceError
        if tags.isdisjoint(("which", "count", "what")) or not state:
            of = "any" if "any" in tags else "all" if is_round or phrase.has("all") else ""
            return self._look_up(ids, partial(self.answers.whether, state, of=of))
        # "Turn them off" may follow, so only those in the answer are looked at.
        matching = {e.id for e in catalog.get(ids) if self.answers.is_in_state(e, state)}
        answer = partial(self.answers.which, state, counted="count" in tags)
        return self._look_up(matching or ids, answer, of=catalog.get(ids))

    def switched(self, phrase: NounPhrase) -> set[str]:
        """Find what may be on or off. "The fridge" is the "Fridge Freezer Plug" too."""
        home, catalog = self.targets.home, self.targets.home.catalog
        if phrase.has("everything"):
            players = catalog.get(catalog.in_domain.get("media_player", ()))
            ids = {e.id for e in players if home.state(e).state != "idle"}
            switches = catalog.get(catalog.in_domain.get("switch", ()))
            ids |= {e.id for e in switches if is_harmless_to_cut(e)}
            return self.named_among(phrase, ids | catalog.ids_with([Role.LIGHT, Role.FAN]))
        ids = self._matching(phrase, _SWITCHED)
        if ids or phrase.has("name", "kind") or not self._names_a_device(phrase):
            return ids
        plugs = catalog.get(catalog.ids_with([Role.APPLIANCE, Role.ESSENTIAL]))
        return self.named_among(phrase, {e.id for e in plugs if evidence.is_supply(e)})

    def _machine(self, phrase: NounPhrase, state: str) -> ParseResult | None:
        """Handle "is the washer running?", by its own word for that, or else by its power."""
        catalog = self.targets.home.catalog
        ids = self.switched(phrase)
        plugs = {e.id for e in catalog.get(ids) if evidence.is_supply(e)}
        if phrase.has("name", "part") and ids == plugs:
            own = catalog.of_class.get(("binary_sensor", "running"), set())
            plugs = self.named_among(phrase, own) or plugs
            plugs = plugs or self.named_among(phrase, catalog.ids_with([Role.POWER]))
        if not plugs:
            return None
        answer = partial(self.answers.running, finished=state == "finished")
        return self._look_up(set(self.targets.find(phrase, plugs).ids), answer, _MOST_VALUES)

    def locks(self, phrase: NounPhrase, *, sweeping: bool) -> set[str]:
        """Find the locks that are meant. A door that has none is itself looked at."""
        catalog = self.targets.home.catalog
        if sweeping and not phrase.has(*NOUNS, "it", "them"):
            ids = self.named_among(phrase, members(catalog, KINDS["door"]) - only_by_name(catalog))
        else:
            ids = self._matching(phrase, ["lock", "binary_sensor", "cover"])
        locks = {e.id for e in catalog.get(ids) if "lock" in (e.domain, e.device_class)}
        doors = (ids - locks) & members(catalog, KINDS["door"])
        if sweeping and locks:  # Not all doors are locked while the garage stands open.
            return locks | {e.id for e in catalog.get(doors) if self.answers.is_in_state(e, "open")}
        if phrase.has("name") and doors and not locks and not evidence.locks_of(catalog, doors):
            return self.named_among(phrase, catalog.ids_with([Role.DOOR_LOCK])) or doors
        return locks or evidence.locks_of(catalog, doors) or doors

    def openings(
        self, phrase: NounPhrase, tags: set[str], *, sweeping: bool, several: bool
    ) -> set[str]:
        """Find what tells whether something is open, or in Chinese also whether it is on."""
        home, catalog = self.targets.home, self.targets.home.catalog
        unsorted = catalog.ids_with([Role.CONTACT])
        if not phrase.has(*NOUNS, "it", "them") and "electric" not in tags:
            if not (sweeping or phrase.has("all")):
                raise NoParseError
            ways_in = unsorted.union(*(members(catalog, kind) for kind in _WAYS_IN))
            ids = self.named_among(phrase, ways_in - only_by_name(catalog))
        else:
            ids = self._matching(phrase, _SWITCHED)
        nouns = phrase.only(*NOUNS)
        if "electric" not in tags or any(span.kind in _WAYS_IN for span in nouns):
            ids = {e.id for e in catalog.get(ids) if evidence.can_open(e)}
        if nouns and any(nouns[-1].key[-len(key) :] == key for key in KINDS["lock"].words):
            return ids
        if nouns and nouns[-1].kind in _WAYS_IN and (sweeping or several or not ids):
            rest = NounPhrase(tuple(span for span in phrase.spans if span is not nouns[-1]))
            ids |= self.named_among(rest, unsorted)
        elif not ids and phrase.has("part") and not phrase.has("kind"):  # "Is the fridge open?"
            ids = self.named_among(phrase, catalog.ids_with([Role.DEVICE_CONTACT]))
        ids = evidence.by_contacts(catalog, ids)
        if phrase.has("name") and ids <= catalog.in_domain.get("lock", set()):
            ids = self.named_among(phrase, catalog.ids_with([Role.DOOR_CONTACT])) or ids
        # Among other doors, one that has only a lock is worth a word if that is not locked.
        return {e.id for e in catalog.get(ids) if home.state(e).state != "locked"} or ids

    def _values(self, phrase: NounPhrase, tags: set[str], setting: str) -> ParseResult:
        """Handle "how warm is it?" and "what is the volume?"."""
        catalog = self.targets.home.catalog
        if setting in evidence.ROOM and not phrase.has(*NOUNS) and "target" not in tags:
            return self._air(phrase, setting, outside="outside" in tags)
        if "outside" in tags:
            raise NoParseError
        if setting in _MEASURED:
            ids = self.measuring(phrase, setting, target="target" in tags)
        elif setting in _DOMAINS_OF:
            ids = self._matching(phrase, _DOMAINS_OF[setting].split(), implied=True)
        elif setting == "state" or (not setting and "what" in tags):
            if any(map(self._is_a_rooms_air, phrase.only("name"))):
                raise NoParseError  # The reading with the room knows which sensor is the room's.
            kinds = [*_SWITCHED, "alarm_control_panel"] if setting or "aside" in tags else []
            ids = self._matching(phrase, [*_VALUED, *kinds])
            if not self._names_a_device(phrase):
                ids -= catalog.ids_with(evidence.OF_DEVICES)
        else:
            raise NoParseError
        if not (phrase.has("it", "them") and ids == self.recent):
            ids = set(self.targets.find(phrase, ids, frozenset({"playing"})).ids)
        sensors = ids & catalog.in_domain.get("sensor", set())
        return self._look_up(sensors or ids, partial(self.answers.values, setting), _MOST_VALUES)

    def _air(self, phrase: NounPhrase, setting: str, *, outside: bool) -> ParseResult:
        """Handle the temperature or the humidity of a room, of the home, or outside."""
        home, catalog = self.targets.home, self.targets.home.catalog
        answer, places = partial(self.answers.values, setting), phrase.only("place")
        if len(places) > 1 or (outside and places) or phrase.has("other"):
            raise NoParseError
        if outside:
            sensors = members(catalog, KINDS[setting]) - catalog.ids_with(evidence.OF_DEVICES)
            named = (
                set[str]().union(*(with_phrase(catalog, key) for key in OUTSIDE_IN_NAMES()))
                & sensors
            )
            ids = named or catalog.in_domain.get("weather", set())
            ids = ids or catalog.ids_with([evidence.OUTDOOR[setting]])
            return self._look_up(ids, answer, _MOST_VALUES)
        place = places[0].place if places else None if phrase.has("house") else home.here
        ids = set(self.targets.ids_of(Span(0, 0, {}, place=place))) if place else set()
        ids = evidence.room_sensors(home, place, ids, setting) if place else set()
        if not ids and not (places or (place and phrase.has("here"))):
            ids, place = evidence.room_sensors(home, None, set(catalog.entities), setting), None
        if not ids:
            return _saying(self.answers.no_sensor(setting, place))
        return self._look_up(ids, answer, _MOST_VALUES)

    def measuring(self, phrase: NounPhrase, setting: str, *, target: bool) -> set[str]:
        """Find what measures a setting: the "Motion Sensor Battery" for "the motion sensor"."""
        catalog = self.targets.home.catalog
        if setting == "battery" and not phrase.has(*NOUNS):
            raise NoParseError
        devices = self.targets.matching(phrase, ["climate", "humidifier", "water_heater"])
        found = {e.id for e in catalog.get(devices) if self.answers.measures(e, setting)}
        if target:
            return found
        sensors = self.named_among(phrase, set(members(catalog, KINDS[setting])))
        if setting == "battery" and not sensors:  # The "Back Door Battery" is its lock's.
            things = catalog.get(self.targets.matching(phrase, _SWITCHED, looking=True))
            sensors = {e.id for thing in things for e in partners(catalog, thing, Role.BATTERY)}
        of_air = sensors - catalog.ids_with(evidence.OF_DEVICES)
        return found | (of_air or sensors if self._names_a_device(phrase) else of_air)

    def named_among(self, phrase: NounPhrase, ids: AbstractSet[str]) -> set[str]:
        """Keep those that are in the phrase's place, and have its nouns anywhere in their names."""
        spans = phrase.only(*NOUNS, "place", *("here",) * bool(self.targets.home.here))
        for span in spans:
            own = self.targets.ids_of(span) if span.kind is KINDS["battery"] else None
            ids = ids & (own or self.targets.ids_of(_as_part(span) if span.has(*NOUNS) else span))
        return set(ids)

    def _names_a_device(self, phrase: NounPhrase) -> bool:
        """Return whether it says more than a room and what is measured."""
        catalog, measured = self.targets.home.catalog, [KINDS[key] for key in evidence.ROOM]
        return phrase.has("it", "them") or any(
            KIND_NAMED().get(span.key) not in measured and not places_holding(catalog, span.key)
            for span in phrase.only(*NOUNS)
        )

    def _is_a_rooms_air(self, name: Span) -> bool:
        """Return whether a name is no more than a room and a setting: "Kitchen Temperature"."""
        home = self.targets.home
        return any(
            meaning.get("setting") == setting
            and evidence.room_sensors(home, place, home.catalog.ids_in([place]), setting)
            for at in range(1, len(name.key))
            for place in home.catalog.places_named.get(name.key[:at], ())
            for meaning in LEXICON().get(name.key[at:], ())
            for setting in evidence.ROOM
        )

    def _matching(
        self, phrase: NounPhrase, domains: list[str], *, implied: bool = False
    ) -> set[str]:
        if phrase.has("it", "them") and self.recent:
            if all(id_.partition(".")[0] in domains for id_ in self.recent):
                return set(self.recent)
        elif phrase.has(*NOUNS) or implied:
            return self.targets.matching(phrase, domains, looking=True)
        raise NoParseError

    def _look_up(
        self,
        ids: set[str],
        answer: Callable[[Sequence[Entity]], str],
        most: int | None = None,
        of: Sequence[Entity] = (),
    ) -> ParseResult:
        """Return the call that reads the entities, or `Ambiguous` if there are more than `most`.

        `answer` words the reply, about `of` if that is given and else about these entities.
        """
        if not ids:
            raise NoDeviceError
        catalog = self.targets.home.catalog
        if most and len(ids) > most and not 0 < len(ids & self.chosen) <= most:
            return Ambiguous(tuple(catalog.get(ids)))
        entities = catalog.get(ids & self.chosen or ids)

        def reply(results: Sequence[Result]) -> str:
            return "" if results[0].error else answer(of or entities)

        call = LOOK_UP, self.targets.slots(entities, [])
        return Parsed((call,), reply, read=frozenset(entity.id for entity in entities))


def _saying(answer: str) -> Parsed:
    return Parsed((), lambda _: answer)


def _as_part(span: Span) -> Span:
    return replace(span, tags={"part": ""}, kind=None)
