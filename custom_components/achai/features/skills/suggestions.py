"""Offers to make a phrase of a sentence that a model always turns into the same calls."""

import logging

from ...agent.storage import StoreError
from ...agent.turn import Turn
from ...environment import Environment
from ...home.index import HomeIndex
from ...language import TranslatedError
from .drafting import draft, name_of
from .habits import sighting_of
from .library import SkillLibrary
from .skill import Skill
from .store import Ripe, Sighting, SightingStore

_LOGGER = logging.getLogger(__name__)


class Suggestions:
    """Counts after model turns, and turns a suggestion into a skill."""

    def __init__(self, env: Environment, library: SkillLibrary, index: HomeIndex) -> None:
        self._hass, self._library, self._index = env.hass, library, index
        self._store = SightingStore(env.database)

    def after_turn(self, turn: Turn) -> None:
        """Count a stored turn. The reply does not wait for it."""
        seen = sighting_of(turn, self._index)
        if seen and name_of(seen.text) not in self._library.skills:
            # Eager, so its job is queued before the chat's next turn, and before any unloading.
            self._hass.async_create_task(self._count(seen), "achai sighting", eager_start=True)

    async def listed(self, after: str, limit: int) -> list[Ripe]:
        """Return a page of suggestions."""
        return await self._store.ripe(after, limit)

    async def accept(self, key: str) -> Skill:
        """Save and load the skill, or raise `TranslatedError`."""
        found = await self._store.find(key)
        text = found and draft(found.text, found.offer["calls"], found.offer["reply"])
        if not text:
            raise TranslatedError("skills", "suggestion_gone")
        skill = await self._library.save(text)
        await self._store.close(key, for_good=False)
        return skill

    async def dismiss(self, key: str) -> None:
        """Never offer this sentence again."""
        await self._store.close(key, for_good=True)

    async def _count(self, seen: Sighting) -> None:
        try:
            await self._store.add(seen)
        except StoreError as err:
            _LOGGER.debug("A sentence was not counted: %s", err)
