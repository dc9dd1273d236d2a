"""Whose memory is whose."""

from homeassistant.auth.models import User
from homeassistant.core import HomeAssistant

from ..agent.request import Caller
from ..problems import Causes
from ..store.forgetting import shelf_of_caller
from ..store.memories import HOUSEHOLD, PERSONAL, Entry

CAUSES = Causes(__file__)


def own_shelf(caller: Caller) -> str:
    """Return a person's shelf, or for anyone else the household's."""
    return shelf_of_caller(caller.key)


def shelves_of(caller: Caller) -> set[str]:
    """Return the shelves that a caller sees."""
    return {own_shelf(caller), HOUSEHOLD} if caller.has_memory else set()


def check_may_change(caller: Caller, shelf: str) -> None:
    """Raise `CauseError` if the caller has no memory, or is read-only and the shelf is shared."""
    if not caller.has_memory:
        raise CAUSES("not_in_this_group")
    if shelf == HOUSEHOLD and caller.read_only:
        raise CAUSES("read_only")


def owner_of(entry: Entry) -> str:
    """Return which kind of memory holds an entry."""
    return "household" if entry.shelf == HOUSEHOLD else "personal"


def name_of(user: User | None) -> str:
    """Return the name that a person's words are labelled with."""
    return (user and user.name) or ""


async def named_shelf(hass: HomeAssistant, caller: Caller, person: str) -> tuple[str, User | None]:
    """Find `household`, or a person by entity, user id or name. Only admins may name others."""
    if person.casefold() == "household":
        return HOUSEHOLD, caller.person
    ids = {person} | {
        state.attributes.get("user_id")
        for state in hass.states.async_all("person")
        if person.casefold() in (state.entity_id, state.name.casefold())
    }
    users = [user for user in await hass.auth.async_get_users() if not user.system_generated]
    found = [user for user in users if user.id in ids]
    found = found or [user for user in users if name_of(user).casefold() == person.casefold()]
    if not (caller.person and (caller.person.is_admin or found == [caller.person])):
        raise CAUSES("not_yours")
    if len(found) != 1:
        raise CAUSES("unknown_person", person=person)
    return PERSONAL + found[0].id, found[0]
