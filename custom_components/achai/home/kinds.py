"""Kinds of device as people name them, such as "fan" or "door", and which entities are of each."""

from dataclasses import dataclass

from ..language.grammar import GRAMMAR, Grammar
from ..language.loading import Files, Loaded, Scope, derived, entries
from ..language.text import has_han, words
from .catalog import Catalog, Role, Words, with_phrase, with_words


@dataclass(frozen=True, slots=True, eq=False)
class Kind:
    """A kind of device. Its words are in each language's `devices.toml`."""

    id: str
    of: tuple[str, ...]
    """Its members, each as "domain", "domain/class", or "domain/" for those with no class."""
    named_in: tuple[str, ...] = ()
    """Domains whose entities are members too, if their name ends in one of its words."""
    together: bool = False
    """The singular means all of them in a room, as in "turn off the light"."""
    cools: bool = False
    """A thermostat is a member only if it can cool."""
    roles: tuple[Role, ...] = ()
    """Entities of these roles are members too."""
    not_roles: tuple[Role, ...] = ()

    @property
    def words(self) -> tuple[Words, ...]:
        """Return what it is called in the languages that are heard."""
        return _SAID().called.get(self.id, ())

    @property
    def loose(self) -> tuple[Words, ...]:
        """Return those of its words that, like "lamp", prefer members with that in their name."""
        return _SAID().loose.get(self.id, ())


def _phrases(files: Files, *path: str) -> tuple[Words, ...]:
    return tuple(filter(None, map(words, ",".join(entries(files, *path)).split(","))))


def _names(files: Files, *path: str) -> tuple[Words, ...]:
    """Return phrases as `_phrases` does, and also as the language's grammar splits a name."""
    texts, grammar = ",".join(entries(files, *path)).split(","), GRAMMAR()
    own = filter(None, map(grammar.words, texts)) if grammar else ()
    return tuple(dict.fromkeys((*own, *_phrases(files, *path))))


_FILES: Loaded[Files] = Loaded("devices", dict)


def device_words(key: str, section: str = "") -> tuple[Words, ...]:
    """Return the phrases under a key of `devices.toml`. Call it to build a `derived` value."""
    return _phrases(_FILES(), section, key) if section else _phrases(_FILES(), key)


def place_words(*keys: str) -> Loaded[frozenset[Words]]:
    """Declare words such as "here" for a tool's arguments, where a model may use any language."""
    return Loaded(
        "devices",
        lambda files: frozenset(phrase for key in keys for phrase in _phrases(files, key)),
        Scope.NAMES,
    )


# For a kind: the roles that make an entity a member, and those that rule one out.
_ROLES = {
    "light": ((Role.LIGHT, Role.INDICATOR), (Role.FAN, Role.APPLIANCE, Role.OPENER)),
    "fan": ((Role.FAN,), (Role.LIGHT, Role.APPLIANCE)),
    "window": ((Role.WINDOW_CONTACT,), (Role.DOOR_CONTACT,)),
    "door": ((Role.DOOR_CONTACT,), (Role.WINDOW_CONTACT,)),
    "battery": ((Role.BATTERY,), ()),
}


def _kind(
    name: str, of: str, *, named_in: str = "", together: bool = False, cools: bool = False
) -> Kind:
    domains = tuple(of.split()), tuple(named_in.split())
    return Kind(name, *domains, together, cools, *_ROLES.get(name, ((), ())))


KINDS = {
    kind.id: kind
    for kind in (
        _kind("light", "light", named_in="switch", together=True),
        _kind("fan", "fan", named_in="switch"),
        _kind("outlet", "switch/outlet", named_in="switch"),
        _kind("switch", "switch input_boolean"),
        _kind("air_conditioner", "climate", named_in="switch", cools=True),
        _kind("thermostat", "climate"),
        _kind("water_heater", "water_heater", named_in="switch"),
        _kind("humidifier", "humidifier/humidifier humidifier/", named_in="switch"),
        _kind("dehumidifier", "humidifier/dehumidifier", named_in="switch humidifier"),
        _kind("curtain", "cover/curtain", named_in="cover", together=True),
        _kind("blind", "cover/blind cover/shade", named_in="cover", together=True),
        _kind(
            "window_covering",
            "cover/curtain cover/blind cover/shade",
            named_in="cover",
            together=True,
        ),
        _kind("shutter", "cover/shutter", named_in="cover", together=True),
        _kind("awning", "cover/awning", named_in="cover"),
        _kind("window", "cover/window binary_sensor/window"),
        _kind("door", "lock cover/door cover/garage binary_sensor/door binary_sensor/garage_door"),
        _kind("garage_door", "cover/garage binary_sensor/garage_door"),
        _kind("gate", "cover/gate", named_in="cover"),
        _kind("lock", "lock"),
        _kind("valve", "valve"),
        _kind("water", "valve/water valve/"),
        _kind("sprinkler", "", named_in="valve switch"),
        _kind("player", "media_player"),
        _kind("music", "media_player/speaker media_player/receiver media_player/"),
        _kind("speaker", "media_player/speaker media_player/", named_in="media_player"),
        _kind("tv", "media_player/tv", named_in="media_player switch"),
        _kind("vacuum", "vacuum"),
        _kind("robot", "vacuum lawn_mower"),
        _kind("mower", "lawn_mower"),
        _kind("scene", "scene"),
        _kind("script", "script"),
        _kind("button", "button input_button"),
        _kind("list", "todo"),
        _kind("calendar", "calendar"),
        _kind("weather", "weather"),
        _kind("alarm", "alarm_control_panel"),
        _kind("temperature", "sensor/temperature"),
        _kind("humidity", "sensor/humidity"),
        _kind("battery", "sensor/battery binary_sensor/battery"),
        _kind("motion", "binary_sensor/motion binary_sensor/occupancy binary_sensor/presence"),
        _kind("power", "sensor/power"),
        _kind("carbon_dioxide", "sensor/carbon_dioxide"),
        _kind("particles", "sensor/pm25 sensor/aqi"),
    )
}


class _KindWords:
    """The words for each kind, by its id."""

    def __init__(self, files: Files) -> None:
        self.loose = {id_: _names(files, "loose_kinds", id_) for id_ in KINDS}
        self.called = {id_: _names(files, "kinds", id_) + self.loose[id_] for id_ in KINDS}
        self.unless = {id_: _names(files, "not_of_kind", id_) for id_ in KINDS}
        """Words in a name that rule a member out."""
        self.kinds = {key: KINDS[id_] for id_, keys in self.called.items() for key in keys}
        self.endings = _names(files, "name_endings")


_SAID = derived(lambda: _KindWords(_FILES()))
_IN_NAMES = Loaded("devices", _KindWords, Scope.NAMES)
KIND_NAMED = derived(lambda: _SAID().kinds)


def is_only_a_kind(name: Words) -> bool:
    """Return whether a name, such as "Light", says no more than what kind of device it is."""
    return name in _IN_NAMES().kinds


def members(catalog: Catalog, kind: Kind) -> frozenset[str]:
    """Return the ids of the entities of a kind, with those that count only when named."""
    in_names = _IN_NAMES()
    known: dict[Kind, frozenset[str]] = catalog.derived.setdefault(in_names, {})
    if kind not in known:
        found = catalog.ids_with(kind.roles)
        for member in kind.of:
            domain, classed, device_class = member.partition("/")
            of_class = catalog.of_class.get((domain, device_class or None), ())
            found.update(of_class if classed else catalog.in_domain.get(domain, ()))
        for domain in kind.named_in:
            others = catalog.in_domain.get(domain, set()) - found
            for key in in_names.called[kind.id]:
                named = with_words(catalog, key, others)
                found.update(id_ for id_ in named if is_called(catalog, id_, key))
        found -= catalog.ids_with(kind.not_roles)
        ruled_out = (with_phrase(catalog, key) for key in in_names.unless.get(kind.id, ()))
        known[kind] = frozenset(found.difference(*ruled_out))
    return known[kind]


def is_called(catalog: Catalog, entity_id: str, key: Words) -> bool:
    """Return whether one of an entity's names ends in `key`, which then says what it is."""
    grammar = GRAMMAR()
    for name in catalog.entities[entity_id].keys:
        bare = name[:-1] if name[-1].isdigit() else name
        if grammar and not has_han(key[0]):
            if _is_head(catalog, grammar, bare, key):
                return True
        elif any(bare[-len(key + end) :] == key + end for end in ((), *_IN_NAMES().endings)):
            return True
    return False


def _is_head(catalog: Catalog, grammar: Grammar, name: Words, key: Words) -> bool:
    """Look past a room and a plug, for "Ventilator im Bad" and "Prise cafetière"."""
    in_names = _IN_NAMES()
    endings = {word for ending in in_names.endings for word in ending}

    def says_nothing(word: str) -> bool:
        return len(word) <= 2 or word in endings or word in catalog.places_with_word

    for at in range(len(name)):
        before, after = name[:at], name[at + len(key) :]
        if name[at : at + len(key)] != key:
            continue
        # "Licht Backofen" is no oven.
        if key not in in_names.kinds and before[:1] in in_names.kinds and before[0] not in endings:
            continue
        if all(map(says_nothing, before if grammar.head_first else after)):
            return True
    return False
