"""Kinds of device as people name them, such as "fan" or "door", and which entities are of each."""

from dataclasses import dataclass

from ..language import LANGUAGES, table
from ..language.text import words
from .catalog import Catalog, Role, Words, with_phrase, with_words


@dataclass(frozen=True, slots=True, eq=False)
class Kind:
    """A kind of device. Its words are in each language's `devices.toml`."""

    id: str
    of: tuple[str, ...]
    """Its members, each as "domain", "domain/class", or "domain/" for those with no class."""
    named_in: tuple[str, ...] = ()
    """Domains whose entities are members too, if their name ends in one of its words."""
    words: tuple[Words, ...] = ()
    loose: tuple[Words, ...] = ()
    """Those of its words that, like "lamp", prefer the members with that word in their name."""
    unless: tuple[Words, ...] = ()
    """Words in a name that rule a member out."""
    together: bool = False
    """The singular means all of them in a room, as in "turn off the light"."""
    cools: bool = False
    """A thermostat is a member only if it can cool."""
    roles: tuple[Role, ...] = ()
    """Entities of these roles are members too."""
    not_roles: tuple[Role, ...] = ()


def device_words(key: str, section: str = "") -> tuple[Words, ...]:
    """Return the phrases under a key of `devices.toml`, in all languages together."""
    files = (table(code, "devices") for code in LANGUAGES)
    text = ",".join((file.get(section, {}) if section else file).get(key, "") for file in files)
    return tuple(filter(None, map(words, text.split(","))))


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
    loose, unless = device_words(name, "loose_kinds"), device_words(name, "not_of_kind")
    known = device_words(name, "kinds") + loose
    domains = tuple(of.split()), tuple(named_in.split())
    return Kind(name, *domains, known, loose, unless, together, cools, *_ROLES.get(name, ((), ())))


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
KIND_NAMED = {key: kind for kind in KINDS.values() for key in kind.words}
_ENDINGS = device_words("name_endings")


def members(catalog: Catalog, kind: Kind) -> frozenset[str]:
    """Return the ids of the entities of a kind, with those that count only when named."""
    known: dict[Kind, frozenset[str]] = catalog.derived.setdefault("kinds", {})
    if kind not in known:
        found = catalog.ids_with(kind.roles)
        for member in kind.of:
            domain, classed, device_class = member.partition("/")
            of_class = catalog.of_class.get((domain, device_class or None), ())
            found.update(of_class if classed else catalog.in_domain.get(domain, ()))
        for domain in kind.named_in:
            others = catalog.in_domain.get(domain, set()) - found
            for key in kind.words:
                named = with_words(catalog, key, others)
                found.update(id_ for id_ in named if is_called(catalog, id_, key))
        found -= catalog.ids_with(kind.not_roles)
        known[kind] = frozenset(found.difference(*(with_phrase(catalog, k) for k in kind.unless)))
    return known[kind]


def is_called(catalog: Catalog, entity_id: str, key: Words) -> bool:
    """Return whether one of an entity's names ends in `key`, which then says what it is."""
    for name in catalog.entities[entity_id].keys:
        bare = name[:-1] if name[-1].isdigit() else name
        if any(bare[-len(key + end) :] == key + end for end in ((), *_ENDINGS)):
            return True
    return False
