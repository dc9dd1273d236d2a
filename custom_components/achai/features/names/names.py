"""Keeps taught names: a speaker's own in the database, and everybody's as HA's aliases."""

import asyncio
from collections.abc import Iterator
from typing import NamedTuple

from homeassistant.core import HomeAssistant
from homeassistant.helpers import entity_registry as er

from ...agent.request import Caller
from ...home.catalog import Entity
from ...home.index import SATELLITES, HomeIndex, name_owner
from ...home.roles import lasting_id
from ...store.database import Database
from ...store.key_values import KeyValueStore


class Name(NamedTuple):
    """One name of one entity."""

    entity: Entity
    text: str
    everyone: bool
    """It is an alias in Home Assistant, and not the caller's own."""


class Names:
    """Adds and removes names. The tools have checked them, and the caller's rights."""

    def __init__(self, hass: HomeAssistant, index: HomeIndex, database: Database) -> None:
        self._hass, self._index = hass, index
        self._store = KeyValueStore(database, "names")
        self._own: dict[str, dict[str, list[str]]] = {}
        self._saving = asyncio.Lock()

    async def load(self) -> None:
        """Read the names, and erase those of users who have been removed."""
        stored = await self._store.load()
        owners = {SATELLITES, *(user.id for user in await self._hass.auth.async_get_users())}
        if gone := stored.keys() - owners:
            await self._store.save(dict.fromkeys(gone), may_wait=True)
        self._own = {owner: names for owner, names in stored.items() if owner in owners}
        for owner, names in self._own.items():
            self._index.set_own_names(owner, names)

    def of(self, caller: Caller, entity: Entity) -> Iterator[Name]:
        """Yield the caller's own names for an entity, then its aliases."""
        own = self._own.get(name_owner(caller), {}).get(lasting_id(self._hass, entity.id), ())
        yield from (Name(entity, text, everyone=False) for text in own)
        entry = er.async_get(self._hass).async_get(entity.id)
        aliases = (alias for alias in (entry.aliases if entry else ()) if isinstance(alias, str))
        yield from (Name(entity, text, everyone=True) for text in aliases)

    def taught_by_others(self, entity: Entity) -> Iterator[str]:
        """Yield the names that anybody has taught for any other entity."""
        key = lasting_id(self._hass, entity.id)
        for names in self._own.values():
            yield from (text for other, texts in names.items() if other != key for text in texts)

    async def change(self, caller: Caller, name: Name, *, keep: bool) -> None:
        """Add a name, or without `keep` remove it."""
        added = [name.text] if keep else []
        if name.everyone:
            registry = er.async_get(self._hass)
            # With no alias at all an entity answers to its name, and it must go on doing so.
            aliases = registry.entities[name.entity.id].aliases or [er.COMPUTED_NAME]
            others = [alias for alias in aliases if alias != name.text]
            registry.async_update_entity(name.entity.id, aliases=[*others, *added])
            return
        owner, key = name_owner(caller), lasting_id(self._hass, name.entity.id)
        async with self._saving:
            names = dict(self._own.get(owner, {}))
            if texts := [text for text in names.pop(key, ()) if text != name.text] + added:
                names[key] = texts
            await self._store.save({owner: names or None})
            self._own[owner] = names
            self._index.set_own_names(owner, names)
