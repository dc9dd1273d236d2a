"""Whether a user is at home, as HA's person entities tell."""

from homeassistant.const import STATE_HOME, STATE_UNAVAILABLE, STATE_UNKNOWN
from homeassistant.core import HomeAssistant, State


def person_of(hass: HomeAssistant, user_id: str) -> State | None:
    """Return the state of a user's person."""
    people = hass.states.async_all("person")
    return next((s for s in people if s.attributes.get("user_id") == user_id), None)


def is_out(person: State) -> bool:
    """Return whether a person is known not to be at home. A zone may lie within the home's."""
    at_home = person.state == STATE_HOME or "zone.home" in person.attributes.get("in_zones", ())
    return not at_home and person.state not in (STATE_UNKNOWN, STATE_UNAVAILABLE)


def is_home(hass: HomeAssistant, user_id: str) -> bool | None:
    """Return whether a user is at home, or None if that is not known."""
    person = person_of(hass, user_id)
    if person is None or person.state in (STATE_UNKNOWN, STATE_UNAVAILABLE):
        return None
    return not is_out(person)


def is_tracked(hass: HomeAssistant, user_id: str) -> bool:
    """Return whether HA knows where a user is, or has a tracker that may tell it later."""
    person = person_of(hass, user_id)
    return bool(
        person and (person.state != STATE_UNKNOWN or person.attributes.get("device_trackers"))
    )
