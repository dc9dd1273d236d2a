"""What a group or a scene holds."""

from homeassistant.core import HomeAssistant, State


def members_of(state: State) -> list[str] | None:
    """Return its members' ids, or None if it does not list any."""
    members = state.attributes.get("entity_id") or state.attributes.get("group_entities")
    return list(map(str, members)) if isinstance(members, list | tuple | set) else None


def within(hass: HomeAssistant, entity_id: str) -> set[str]:
    """Return its members, and theirs, to any depth."""
    found, waiting = set[str](), [entity_id]
    while waiting:
        if state := hass.states.get(waiting.pop()):
            new = set(members_of(state) or ()) - found
            found |= new
            waiting += new
    return found
