"""Whether a switch, button or cover opens the house, by what Home Assistant knows of it."""

import re
from typing import NamedTuple

from homeassistant.core import HomeAssistant, State
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import intent
from homeassistant.util.hass_dict import HassKey

from ..const import DOMAIN
from ..ha_compat.scripts import wrapped_switch
from .opener_names import Meaning, WordKind, vocabulary


class Classification(NamedTuple):
    """What an entity was found to be. If it neither opens nor is harmless, it is unplaced."""

    reason: str | None = None
    """Which evidence says that it opens the house."""
    evidence: str = ""
    harmless: bool = False


CLASSIFICATIONS: HassKey[dict[str, tuple[object, Classification]]] = HassKey(f"{DOMAIN}_verdicts")
"""The index keeps these, and empties them when a registry changes."""

RELAYS = frozenset({"switch", "button", "input_button", "input_boolean"})
COVERS = frozenset({"cover", "valve"})
SEQUENCES = frozenset({"automation", "scene", "script"})

_COMMANDS = frozenset({"number", "select", "text"})
_GUARDED_CLASSES = frozenset({"garage", "gate", "door", "gas"})
_UPKEEP_CLASSES = frozenset({"identify", "restart", "update"})
_TELLING_CLASSES = {
    "binary_sensor": ("door", "garage_door", "lock"),
    "cover": ("door", "garage", "gate"),
    "event": ("doorbell",),
}
_ICON = re.compile(
    r":(?:garage|boom-gate|door(?!bell)|lock-open|lock-smart|lock$|gate(?!-(?:n?and|x?n?or|not)))"
    r"(?:-|$)"
)
_HARMLESS = Classification(harmless=True)


def classify(hass: HomeAssistant, state: State) -> Classification:
    """Return what the entity itself is, apart from any members or steps."""
    known, attributes = hass.data.get(CLASSIFICATIONS, {}), state.attributes
    key = (state.name, attributes.get("icon"), attributes.get("device_class"), hass.config.language)
    if (kept := known.get(state.entity_id)) is None or kept[0] != key:
        kept = known[state.entity_id] = (key, _classify(hass, state))
    return kept[1]


def _classify(hass: HomeAssistant, state: State) -> Classification:
    entry = er.async_get(hass).async_get(state.entity_id)
    device_class = state.attributes.get("device_class")
    if state.domain in COVERS and device_class:
        return _by_class(hass, state, entry, str(device_class))
    if state.domain in _COMMANDS:  # Elsewhere these are settings. On MQTT they can be the opener.
        if not entry or entry.platform not in (DOMAIN, "mqtt"):
            return _HARMLESS
    elif state.domain not in RELAYS | COVERS | SEQUENCES or device_class in _UPKEEP_CLASSES:
        return _HARMLESS
    if entry and entry.entity_category:  # A setting of the device "Front Door" opens no door.
        own = _own_name(state, entry)
        return Classification("name", own) if _read(hass, own).opens else _HARMLESS
    return _by_evidence(hass, state, entry)


def _by_class(
    hass: HomeAssistant, state: State, entry: er.RegistryEntry | None, device_class: str
) -> Classification:
    if device_class in _GUARDED_CLASSES:
        return Classification("class", device_class)
    if device_class == "shutter":  # Relays with two outputs report this, whatever they drive.
        for name in _names(hass, state, entry):
            if _read(hass, name).opens - {WordKind.DOOR}:
                return Classification("name", name)
    return _HARMLESS


def _by_evidence(
    hass: HomeAssistant, state: State, entry: er.RegistryEntry | None
) -> Classification:
    own = _read(hass, _own_name(state, entry))
    if not own.harmless and state.domain not in _COMMANDS:
        if found := _by_device(hass, entry) or _by_icon(state, entry):
            return found
        for switch in filter(None, map(hass.states.get, wrapped_switch(hass, state.entity_id))):
            if classify(hass, switch).reason:
                return Classification("reaches", switch.name)
    for name in _names(hass, state, entry):
        if _read(hass, name).opens:
            return Classification("name", name)
    shown = _read(hass, state.name)
    former = {"original_name": entry and entry.original_name, "entity_id": state.object_id}
    for reason, text in former.items():
        opens = _read(hass, text or "").opens
        # Somebody who renamed "Garage" to "Heater", or "Gate" to "Gate Light", has explained it.
        if opens and not (shown.located or (own.harmless and opens == {WordKind.GARAGE})):
            return Classification(reason, state.entity_id if reason == "entity_id" else str(text))
    return Classification(harmless=own.harmless or shown.harmless or shown.located)


def _by_device(hass: HomeAssistant, entry: er.RegistryEntry | None) -> Classification | None:
    registry = dr.async_get(hass)
    if not entry or not (device := registry.async_get(entry.device_id or "")):
        return None
    devices = [device]
    if parent := registry.async_get(getattr(device, "parent_device_id", None) or ""):
        devices.append(parent)
    models = [
        text for d in devices if isinstance(d, dr.DeviceEntry) for text in (d.model, d.model_id)
    ]
    names = [d.name_by_user or d.name for d in devices]
    said = {text: _read(hass, text) for text in (*models, *names) if text}
    appliance = any(meaning.harmless for meaning in said.values())
    for each in devices:
        for other in er.async_entries_for_device(er.async_get(hass), each.id, True):
            if other.id != entry.id and _marks_an_entrance(hass, other, appliance):
                state = hass.states.get(other.entity_id)
                return Classification("device", state.name if state else other.entity_id)
    for text, meaning in said.items():
        if text in models and (meaning.opens or meaning.bell):
            return Classification("model", text)
        if meaning.opens - {WordKind.GARAGE}:
            return Classification("device_name", text)
    return None


def _marks_an_entrance(hass: HomeAssistant, other: er.RegistryEntry, appliance: bool) -> bool:
    """Return whether a device with this entity sits at a way into the house."""
    if other.domain == "lock":  # Not the child lock of a plug.
        name = other.name or other.original_name or ""
        return not (other.entity_category or _read(hass, name).harmless)
    device_class = other.device_class or other.original_device_class
    if other.domain == "binary_sensor" and device_class != "garage_door" and appliance:
        return False  # An oven has a door too.
    return device_class in _TELLING_CLASSES.get(other.domain, ())


def _by_icon(state: State, entry: er.RegistryEntry | None) -> Classification | None:
    icons = (state.attributes.get("icon"), entry and entry.icon, entry and entry.original_icon)
    return next((Classification("icon", str(i)) for i in icons if i and _ICON.search(str(i))), None)


def _names(hass: HomeAssistant, state: State, entry: er.RegistryEntry | None) -> list[str]:
    aliases = intent.async_get_entity_aliases(hass, entry, state=state)
    return [state.name, _own_name(state, entry), *aliases]


def _own_name(state: State, entry: er.RegistryEntry | None) -> str:
    """Return its name without its device's, if it has one."""
    return (entry and (entry.name or entry.original_name)) or state.name


def _read(hass: HomeAssistant, name: str) -> Meaning:
    return vocabulary().read(name, hass.config.language)
