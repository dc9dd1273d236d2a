"""Works out what an entity is: from its domain, class, category and device, and last its name."""

from collections.abc import Mapping
from dataclasses import dataclass

from homeassistant.core import HomeAssistant, State
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er

from ..ha_compat.scripts import wrapped_switch
from .catalog import Role
from .openers import COVERS, RELAYS, Classification, classify
from .role_words import plain, says, without

_SWITCHES = ("switch", "input_boolean")
_MAY_OPEN = RELAYS | COVERS | {"light"}
_SWITCHED = (Role.LIGHT, Role.INDICATOR, Role.FAN, Role.APPLIANCE, Role.ESSENTIAL, Role.SETTING)
_CONTACTS = (Role.DOOR_CONTACT, Role.WINDOW_CONTACT, Role.CONTACT, Role.DEVICE_CONTACT)
_PRESENCE = ("motion", "occupancy", "presence")
_CLIMATE = {
    "temperature": (Role.ROOM_TEMPERATURE, Role.OUTDOOR_TEMPERATURE, Role.DEVICE_TEMPERATURE),
    "humidity": (Role.ROOM_HUMIDITY, Role.OUTDOOR_HUMIDITY, Role.DEVICE_HUMIDITY),
}
# A device with one of these is there for something other than lighting a room.
_MACHINES = frozenset(
    "assist_satellite climate humidifier lawn_mower lock media_player vacuum water_heater".split()
)


@dataclass(frozen=True, slots=True)
class _Facts:
    """What HA knows of an entity. Names are `plain`."""

    hass: HomeAssistant
    state: State
    entry: er.RegistryEntry | None
    area: ar.AreaEntry | None
    name: str
    """Its name without its area's, so that a "Pump Room Socket" is no pump."""
    own: str
    """What its integration calls it, without its device's name."""
    device: str
    """Its device's name and model."""

    @property
    def device_class(self) -> object:
        return self.state.attributes.get("device_class")

    @property
    def is_secondary(self) -> bool:
        return bool(self.entry and self.entry.entity_category)

    @property
    def aliases(self) -> list[str]:
        aliases = self.entry.aliases if self.entry else ()
        return [plain(alias) for alias in aliases if isinstance(alias, str)]

    def siblings(self) -> list[er.RegistryEntry]:
        if not self.entry or not self.entry.device_id:
            return []
        found = er.async_entries_for_device(er.async_get(self.hass), self.entry.device_id, True)
        return [other for other in found if other.id != self.entry.id]

    def has_sibling(self, *kinds: str) -> bool:
        """Return whether its device has an entity of one of these domains or classes."""
        return any(
            other.domain in kinds or (other.device_class or other.original_device_class) in kinds
            for other in self.siblings()
            if not other.entity_category
        )


class Roles:
    """Gives any entity its role, whether it is exposed or not. An admin's correction wins."""

    def __init__(self, hass: HomeAssistant) -> None:
        self.hass = hass
        self.corrections: Mapping[str, Role] = {}
        """By `lasting_id`."""
        self._openers: dict[str, tuple[object, Classification]] = {}

    def of(self, state: State) -> Role:
        """Return the role."""
        if corrected := self.corrected(state.entity_id):
            return corrected
        if state.domain in _MAY_OPEN and self.opener(state).reason:
            return Role.OPENER
        if state.domain in ("person", "device_tracker"):
            return Role.PRESENCE
        facts = _facts(self.hass, state)
        if rule := _RULES.get(state.domain):
            return rule(facts)
        if facts.is_secondary:
            return Role.SETTING
        if state.domain == "fan":
            return Role.ESSENTIAL if says(facts.name, "essential") else Role.FAN
        return Role.OTHER

    def corrected(self, entity_id: str) -> Role | None:
        """Return the role that an admin gave it, if any."""
        return self.corrections.get(lasting_id(self.hass, entity_id)) if self.corrections else None

    def opener(self, state: State) -> Classification:
        """Return whether the entity itself opens the house, and why."""
        if corrected := self.corrected(state.entity_id):
            opens = corrected is Role.OPENER
            return Classification("role") if opens else Classification(harmless=True)
        for switch in wrapped_switch(self.hass, state.entity_id) if self.corrections else ():
            if self.corrected(switch) is Role.OPENER:
                return Classification("reaches", switch)
        attributes, language = state.attributes, self.hass.config.language
        key = (state.name, attributes.get("icon"), attributes.get("device_class"), language)
        if (kept := self._openers.get(state.entity_id)) is None or kept[0] != key:
            kept = self._openers[state.entity_id] = (key, classify(self.hass, state))
        return kept[1]

    def forget(self) -> None:
        """Drop what is cached, after a change to a registry."""
        self._openers.clear()


def choices(state: State) -> tuple[Role, ...]:
    """Return the roles that an admin may give an entity, which is none for most domains."""
    kind = str(state.attributes.get("device_class"))
    if state.domain == "sensor":
        return _CLIMATE.get(kind, ())
    if state.domain == "binary_sensor":
        return (*_CONTACTS, Role.PRESENCE, Role.OTHER)
    if state.domain in (*_SWITCHES, "light"):
        return (*_SWITCHED, Role.OPENER, Role.OTHER)
    if state.domain == "lock":
        return (Role.DOOR_LOCK, Role.CHILD_LOCK)
    if state.domain == "fan":
        return (Role.FAN, Role.ESSENTIAL, Role.SETTING)
    if state.domain in _MAY_OPEN:
        return (Role.OPENER, Role.ESSENTIAL, Role.SETTING, Role.OTHER)
    return ()


def lasting_id(hass: HomeAssistant, entity_id: str) -> str:
    """Return the entity's id in the registry, which survives a rename, or else its entity id."""
    entry = er.async_get(hass).async_get(entity_id)
    return entry.id if entry else entity_id


def is_chosen(area: ar.AreaEntry | None, entity_id: str) -> bool:
    """Return whether the area's settings name this as its temperature or humidity sensor."""
    return bool(area and entity_id in (area.temperature_entity_id, area.humidity_entity_id))


def _facts(hass: HomeAssistant, state: State) -> _Facts:
    entry = er.async_get(hass).async_get(state.entity_id)
    area_id = entry and er.async_get_effective_area_id(hass, entry)
    area = ar.async_get(hass).async_get_area(area_id or "")
    device = dr.async_get(hass).async_get(entry.device_id) if entry and entry.device_id else None
    texts = (device.name_by_user or device.name, getattr(device, "model", None)) if device else ()
    own = (entry.translation_key, entry.original_name) if entry and device else ()

    def read(*parts: str | None) -> str:
        text = without(plain(" ".join(filter(None, parts))), "place")
        room = plain(area.name) if area else ""
        text = without(text, "room") if says(room, "room") else text
        # An area may itself be called "Aquarium", and then the word still counts.
        is_room = " " in room or room.endswith(("room", "raum", "室", "房", "间", "厅"))
        return text.replace(room, " ").strip() if is_room else text

    return _Facts(hass, state, entry, area, read(state.name), read(*own), read(*texts))


def _is_indicator(facts: _Facts) -> bool:
    names = f"{facts.name} | {facts.own}"
    if says(names, "indicator"):
        return not (says(facts.name, "ambient") and ("back" in names or "背光" in names))
    if "led" not in (facts.name.rpartition(" ")[2], facts.own):
        return False
    return says(f"{facts.name} | {facts.device}", "gadget") or facts.has_sibling(
        "outlet", "fan", "camera", *_MACHINES
    )


def _light(facts: _Facts) -> Role:
    if facts.is_secondary or _is_indicator(facts):
        return Role.INDICATOR
    # Some bridges show every plug as a light.
    if says(f"{facts.name} | {facts.device}", "plug") and not says(facts.name, "light"):
        if says(facts.name, "essential"):
            return Role.ESSENTIAL
        if says(facts.name, "is_fan", "appliance"):
            return _switch(facts)
    return Role.LIGHT


def _switch(facts: _Facts) -> Role:
    name, names = facts.name, f"{facts.name} | {facts.own}"
    if _is_indicator(facts):
        return Role.INDICATOR
    if facts.is_secondary or says(names, "setting"):
        return Role.SETTING
    called = [name, *facts.aliases]
    lights = [says(each, "is_light") and not says(each, "not_light") for each in called]
    # An "Aquarium Light" is a light, but no alias makes one of the fridge's plug.
    if not lights[0] and says(" | ".join([*called, facts.device]), "essential"):
        return Role.ESSENTIAL
    if any(lights):
        return Role.LIGHT
    if any(says(each, "is_fan") for each in called):
        return Role.FAN
    if facts.device_class == "outlet" or says(name, "plug", "appliance"):
        return Role.APPLIANCE
    return Role.APPLIANCE if facts.has_sibling("power") else Role.OTHER


def _lock(facts: _Facts) -> Role:
    name = facts.name
    own = says(facts.own, "child_lock") and not says(facts.own, "door")
    if facts.is_secondary or own or says(name, "setting"):
        return Role.CHILD_LOCK
    if says(f"{name} | {facts.device}", "appliance"):
        return Role.CHILD_LOCK
    if says(name, "not_a_door"):
        return Role.CHILD_LOCK
    # A "Kids Room Door" is a door.
    if says(name, "child_lock") and not says(_last_word(name), "door"):
        return Role.CHILD_LOCK
    # The lock of a garage opener shuts out its remotes, and leaves the door as it is.
    if facts.has_sibling("garage", "outlet", "climate", "fan", "humidifier", "vacuum"):
        return Role.CHILD_LOCK
    return Role.DOOR_LOCK


def _last_word(name: str) -> str:
    return without(name, "reading").rpartition(" ")[2]


def _binary_sensor(facts: _Facts) -> Role:
    kind, name = facts.device_class, facts.name
    if kind == "battery":
        return Role.BATTERY
    if kind in _PRESENCE:
        return Role.PRESENCE
    if kind not in ("door", "garage_door", "window", "opening"):
        return Role.OTHER
    if says(f"{name} | {facts.device}", "appliance", "not_a_door") and not says(
        without(name, "reading"), "window"
    ):
        return Role.DEVICE_CONTACT
    if kind == "garage_door":
        return Role.DOOR_CONTACT
    # Many contacts report "door" wherever they are stuck, and are sold as "Door/Window Sensor".
    for text in (name.removesuffix(facts.own), name, facts.device):
        door, window = (says(without(text, "reading"), key) for key in ("door", "window"))
        if window and not door:
            return Role.WINDOW_CONTACT
        if door and not window and kind != "window":
            return Role.DOOR_CONTACT
    if kind == "opening":
        return Role.DOOR_CONTACT if facts.has_sibling("lock") else Role.CONTACT
    return Role.WINDOW_CONTACT if kind == "window" else Role.DOOR_CONTACT


def _sensor(facts: _Facts) -> Role:
    kind = str(facts.device_class)
    if kind not in _CLIMATE:
        return {"battery": Role.BATTERY, "power": Role.POWER}.get(kind, Role.OTHER)
    room, outdoors, device = _CLIMATE[kind]
    if is_chosen(facts.area, facts.state.entity_id):
        return room
    names = f"{facts.name} | {facts.own}"
    if facts.is_secondary or says(names, "not_air", "appliance"):
        return device
    if says(names, "outdoor") or facts.has_sibling("weather"):
        return outdoors
    if says(f"{names} | {facts.device}", "appliance") or says(names, "essential"):
        return device
    # A relay or a plug that reports a temperature reports its own.
    warm = facts.has_sibling("power", "outlet", "water_heater", "vacuum")
    return device if warm and not facts.has_sibling("climate", "humidity", "temperature") else room


_RULES = {
    "light": _light,
    "lock": _lock,
    "binary_sensor": _binary_sensor,
    "sensor": _sensor,
    **dict.fromkeys(_SWITCHES, _switch),
}
