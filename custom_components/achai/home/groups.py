"""What a group or a scene holds."""

from homeassistant.core import State


def members_of(state: State) -> list[str] | None:
    """Return its members' ids, or None if it does not list any."""
    members = state.attributes.get("entity_id") or state.attributes.get("group_entities")
    return list(map(str, members)) if isinstance(members, list | tuple | set) else None
