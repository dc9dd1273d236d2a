"""Describes an entity and its state in one line, for a model to read."""

from homeassistant.components.sensor import async_rounded_state
from homeassistant.core import HomeAssistant, State
from homeassistant.util import dt as dt_util

from ..agent.ages import age_of
from ..agent.encoding import encode
from ..language.text import shortened
from .catalog import Catalog, Entity, Role
from .index import Home

_LONGEST_VALUE = 120
_MOST_CHOICES = 12
_STATELESS = frozenset({"button", "input_button", "scene"})
# Only these are shown: others can hold access tokens, positions and pictures.
_ATTRIBUTES = (
    "current_temperature",
    "temperature",
    "target_temp_low",
    "target_temp_high",
    "humidity",
    "current_humidity",
    "hvac_action",
    "fan_mode",
    "preset_mode",
    "mode",
    "current_position",
    "current_tilt_position",
    "percentage",
    "color_temp_kelvin",
    "media_title",
    "media_artist",
    "source",
    "wind_speed",
    "message",
    "start_time",
)
# Where a role is not what the domain and class suggest.
_ROLE_NOTES = {
    Role.INDICATOR: "indicator",
    Role.CHILD_LOCK: "locks no door",
    Role.ESSENTIAL: "must stay on",
    Role.SETTING: "setting",
    Role.DEVICE_TEMPERATURE: "not the room's",
    Role.DEVICE_HUMIDITY: "not the room's",
    Role.OUTDOOR_TEMPERATURE: "outdoors",
    Role.OUTDOOR_HUMIDITY: "outdoors",
    Role.DEVICE_CONTACT: "no way in",
    Role.LIGHT: "light",
    Role.FAN: "fan",
    Role.DOOR_CONTACT: "door",
    Role.WINDOW_CONTACT: "window",
}
_CONTACT_CLASSES = ("door", "garage_door", "window", "opening")
_CHOICES = ("hvac_modes", "options", "available_modes", "operation_list")
_MORE_CHOICES = ("fan_modes", "preset_modes", "swing_modes", "source_list", "effect_list")
_LIMITS = ("min", "max", "min_temp", "max_temp", "rgb_color", "fan_speed_list")


def label(home: Home, entity: Entity) -> str:
    """Return the name, kind and place, with the id only where those are not enough."""
    catalog = home.catalog
    parts = ["/".join(filter(None, (entity.domain, entity.device_class)))]
    parts += _role_note(entity)
    if area := catalog.area_of(entity):
        parts.append(f"{area.name}, {area.floor.name}" if area.floor else area.name)
    if len(entity.names) > 1:
        parts.append(f"aliases {encode(entity.names[1:4])}")
    if _needs_id(catalog, entity):
        parts.append(f"id {entity.id}")
    return f"{entity.name} ({'; '.join(parts)})"


def short_label(catalog: Catalog, entity: Entity) -> str:
    """Return the label for a list that gives the place, less what the name itself says."""
    said = entity.keys[0] if entity.keys and len(catalog.named[entity.keys[0]]) == 1 else ()
    kind = [part for part in (entity.domain, entity.device_class) if part and part not in said]
    parts = ["/".join(kind)] if kind else []
    parts += (note for note in _role_note(entity) if note not in said)
    if len(entity.names) > 1:
        parts.append(f"also {', '.join(entity.names[1:4])}")
    if _needs_id(catalog, entity):
        parts.append(f"id {entity.id}")
    return f"{entity.name} ({', '.join(parts)})" if parts else entity.name


def _role_note(entity: Entity) -> list[str]:
    note = _ROLE_NOTES.get(entity.role)
    return [note] if note and note not in (entity.domain, entity.device_class) else []


def is_in_state(state: State, wanted: str) -> bool:
    """Return whether it is in a state that a model names. A contact that is on is "open"."""
    return wanted in (state.state, _contact_state(state)) or (
        wanted == "open" and state.state in ("opening", "closing")
    )


def _contact_state(state: State) -> str | None:
    if state.domain == "binary_sensor" and state.attributes.get("device_class") in _CONTACT_CLASSES:
        return {"on": "open", "off": "closed"}.get(state.state)
    return None


def _needs_id(catalog: Catalog, entity: Entity) -> bool:
    twins = catalog.named[entity.keys[0]] if entity.keys else set()
    return len(twins & catalog.in_area[entity.area_id] & catalog.in_domain[entity.domain]) != 1


def describe(home: Home, entity: Entity, *, full: bool = False) -> str:
    """Return the label and the live state. `full` adds what it can be set to."""
    state = home.state(entity)
    more = _shown(state, _MORE_CHOICES + _LIMITS) if full else []
    return ", ".join([f"{label(home, entity)}: {status(home.hass, state)}", *choices(state), *more])


def choices(state: State) -> list[str]:
    """Return the modes or options that an entity can be set to."""
    return _shown(state, _CHOICES)


def formatted_state(hass: HomeAssistant, state: State) -> str:
    """Return the state as a dashboard shows it, with its unit."""
    value = state.state
    if value in ("unknown", "unavailable"):
        return value
    if state.attributes.get("device_class") == "timestamp":
        if moment := dt_util.parse_datetime(value):
            return f"{dt_util.as_local(moment):%Y-%m-%d %H:%M}"
    elif state.domain == "sensor":
        value = async_rounded_state(hass, state.entity_id, state)
    unit = state.attributes.get("unit_of_measurement") or ""
    return _short(f"{value}{' ' if unit[:1].isalpha() else ''}{unit}")


def status(hass: HomeAssistant, state: State) -> str:
    """Return the state and the attributes that people ask about, in the units that tools take."""
    if state.domain in _STATELESS and state.state != "unavailable":
        return "ready"
    parts, attributes = [_contact_state(state) or formatted_state(hass, state)], state.attributes
    if age := age_of(hass, state.entity_id):
        parts[0] += f" ({age.note()})"
    if state.domain == "todo" and state.state.isdigit():
        parts[0] += " open items"
    if isinstance(brightness := attributes.get("brightness"), int | float):
        parts.append(f"brightness {round(brightness / 2.55)}%")
    if isinstance(volume := attributes.get("volume_level"), int | float):
        parts.append(f"volume {round(volume * 100)}%")
    if attributes.get("is_volume_muted"):
        parts.append("muted")
    return ", ".join(parts + _shown(state, _ATTRIBUTES))


def _shown(state: State, keys: tuple[str, ...]) -> list[str]:
    parts = []
    for key in keys:
        if (value := state.attributes.get(key)) in (None, "", []):
            continue
        if isinstance(value, list | tuple):
            more = "|…" if len(value) > _MOST_CHOICES else ""
            value = "|".join(map(str, value[:_MOST_CHOICES])) + more
        is_target = key == "temperature" and state.domain != "weather"
        parts.append(f"{'target' if is_target else key} {_short(str(value))}")
    return parts


def _short(text: str) -> str:
    return shortened(" ".join(text.split()), _LONGEST_VALUE)


LOOK_UP = "homeassistant__GetLiveContext"
