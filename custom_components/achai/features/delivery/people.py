"""Who lives here and where they are, and finding a person or a room by a spoken name."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from homeassistant.const import STATE_HOME
from homeassistant.core import HomeAssistant, State
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er

from ...agent.request import Caller
from ...language import TranslatedError
from ...language.loading import Loaded, Scope, entries
from ...language.text import WORD, fold, has_han
from ..base.messages import HOUSEHOLD, Recipient
from ..base.presence import is_out, person_of

_MOST_LISTED = 8

_EVERYONE = Loaded(
    "delivery",
    lambda files: {fold(name) for names in entries(files, "names", "everyone") for name in names},
    Scope.NAMES,  # A model may write "everyone" whatever the user speaks.
)
_ARTICLES = Loaded("delivery", lambda files: set[str]().union(*entries(files, "names", "articles")))

type Kind = Literal["person", "area"]


@dataclass(frozen=True, slots=True)
class _Candidate:
    recipient: Recipient
    ids: tuple[str, ...]
    names: tuple[str, ...]


async def members(hass: HomeAssistant) -> list[Recipient]:
    """Return the active users, each under the name of their person."""
    return [
        Recipient("person", user.id, person.name if person else user.name or "")
        for user in await hass.auth.async_get_users()
        if user.is_active and not user.system_generated
        for person in [person_of(hass, user.id)]
    ]


def is_away(hass: HomeAssistant, user_id: str) -> bool:
    """Return whether somebody is known not to be at home."""
    person = person_of(hass, user_id)
    return bool(person and is_out(person))


def is_nobody_home(hass: HomeAssistant) -> bool:
    """Return whether all whose place is known are out."""
    known = [s for s in hass.states.async_all("person") if s.state == STATE_HOME or is_out(s)]
    return bool(known) and all(map(is_out, known))


def area_of(hass: HomeAssistant, entity_id: str | None, device_id: str | None) -> str | None:
    """Return the id of the area of an entity, or else of a device."""
    if entity_id and (entry := er.async_get(hass).async_get(entity_id)):
        return er.async_get_effective_area_id(hass, entry)
    if device_id and (device := dr.async_get(hass).async_get(device_id)):
        return dr.async_get_effective_area_id(hass, device)
    return None


def sender_name(hass: HomeAssistant, caller: Caller) -> str:
    """Return who a caller's messages are from: a person, a satellite's room, or HA."""
    if caller.user and not caller.user.system_generated:
        person = person_of(hass, caller.user.id)
        if name := person.name if person else caller.user.name:
            return name
    area_id = area_of(hass, caller.satellite_id, caller.device_id)
    if area_id and (area := ar.async_get(hass).async_get_area(area_id)):
        return area.name
    satellite = hass.states.get(caller.satellite_id) if caller.satellite_id else None
    return satellite.name if satellite else "Home Assistant"


async def find(hass: HomeAssistant, name: str, kind: Kind | None = None) -> Recipient:
    """Return the one person or area of this name or id, or raise `TranslatedError`."""
    candidates = [] if kind == "area" else await _people(hass)
    candidates += [] if kind == "person" else _areas(hass)
    said = _key(name)
    found = [c for c in candidates if name.strip() in c.ids]
    found = found or [c for c in candidates if said and said in map(_key, c.names)]
    if not found and " ".join(fold(name).split()) in _EVERYONE():
        return HOUSEHOLD
    if not has_han(name):  # A first name also fits a full one, so "Tom" may be two people.
        people = (c for c in candidates if c.recipient.kind == "person" and c not in found)
        found += [c for c in people if said and any(_key(n)[:1] == said for n in c.names)]
    if len(found) > 1:
        raise TranslatedError("delivery", "ambiguous", name=name, candidates=_listed(found))
    if not found:
        known = _listed(c for c in candidates if c.recipient.id)
        key = f"unknown_{kind or 'name'}"
        raise TranslatedError("delivery", key, name=name, candidates=known or "–")
    if not found[0].recipient.id:
        raise TranslatedError("delivery", "no_user", name=found[0].recipient.name)
    return found[0].recipient


async def _people(hass: HomeAssistant) -> list[_Candidate]:
    """Return the users, and with an empty id the persons that have no active user."""
    users = {member.id: member for member in await members(hass)}
    candidates = []
    for member in users.values():
        user, person = await hass.auth.async_get_user(member.id), person_of(hass, member.id)
        ids = (member.id, person.entity_id) if person else (member.id,)
        names = (user.name or "" if user else "", *(_names_of(hass, person) if person else ()))
        candidates.append(_Candidate(member, ids, names))
    for person in hass.states.async_all("person"):
        if person.attributes.get("user_id") not in users:
            nobody = Recipient("person", "", person.name)
            candidates.append(_Candidate(nobody, (person.entity_id,), _names_of(hass, person)))
    return candidates


def _areas(hass: HomeAssistant) -> list[_Candidate]:
    return [
        _Candidate(Recipient("area", area.id, area.name), (area.id,), (area.name, *area.aliases))
        for area in ar.async_get(hass).async_list_areas()
    ]


def _names_of(hass: HomeAssistant, person: State) -> tuple[str, ...]:
    entry = er.async_get(hass).async_get(person.entity_id)
    return (person.name, *(er.async_get_entity_aliases(hass, entry) if entry else ()))


def _key(name: str) -> tuple[str, ...]:
    found = tuple(WORD.findall(fold(name)))
    return found[1:] if len(found) > 1 and found[0] in _ARTICLES() else found


def _listed(candidates: Iterable[_Candidate]) -> str:
    return ", ".join([c.recipient.name for c in candidates if c.recipient.name][:_MOST_LISTED])
