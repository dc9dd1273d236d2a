"""Scopes: each person's memory and the household's, and who may read or change which."""

from homeassistant.auth.models import User
from homeassistant.core import HomeAssistant

from ...agent.request import Caller
from ...language import TranslatedError
from .store import HOUSEHOLD, PERSONAL, MemoryItem


def scope_of_caller(caller: str) -> str:
    """Return the scope that the chats of a caller's key are archived in."""
    return PERSONAL + caller.removeprefix("user:") if caller.startswith("user:") else HOUSEHOLD


def own_scope(caller: Caller) -> str:
    """Return a person's scope, or for anyone else the household's."""
    return scope_of_caller(caller.key)


def scopes_of(caller: Caller) -> set[str]:
    """Return the scopes that a caller sees."""
    return {own_scope(caller), HOUSEHOLD} if caller.has_memory else set()


def check_may_change(caller: Caller, scope: str) -> None:
    """Raise if the caller has no memory, or is read-only and the scope is shared."""
    if not caller.has_memory:
        raise TranslatedError("memory", "not_in_this_group")
    if scope == HOUSEHOLD and caller.read_only:
        raise TranslatedError("memory", "read_only")


def owner_of(entry: MemoryItem) -> str:
    """Return which kind of memory holds an entry."""
    return "household" if entry.scope == HOUSEHOLD else "personal"


def name_of(user: User | None) -> str:
    """Return the name that a person's words are labelled with."""
    return (user and user.name) or ""


async def named_scope(hass: HomeAssistant, caller: Caller, person: str) -> tuple[str, User | None]:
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
        raise TranslatedError("memory", "not_yours")
    if len(found) != 1:
        raise TranslatedError("memory", "unknown_person", person=person)
    return PERSONAL + found[0].id, found[0]
