"""Whether a switch, button or cover opens the house, by what Home Assistant knows of it.

This is the evidence for `Role.OPENER`. Ask `Roles`, which also knows what an admin has corrected.
"""

import re
from typing import NamedTuple

from homeassistant.core import HomeAssistant, State
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import intent

from ..const import DOMAIN
from ..ha_compat.scripts import wrapped_switch
from ..language.text import fold
from .opener_names import Detail, Meaning, WordKind, is_motorised, vocabulary


class Classification(NamedTuple):
    """One that neither opens the house nor is harmless is shown to admins as not placed."""

    reason: str | None = None
    """Which evidence says that it opens the house."""
    evidence: str = ""
    harmless: bool = False


RELAYS = frozenset({"switch", "button", "input_button", "input_boolean"})
COVERS = frozenset({"cover", "valve"})
SEQUENCES = frozenset({"automation", "scene", "script"})

_COMMANDS = frozenset({"number", "select", "text"})
_GUARDED_CLASSES = frozenset({"garage", "gate", "door", "gas"})
_UPKEEP_CLASSES = frozenset({"identify", "restart", "update"})
_ENTRANCE_CLASSES = {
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
    entry = er.async_get(hass).async_get(state.entity_id)
    device_class = state.attributes.get("device_class")
    if state.domain in COVERS and device_class:
        return _by_class(hass, state, entry, str(device_class))
    if state.domain == "light":  # Lights are named for doors, so only "opener" and the like count.
        meaning = _read(hass, state.name)
        opens = WordKind.OPENER in meaning.opens and WordKind.HARMLESS not in meaning.kinds
        return Classification("name", state.name) if opens else _HARMLESS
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
    if state.domain != "cover":
        return _HARMLESS
    # Motors and relays report a curtain, a blind or a shutter, whatever they drive.
    meanings = {name: _read(hass, name) for name in _names(hass, state, entry)}
    for name, meaning in meanings.items():
        opens = meaning.opens
        if (
            WordKind.OPENER in opens
            or is_motorised(opens)
            or (WordKind.GARAGE in opens and device_class == "shutter")
            or (WordKind.DOOR in opens and not _may_hang_at_a_door(hass, state, entry))
        ):
            return Classification("name", name)
    return Classification(harmless=not any(meaning.opens for meaning in meanings.values()))


def _may_hang_at_a_door(hass: HomeAssistant, state: State, entry: er.RegistryEntry | None) -> bool:
    """Return whether a cover is named as a blind would be: "Patio Door", or "Bedroom Door"."""
    meaning = _read(hass, state.name)
    if Detail.ENTRANCE in meaning.kinds:
        return False
    if meaning.harmless or Detail.GLAZED in meaning.kinds:
        return True
    area_id = entry and er.async_get_effective_area_id(hass, entry)
    area = ar.async_get(hass).async_get_area(area_id or "")
    return bool(area and fold(area.name) in fold(state.name) and not _read(hass, area.name).opens)


def _by_evidence(
    hass: HomeAssistant, state: State, entry: er.RegistryEntry | None
) -> Classification:
    own = _read(hass, _own_name(state, entry))
    if own.is_bare_plug and (found := _by_device(hass, entry, own)):
        return found
    if not own.harmless and state.domain not in _COMMANDS:
        if found := _by_device(hass, entry, own) or _by_icon(state, entry):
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
    if shown.is_bare_plug and WordKind.DOOR in shown.kinds:  # It may be at the door, or work it.
        return Classification()
    return Classification(harmless=own.harmless or shown.harmless or shown.located)


def _by_device(
    hass: HomeAssistant, entry: er.RegistryEntry | None, own: Meaning
) -> Classification | None:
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
    entities = er.async_get(hass)
    others = [
        other
        for each in devices
        for other in er.async_entries_for_device(entities, each.id, True)
        if other.id != entry.id
    ]
    # A bare relay may work a door even on a board that also watches a freezer.
    signs = 0 if Detail.RELAY in own.kinds else sum(_suggests_a_machine(hass, o) for o in others)
    if any(meaning.harmless and not meaning.is_bare_plug for meaning in said.values()):
        signs = max(signs, 1)
    for other in others:
        if _marks_an_entrance(hass, other, signs):
            state = hass.states.get(other.entity_id)
            return Classification("device", state.name if state else other.entity_id)
    for text, meaning in said.items():
        if text in models and (meaning.opens or WordKind.BELL in meaning.kinds):
            return Classification("model", text)
        if meaning.opens - {WordKind.GARAGE}:
            return Classification("device_name", text)
    return None


def _suggests_a_machine(hass: HomeAssistant, other: er.RegistryEntry) -> bool:
    """Return whether the entity is one that an appliance or a car has, such as "Odometer"."""
    if other.domain in RELAYS:  # A garage opener has a "Program" button.
        return False
    texts = filter(None, (other.name, other.original_name, other.translation_key))
    return other.domain == "device_tracker" or any(
        Detail.APPLIANCE in _read(hass, text).kinds for text in texts
    )


def _marks_an_entrance(hass: HomeAssistant, other: er.RegistryEntry, signs: int) -> bool:
    """Return whether a device with this entity sits at a way into the house.

    `signs` counts the evidence that it is an appliance or a car, which have doors and locks too.
    It takes one to explain a contact, and two to explain a lock or a door that moves.
    """
    device_class = other.device_class or other.original_device_class
    if other.domain == "lock":  # Not the child lock of a plug.
        name = other.name or other.original_name or ""
        return signs < 2 and not (other.entity_category or _read(hass, name).harmless)
    if device_class in ("door", "lock") and signs >= (1 if other.domain == "binary_sensor" else 2):
        return False
    return device_class in _ENTRANCE_CLASSES.get(other.domain, ())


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
