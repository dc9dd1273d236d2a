"""From a reading of a question about state to the lookup that answers it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..agent.tool import Result
from ..home.catalog import Catalog, Entity, having
from ..home.describe import LOOK_UP
from ..home.kinds import KINDS, members
from . import AbsentError, Outcome, Unclear, Understood, UnreadError
from .answers import Answers
from .clauses import GLUE, NOUNS, TARGETS, Mention, mention_in, without_courtesy
from .lattice import Piece, Reading
from .lexicon import MEANINGS
from .targets import Targets

_OWN_TAGS = (
    *("is", "what", "whether", "which", "count", "any", "or", "aside", "comma"),
    *("state", "setting", "measure", "sky", "today", "outside", "items"),
)
_ASKING = ("what", "whether", "which", "count", "ask")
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
_OUTSIDE = [key for key, meanings in MEANINGS.items() if any("outside" in m for m in meanings)]
_MOST_VALUES = 4


@dataclass(frozen=True, slots=True)
class Questions:
    """Reads questions for one turn."""

    targets: Targets
    answers: Answers
    recent: frozenset[str] = frozenset()
    chosen: frozenset[str] = frozenset()

    def read(self, reading: Reading) -> Outcome:
        """Return what the reading comes to, or raise `UnreadError`."""
        tags = {tag for piece in reading for tag in piece.tags}
        if not tags.isdisjoint(("act", "way", "level")):
            raise UnreadError
        core = without_courtesy(reading)
        if not core or not all(piece.has(*_OWN_TAGS, *TARGETS, *GLUE) for piece in core):
            raise UnreadError
        settings = {piece.tags["setting"] for piece in core if piece.has("setting")}
        states = {piece.tags["state"] for piece in core if piece.has("state")}
        is_plain = tags.isdisjoint(("is", "aside", "state", "request")) and settings
        if not (core[0].has("is") or tags.intersection(_ASKING) or "or" in tags or is_plain):
            raise UnreadError
        # "Can you open it?" and "灯没关" are no questions, and "what is a fan" is not about ours.
        if "some" in tags or len(settings) > 1 or ("may" in tags and not core[0].has(*_ASKING)):
            raise UnreadError
        if any(piece.has("last") for piece in core[:-1]):
            raise UnreadError
        mention = mention_in([piece for piece in core if not piece.has("aside", "comma")])
        setting = next(iter(settings), "")
        kinds = {piece.kind for piece in mention.pieces}
        if "sky" in tags or KINDS["weather"] in kinds:
            return self._weather(mention, tags, others=bool(settings or states))
        if "today" in tags or ("outside" in tags and setting not in _MEASURED):
            raise UnreadError
        if "items" in tags or (KINDS["list"] in kinds and "count" in tags):
            return self._list(mention, tags, others=bool(settings or states))
        if states and setting != "battery":
            if setting or "low" in states or (len(states) > 1 and "or" not in tags):
                raise UnreadError
            return self._states(mention, tags, states.pop() if len(states) == 1 else "")
        if not tags.isdisjoint(("which", "count", "any", "or")) or states - {"low"}:
            raise UnreadError
        return self._values(mention, tags, setting)

    def _weather(self, mention: Mention, tags: set[str], *, others: bool) -> Outcome:
        if others or {"wet", "today"} <= tags:  # That takes a forecast.
            raise UnreadError
        ids = self.targets.fitting(Mention(mention.only(*NOUNS, "place")), ["weather"])
        return self._look(ids, self.answers.weather, most=1)

    def _list(self, mention: Mention, tags: set[str], *, others: bool) -> Outcome:
        if others or not mention.has(*NOUNS):
            raise UnreadError
        ids = self.targets.fitting(mention, ["todo"])
        outcome = self._look(ids, self.answers.item_count, most=1)
        if "count" in tags or not isinstance(outcome, Understood):
            return outcome
        (entity,) = self.targets.home.catalog.get(ids & self.chosen or ids)
        call = ("todo__get_items", {"todo_list": entity.name})
        return Understood((call,), partial(self.answers.items, entity))

    def _states(self, mention: Mention, tags: set[str], state: str) -> Outcome:
        catalog = self.targets.home.catalog
        sweeping = not tags.isdisjoint(("which", "count", "any", "what"))
        ids = self._fitting(mention, _DOMAINS_OF.get(state, "").split() or _SWITCHED)
        if state in ("open", "closed"):
            if "powers" not in tags:  # A freezer that is on is not open.
                ids = {id_ for id_ in ids if id_.partition(".")[0] in _OPENING}
            # A door's contact knows better than its lock.
            ids = ids - catalog.in_domain.get("lock", set()) or ids
        if not sweeping and not mention.has("it", "them"):
            ids = set(self.targets.find(mention, ids).ids)
        if not ids:
            raise AbsentError
        if tags.isdisjoint(("which", "count", "what")) or not state:
            return self._look(ids, partial(self.answers.whether, state, any_="any" in tags))
        # "Turn them off" may follow, so only those in the answer are looked at.
        matching = {e.id for e in catalog.get(ids) if self.answers.holds(e, state)}
        answer = partial(self.answers.which, state, counted="count" in tags)
        return self._look(matching or ids, answer, of=catalog.get(ids))

    def _values(self, mention: Mention, tags: set[str], setting: str) -> Outcome:
        if setting in _MEASURED:
            ids = self._measuring(mention, setting, outside="outside" in tags)
        elif setting in _DOMAINS_OF:
            ids = self._fitting(mention, _DOMAINS_OF[setting].split(), implied=True)
        elif setting == "state" or (not setting and "what" in tags):
            kinds = [*_SWITCHED, "alarm_control_panel"] if setting or "aside" in tags else []
            ids = self._fitting(mention, [*_VALUED, *kinds])
        else:
            raise UnreadError
        if "outside" not in tags and not (mention.has("it", "them") and ids == self.recent):
            ids = set(self.targets.find(mention, ids, frozenset({"playing"})).ids)
        catalog = self.targets.home.catalog
        sensors = ids & catalog.in_domain.get("sensor", set())
        if setting in _MEASURED and not mention.has(*NOUNS):
            # The room's own sensor, then its thermostat, and only then the router's CPU.
            own = {e.id for e in catalog.get(sensors) if _is_the_rooms(catalog, e, setting)}
            sensors = own or ids - sensors
        return self._look(sensors or ids, partial(self.answers.values, setting), _MOST_VALUES)

    def _measuring(self, mention: Mention, setting: str, *, outside: bool) -> set[str]:
        """Find what measures a setting: the "Motion Sensor Battery" for "the motion sensor"."""
        home = self.targets.home
        sensors = set(members(home.catalog, KINDS[setting]))
        if outside:
            if mention.has(*NOUNS, "place") or setting == "battery":
                raise UnreadError
            named = set[str]().union(*(having(home.catalog, key) for key in _OUTSIDE))
            return sensors & named or set(home.catalog.in_domain.get("weather", ()))
        if setting == "battery" and not mention.has(*NOUNS):
            raise UnreadError
        devices = self.targets.fitting(mention, ["climate", "humidifier", "water_heater"])
        found = {e.id for e in home.catalog.get(devices) if self.answers.measures(e, setting)}
        parts = (_as_part(piece) if piece.has(*NOUNS) else piece for piece in mention.pieces)
        for piece in Mention(tuple(parts)).only("part", "place", *("here",) * bool(home.here)):
            sensors &= self.targets.ids_of(piece)
        return found | sensors

    def _fitting(self, mention: Mention, domains: list[str], *, implied: bool = False) -> set[str]:
        if mention.has("it", "them") and self.recent:
            if all(id_.partition(".")[0] in domains for id_ in self.recent):
                return set(self.recent)
        elif mention.has(*NOUNS) or implied:
            return self.targets.fitting(mention, domains)
        raise UnreadError

    def _look(
        self,
        ids: set[str],
        answer: Callable[[Sequence[Entity]], str],
        most: int | None = None,
        of: Sequence[Entity] = (),
    ) -> Outcome:
        if not ids:
            raise AbsentError
        catalog = self.targets.home.catalog
        if most and len(ids) > most and not 0 < len(ids & self.chosen) <= most:
            return Unclear(tuple(catalog.get(ids)))
        entities = catalog.get(ids & self.chosen or ids)

        def reply(results: Sequence[Result]) -> str:
            return "" if results[0].error else answer(of or entities)

        return Understood(((LOOK_UP, self.targets.slots(entities, [])),), reply)


def _is_the_rooms(catalog: Catalog, sensor: Entity, setting: str) -> bool:
    area = catalog.area_of(sensor)
    plain = {word for key in (*KINDS[setting].words, *(area.keys if area else ())) for word in key}
    return any(plain.issuperset(key) for key in sensor.keys)


def _as_part(piece: Piece) -> Piece:
    return replace(piece, tags={"part": ""}, kind=None)
