"""Parses a reading as a question about state, and builds the lookup that answers it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..agent.tool import Result
from ..home.catalog import Catalog, Entity, with_phrase
from ..home.describe import LOOK_UP
from ..home.kinds import KINDS, members
from . import Ambiguous, NoDeviceError, NoParseError, Parsed, ParseResult
from .answers import Answers
from .clauses import LINKS, NOUNS, TARGETS, NounPhrase, parse_noun_phrase, strip_filler
from .lattice import Reading, Span
from .lexicon import LEXICON
from .targets import TargetResolver

_OWN_TAGS = (
    *("is", "what", "whether", "which", "count", "any", "or", "aside", "comma"),
    *("state", "setting", "measure", "weather", "today", "outside", "items"),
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
    "locked": "lock",
    "unlocked": "lock",
    "playing": "media_player",
    "docked": "vacuum lawn_mower",
    "cleaning": "vacuum",
}
_SWITCHED = (
    "binary_sensor climate cover fan group humidifier input_boolean lawn_mower light lock "
    "media_player remote siren switch vacuum valve water_heater"
).split()
_OPENING = ("cover", "valve", "lock", "binary_sensor")
_VALUED = "counter input_number input_select number person select sensor".split()
_OUTSIDE = [key for key, meanings in LEXICON.items() if any("outside" in m for m in meanings)]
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
        if not tags.isdisjoint(("act", "direction", "level")):
            raise NoParseError
        core = strip_filler(reading)
        if not core or not all(span.has(*_OWN_TAGS, *TARGETS, *LINKS) for span in core):
            raise NoParseError
        settings = {span.tags["setting"] for span in core if span.has("setting")}
        states = {span.tags["state"] for span in core if span.has("state")}
        is_plain = tags.isdisjoint(("is", "aside", "state", "request")) and settings
        if not (core[0].has("is") or tags.intersection(_ASKING) or "or" in tags or is_plain):
            raise NoParseError
        # "Can you open it?" and "灯没关" are no questions, and "what is a fan" is not about ours.
        if "some" in tags or len(settings) > 1 or ("modal" in tags and not core[0].has(*_ASKING)):
            raise NoParseError
        if any(span.has("last") for span in core[:-1]):
            raise NoParseError
        phrase = parse_noun_phrase([span for span in core if not span.has("aside", "comma")])
        setting = next(iter(settings), "")
        kinds = {span.kind for span in phrase.spans}
        if "weather" in tags or KINDS["weather"] in kinds:
            return self._weather(phrase, tags, others=bool(settings or states))
        if "today" in tags or ("outside" in tags and setting not in _MEASURED):
            raise NoParseError
        if "items" in tags or (KINDS["list"] in kinds and "count" in tags):
            return self._list(phrase, tags, others=bool(settings or states))
        if states and setting != "battery":
            if setting or "low" in states or (len(states) > 1 and "or" not in tags):
                raise NoParseError
            return self._states(phrase, tags, states.pop() if len(states) == 1 else "")
        if not tags.isdisjoint(("which", "count", "any", "or")) or states - {"low"}:
            raise NoParseError
        return self._values(phrase, tags, setting)

    def _weather(self, phrase: NounPhrase, tags: set[str], *, others: bool) -> ParseResult:
        if others or {"wet", "today"} <= tags:  # That takes a forecast.
            raise NoParseError
        ids = self.targets.matching(NounPhrase(phrase.only(*NOUNS, "place")), ["weather"])
        return self._look_up(ids, self.answers.weather, most=1)

    def _list(self, phrase: NounPhrase, tags: set[str], *, others: bool) -> ParseResult:
        if others or not phrase.has(*NOUNS):
            raise NoParseError
        ids = self.targets.matching(phrase, ["todo"])
        result = self._look_up(ids, self.answers.item_count, most=1)
        if "count" in tags or not isinstance(result, Parsed):
            return result
        (entity,) = self.targets.home.catalog.get(ids & self.chosen or ids)
        call = ("todo__get_items", {"todo_list": entity.name})
        return Parsed((call,), partial(self.answers.items, entity))

    def _states(self, phrase: NounPhrase, tags: set[str], state: str) -> ParseResult:
        """Handle "is the door open?" and "which lights are on?"."""
        catalog = self.targets.home.catalog
        sweeping = not tags.isdisjoint(("which", "count", "any", "what"))
        ids = self._matching(phrase, _DOMAINS_OF.get(state, "").split() or _SWITCHED)
        if state in ("open", "closed"):
            if "electric" not in tags:  # A freezer that is on is not open.
                ids = {id_ for id_ in ids if id_.partition(".")[0] in _OPENING}
            # A door's contact knows better than its lock.
            ids = ids - catalog.in_domain.get("lock", set()) or ids
        if not sweeping and not phrase.has("it", "them"):
            ids = set(self.targets.find(phrase, ids).ids)
        if not ids:
            raise NoDeviceError
        if tags.isdisjoint(("which", "count", "what")) or not state:
            return self._look_up(ids, partial(self.answers.whether, state, any_="any" in tags))
        # "Turn them off" may follow, so only those in the answer are looked at.
        matching = {e.id for e in catalog.get(ids) if self.answers.is_in_state(e, state)}
        answer = partial(self.answers.which, state, counted="count" in tags)
        return self._look_up(matching or ids, answer, of=catalog.get(ids))

    def _values(self, phrase: NounPhrase, tags: set[str], setting: str) -> ParseResult:
        """Handle "how warm is it?" and "what is the volume?"."""
        if setting in _MEASURED:
            ids = self._measuring(phrase, setting, outside="outside" in tags)
        elif setting in _DOMAINS_OF:
            ids = self._matching(phrase, _DOMAINS_OF[setting].split(), implied=True)
        elif setting == "state" or (not setting and "what" in tags):
            kinds = [*_SWITCHED, "alarm_control_panel"] if setting or "aside" in tags else []
            ids = self._matching(phrase, [*_VALUED, *kinds])
        else:
            raise NoParseError
        if "outside" not in tags and not (phrase.has("it", "them") and ids == self.recent):
            ids = set(self.targets.find(phrase, ids, frozenset({"playing"})).ids)
        catalog = self.targets.home.catalog
        sensors = ids & catalog.in_domain.get("sensor", set())
        if setting in _MEASURED and not phrase.has(*NOUNS):
            # The room's own sensor, then its thermostat, and only then the router's CPU.
            own = {e.id for e in catalog.get(sensors) if _is_the_rooms(catalog, e, setting)}
            sensors = own or ids - sensors
        return self._look_up(sensors or ids, partial(self.answers.values, setting), _MOST_VALUES)

    def _measuring(self, phrase: NounPhrase, setting: str, *, outside: bool) -> set[str]:
        """Find what measures a setting: the "Motion Sensor Battery" for "the motion sensor"."""
        home = self.targets.home
        sensors = set(members(home.catalog, KINDS[setting]))
        if outside:
            if phrase.has(*NOUNS, "place") or setting == "battery":
                raise NoParseError
            named = set[str]().union(*(with_phrase(home.catalog, key) for key in _OUTSIDE))
            return sensors & named or set(home.catalog.in_domain.get("weather", ()))
        if setting == "battery" and not phrase.has(*NOUNS):
            raise NoParseError
        devices = self.targets.matching(phrase, ["climate", "humidifier", "water_heater"])
        found = {e.id for e in home.catalog.get(devices) if self.answers.measures(e, setting)}
        parts = (_as_part(span) if span.has(*NOUNS) else span for span in phrase.spans)
        for span in NounPhrase(tuple(parts)).only("part", "place", *("here",) * bool(home.here)):
            sensors &= self.targets.ids_of(span)
        return found | sensors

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

        return Parsed(((LOOK_UP, self.targets.slots(entities, [])),), reply)


def _is_the_rooms(catalog: Catalog, sensor: Entity, setting: str) -> bool:
    """Return whether a sensor is named only for its area and what it measures."""
    area = catalog.area_of(sensor)
    plain = {word for key in (*KINDS[setting].words, *(area.keys if area else ())) for word in key}
    return any(plain.issuperset(key) for key in sensor.keys)


def _as_part(span: Span) -> Span:
    return replace(span, tags={"part": ""}, kind=None)
